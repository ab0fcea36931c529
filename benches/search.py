#!/usr/bin/env python3
"""Times `search` and `graph` in a lasting session, on stores of 100,000 files. It downloads the embedding model.

  benches/search.py GRASP
"""

import itertools
import os
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

import clients

FILES = 100_000
# Embedding every file would take an hour, so the fused store repeats its texts. A query still compares every vector.
EMBEDDED_TEXTS = 1000
WORDS = [f"w{rank}" for rank in range(20_000)]
QUERIES = ["search w5000", "search w40 w300 w2000", "search w0 w1 w2 w9 w30 w100 w900"]
GRAPH = ["graph successors d/00001", "graph descendants --depth 3 d/00001"]


def fill(run: clients.Run, texts: list[str]) -> None:
    Path("in/lines").write_text("".join(itertools.islice(itertools.cycle(texts), FILES)))
    run("mkdir /tmp/d; split -l 1 -d -a 5 /in/lines /tmp/d/; cp -a /tmp/d .; rm -r /in/lines /tmp/d; search w0")


def report(run: clients.Run, name: str, script: str) -> None:
    def seconds() -> float:
        start = time.perf_counter()
        run(script)
        return time.perf_counter() - start

    lines = run(f"{script} | wc -l").strip()
    print(f"{name:8} {script:40} {lines:>5} lines {statistics.median(seconds() for _ in range(15)) * 1e3:7.1f} ms")


def measure(program: str) -> None:
    rng, zipf = random.Random(1), list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
    texts = [" ".join(rng.choices(WORDS, cum_weights=zipf, k=60)) + "\n" for _ in range(FILES)]
    Path("in").mkdir()
    with clients.json_lines([program, "--no-config", "-m", "/s:store:plain.db", "-m", "/in:in"]) as run:
        fill(run, texts)
        for script in QUERIES:
            report(run, "lexical", script)
        edges = (f"d/{edge // 10:05}\td/{rng.randrange(FILES):05}\tcites\n" for edge in range(FILES * 10))
        Path("in/edges").write_text("".join(edges))
        run("mkedge - < /in/edges; rm /in/edges")
        for script in GRAPH:
            report(run, "graph", script)

    model = "sentence-transformers/all-MiniLM-L6-v2"
    Path("fused.toml").write_text(f'[[mount]]\npath = "/s"\nsource = "store:fused.db"\nembeddings = "{model}"\n')
    fused = [program, "--config", "fused.toml", "-m", "/in:in"]
    with clients.json_lines(fused) as run:
        fill(run, [" ".join(text.split()[:12]) + "\n" for text in texts[:EMBEDDED_TEXTS]])
    # A new session reads a vector for each file, where the first had one for each text.
    with clients.json_lines(fused) as run:
        for script in QUERIES:
            report(run, "fused", script)


def main() -> None:
    program = os.path.abspath(sys.argv[1])
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        measure(program)


if __name__ == "__main__":
    main()
