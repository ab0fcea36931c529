#!/usr/bin/env python3
"""nDCG@10 of `search` beside SQLite's FTS5. Usage: ranking.py FOLDER, which has CISI.ALL, CISI.QRY and CISI.REL."""

import json
import math
import re
import shlex
import sqlite3
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

GRASP = Path(__file__).parent.parent / "target/release/grasp"
MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def records(file: Path) -> dict[str, str]:
    """The title and the text of each record, by its number."""
    found = {}
    for record in re.split(r"^\.I ", file.read_text(), flags=re.MULTILINE)[1:]:
        number, *parts = re.split(r"^\.([A-Z]) *\n", record, flags=re.MULTILINE)
        found[number.strip()] = "".join(text for field, text in zip(parts[::2], parts[1::2]) if field in "TW")
    return found


def ndcg(ranked: list[str], relevant: set[str]) -> float:
    gains = [1 / math.log2(rank + 2) for rank in range(10)]
    return sum(gain for gain, name in zip(gains, ranked) if name in relevant) / sum(gains[: len(relevant)])


def by_fts5(documents: dict[str, str], queries: list[str]) -> list[list[str]]:
    database = sqlite3.connect(":memory:")
    database.execute("CREATE VIRTUAL TABLE docs USING fts5(name UNINDEXED, text, tokenize = porter)")
    database.executemany("INSERT INTO docs VALUES (?, ?)", documents.items())
    matches = (" OR ".join(f'"{word}"' for word in re.findall(r"\w+", query)) for query in queries)
    select = "SELECT name FROM docs WHERE docs MATCH ? ORDER BY rank LIMIT 10"
    return [[name for (name,) in database.execute(select, [match])] for match in matches]


def by_grasp(documents: dict[str, str], queries: list[str], settings: str) -> list[list[str]]:
    calls = [{"command": f"write {name}", "stdin": text} for name, text in documents.items()]
    calls += [{"command": f"search -l -- {shlex.quote(query)}"} for query in queries]
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "mounts.toml")
        config.write_text(f'[[mount]]\npath = "/docs"\nsource = "store:docs.db"\n{settings}\n')
        argv = [str(GRASP), "--json", "--config", str(config), "--timeout-ms", "3600000"]
        lines = "".join(json.dumps(call) + "\n" for call in calls)
        output = subprocess.run(argv, input=lines, stdout=subprocess.PIPE, text=True, check=True).stdout
    replies = [json.loads(line) for line in output.splitlines()]
    if problems := [reply["stderr"] for reply in replies if reply["stderr"]]:
        sys.exit(problems[0])
    return [reply["stdout"].replace("/docs/", "").split() for reply in replies[len(documents) :]]


def main() -> None:
    folder = Path(sys.argv[1])
    documents, questions = records(folder / "CISI.ALL"), records(folder / "CISI.QRY")
    relevant: dict[str, set[str]] = {}
    for line in (folder / "CISI.REL").read_text().splitlines():
        query, document = line.split()[:2]
        relevant.setdefault(query, set()).add(document)
    queries = [questions[number] for number in relevant]
    print(f"{len(documents)} documents, {len(queries)} queries")

    def report(name: str, lists: list[list[str]]) -> None:
        print(f"{name:40} {statistics.mean(map(ndcg, lists, relevant.values())):.3f}", flush=True)

    report("FTS5", by_fts5(documents, queries))
    report("grasp", by_grasp(documents, queries, ""))
    report(MODEL, by_grasp(documents, queries, f'embeddings = "{MODEL}"'))


if __name__ == "__main__":
    main()
