#!/usr/bin/env python3
"""Times everyday work on a folder of many files: on each kind of local mount, and through each way in.

It needs git, and diod's clients for 9P. Times are medians in milliseconds.

  benches/wide.py GRASP [COUNT…]
"""

import json
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

import clients

# Each is run in the folder, and prints the second part. FILE is one of the files.
WORK = {
    "cat": ("cat FILE | grep -c w7x", "1"),
    "ls": ("ls | wc -l", "COUNT"),
    "ls -l": ("ls -l | grep -c ^-", "COUNT"),
    "glob": ("set -- *; echo $#", "COUNT"),
    "find": ("find . -type f | wc -l", "COUNT"),
    "grep -r": ("grep -rl w7x . | wc -l", "1"),
    "search": ("search -l w7x --scope . | wc -l", "1"),
    "write": ("cat FILE > /tmp/f; cat /tmp/f > FILE; echo $?", "0"),
}
SOURCES = ["host", "memfs", "store:store.db", "host:cow=cow.db", "git:repo:rw", "doc:doc.json:rw", "sqlite:rows.db:rw"]
WAYS = {"-c": clients.whole_runs, "REPL": clients.repl, "MCP": clients.mcp, "HTTP": clients.over_http}


def median_milliseconds(work: Callable[[], str], expected: str) -> float:
    """The first run, which may connect or build an index, is left out. Slow work is repeated less."""
    samples: list[float] = []
    while len(samples) < 2 or (len(samples) < 50 and sum(samples) < 0.5):
        start = time.perf_counter()
        answer = work().strip()
        samples.append(time.perf_counter() - start)
        assert answer == expected, (answer, expected)
    return statistics.median(samples[1:]) * 1e3


def make_sources(count: int) -> None:
    files = {str(number): f"entry w{number}x of the folder" for number in range(count)}
    Path("host/files").mkdir(parents=True)
    for name, text in files.items():
        Path("host/files", name).write_text(text)
    Path("doc.json").write_text(json.dumps({"files": files}, indent=1))
    with closing(sqlite3.connect("rows.db")) as database, database:
        database.execute("CREATE TABLE files (id INTEGER PRIMARY KEY, text TEXT)")
        database.executemany("INSERT INTO files VALUES (?, ?)", files.items())
    blobs = "".join(f"blob\nmark :{int(name) + 1}\ndata {len(text)}\n{text}\n" for name, text in files.items())
    header = "commit refs/heads/main\ncommitter a <a@example.com> 0 +0000\ndata 0\n"
    tree = "".join(f"M 644 :{int(name) + 1} files/{name}\n" for name in files)
    subprocess.run(["git", "init", "-q", "--bare", "-b", "main", "repo"], check=True)
    subprocess.run(["git", "-C", "repo", "fast-import", "--quiet"], input=blobs + header + tree, text=True, check=True)


def row(name: str, run: clients.Run, count: int, file: str = "7") -> None:
    def cell(script: str, expected: str) -> str:
        work = partial(run, script.replace("FILE", file))
        return f"{median_milliseconds(work, expected.replace('COUNT', str(count))):9.2f}"

    print(f"{name:10}", *(cell(*work) for work in WORK.values()), flush=True)


def diod(program: str, address: str, path: str) -> str:
    lines = subprocess.run([program, "-s", address, "-a", "/", path], check=True, stdout=subprocess.PIPE).stdout
    return str(len([line for line in lines.splitlines() if not line.startswith(b".")]))


def measure(program: str, count: int) -> None:
    make_sources(count)
    print(f"\n{count:<10}", *(f"{name:>9}" for name in WORK))

    def grasp(source: str) -> list[str]:
        return [program, "--no-config", "-m", f"/m:{source}", "-m", "/host:host:ro"]

    for name in SOURCES:
        with clients.json_lines(grasp(name)) as run:
            run("[ -e main ] && cd main; [ -d files ] || cp -a /host/files .; cd files")
            row("cow" if "cow" in name else name.split(":")[0], run, count, "7.json" if "sqlite" in name else "7")
    for name, way in WAYS.items():
        with way([*grasp("store:store.db"), "-C", "/m/files"]) as run:
            row(name, run, count)
    with clients.listening(grasp("store:store.db"), "--9p") as address:
        read = median_milliseconds(partial(diod, "diodcat", address, "/m/files/7"), "1")
        listing = median_milliseconds(partial(diod, "diodls", address, "/m/files"), str(count))
        print(f"{'9P':10} {read:9.2f} {listing:9.2f}")


def main() -> None:
    program = os.path.abspath(sys.argv[1])
    for count in map(int, sys.argv[2:] or ["10", "100000"]):
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            os.environ["XDG_DATA_HOME"] = folder
            measure(program, count)


if __name__ == "__main__":
    main()
