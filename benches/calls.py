#!/usr/bin/env python3
"""The median round trip of a small pipeline through `--json`, MCP and a lasting bash, and a soak of one session."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import casefile
import clients
from race import generate

PIPELINE = "cat small.log | grep ERROR | head -1"
ROUNDS = 2000
SOAK_CALLS = 100_000


@contextmanager
def lasting_bash() -> Iterator[clients.Run]:
    with subprocess.Popen(["bash"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as bash:

        def run(script: str) -> str:
            assert bash.stdin and bash.stdout
            print(script, file=bash.stdin, flush=True)
            return str(bash.stdout.readline())

        yield run


def median_microseconds(run: clients.Run) -> float:
    samples = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        answer = run(PIPELINE)
        samples.append(time.perf_counter() - start)
        assert "ERROR" in answer, answer
    return statistics.median(samples) * 1e6


def megabytes_of_only_child() -> float:
    child = Path(f"/proc/self/task/{os.getpid()}/children").read_text().strip()
    return int(Path(f"/proc/{child}/status").read_text().split("VmRSS:")[1].split()[0]) / 1024


def main() -> None:
    grasp = [os.path.abspath(sys.argv[1] if sys.argv[1:] else casefile.DEFAULT_GRASP), "--no-config", "-m", "/data:.:ro"]
    os.chdir(generate(1, 1))
    with lasting_bash() as run:
        reference = median_microseconds(run)
    print(f"lasting bash {reference:7.0f} µs")
    for name, way in {"--json": clients.json_lines, "MCP": clients.mcp}.items():
        with way(grasp) as run:
            ours = median_microseconds(run)
        print(f"{name:12} {ours:7.0f} µs  {reference / ours:.1f} times quicker")

    with clients.json_lines(grasp) as run:
        run(PIPELINE)
        before = megabytes_of_only_child()
        for number in range(SOAK_CALLS):
            run(f"x={number}; echo $x > /tmp/f; grep -c {number} /tmp/f")
        print(f"{SOAK_CALLS} calls: {before:.1f} MB before, {megabytes_of_only_child():.1f} MB after")


if __name__ == "__main__":
    main()
