#!/usr/bin/env python3
"""Times S3 and PostgreSQL mounts beside rclone, ripgrep and psql, which must be on PATH.

    .ci/servers benches/remote.py [--grasp PROGRAM] [-k WORD]

The servers are on loopback. For `grep -r`, both sides reach MinIO through a proxy that adds 20 ms to each round trip.
"""

import argparse
import multiprocessing
import os
import random
import resource
import selectors
import socket
import subprocess
import tempfile
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

ONE_WAY_SECONDS = 0.01
OBJECTS = 5000
OBJECT_LINES = 64
LARGE_BYTES = 1 << 30
ROWS = 10_000_000


def run_proxy(listener: socket.socket, server_port: int) -> None:
    """Passes bytes on a little later. It shares the cores with both sides, so it does as little as it can."""
    selector = selectors.DefaultSelector()
    selector.register(listener, selectors.EVENT_READ)
    waiting: deque[tuple[float, socket.socket, bytes]] = deque()
    while True:
        for key, _ in selector.select(waiting[0][0] - time.monotonic() if waiting else None):
            if key.fileobj is listener:
                pair = listener.accept()[0], socket.create_connection(("127.0.0.1", server_port))
                for end, other in (pair, pair[::-1]):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    selector.register(end, selectors.EVENT_READ, (end, other))
                continue
            end, other = key.data
            data = b""
            with suppress(ConnectionError):
                data = end.recv(1 << 16)
            waiting.append((time.monotonic() + ONE_WAY_SECONDS, other, data))
            if not data:
                selector.unregister(end)
        while waiting and waiting[0][0] <= time.monotonic():
            _, end, data = waiting.popleft()
            with suppress(OSError):
                if data:
                    end.sendall(data)
                else:
                    end.shutdown(socket.SHUT_WR)


@contextmanager
def delayed(endpoint: str) -> Iterator[str]:
    """The address of a proxy in front of `endpoint`."""
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
        proxy = multiprocessing.Process(target=run_proxy, args=(listener, urlsplit(endpoint).port))
        proxy.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            proxy.terminate()
            proxy.join()


@dataclass
class Timing:
    seconds: float
    cpu: float
    output: bytes

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s ({self.cpu:.2f} s of CPU)"


class Bench:
    def __init__(self, grasp: Path, scratch: Path, runs: int) -> None:
        self.scratch, self.runs = scratch, runs
        self.environment = {name: value for name, value in os.environ.items() if name != "AWS_CA_BUNDLE"}
        self.environment |= {"GRASP": str(grasp.resolve()), "RCLONE_CONFIG": os.devnull}
        self.environment |= {"RCLONE_S3_PROVIDER": "Minio", "RCLONE_S3_ENV_AUTH": "true"}
        self.use_endpoint(os.environ["AWS_ENDPOINT_URL"])

    def use_endpoint(self, url: str) -> None:
        self.environment |= {"AWS_ENDPOINT_URL": url, "RCLONE_S3_ENDPOINT": url}

    def run(self, script: str) -> Timing:
        def cpu() -> float:
            return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

        start, spent = time.perf_counter(), cpu()
        argv = ["bash", "-euo", "pipefail", "-c", script]
        output = subprocess.check_output(argv, cwd=self.scratch, env=self.environment)
        return Timing(time.perf_counter() - start, cpu() - spent, output)

    def compare(self, title: str, source: str, script: str, rival: str | None = None) -> None:
        """Prints the best time of each side. They take turns, and must print the same."""
        ours, theirs = [], []
        for _ in range(self.runs):
            ours.append(self.run(f"""$GRASP --no-config -m "/data:{source}" -c '{script}'"""))
            theirs += [self.run(rival)] if rival else []
        assert len({timing.output for timing in ours + theirs}) == 1 and ours[0].output, title
        best = min(ours, key=lambda timing: timing.seconds)
        line = f"{title}: grasp {best}"
        if theirs:
            other = min(theirs, key=lambda timing: timing.seconds)
            line += f", the rival {other}, ratio {other.seconds / best.seconds:.2f}"
        print(line, flush=True)


def many_objects(bench: Bench) -> None:
    words = random.Random(1)
    for number in range(OBJECTS):
        file = bench.scratch / f"objects/{number % 50}/{number}.log"
        file.parent.mkdir(parents=True, exist_ok=True)
        lines = [words.randbytes(32).hex() for _ in range(OBJECT_LINES)] + ["needle"] * (number % 100 == 0)
        file.write_text("\n".join(lines) + "\n")
    bench.run("$GRASP --no-config -m /in:./objects -m /out:s3://test/objects:rw -c 'cp -r /in/. /out'")
    direct = os.environ["AWS_ENDPOINT_URL"]
    with delayed(direct) as proxy:
        bench.use_endpoint(proxy)
        rival = "to=$(mktemp -dp .); rclone copy -q --transfers 32 :s3:test/objects $to; rg needle $to | wc -l"
        bench.compare(f"grep -r of {OBJECTS:,} objects", "s3://test/objects", "grep -r needle | wc -l", rival)
    bench.use_endpoint(direct)


def large_object(bench: Bench) -> None:
    fill = f"yes a line of a large object | head -c {LARGE_BYTES} > large"
    bench.run(f"$GRASP --no-config -m /out:s3://test:rw -c '{fill}'")
    bench.compare("head -1 of a 1 GiB object", "s3://test", "head -1 large")


def large_table(bench: Bench) -> None:
    rows = f"SELECT i AS id, 'name ' || i AS name, i % 1000 AS n FROM generate_series(1, {ROWS}) i"
    bench.run(f'psql -q "$GRASP_TEST_POSTGRES" -c "CREATE UNLOGGED TABLE large AS {rows}" -c "VACUUM large"')
    bench.compare(f"head -1 of {ROWS:,} rows", "$GRASP_TEST_POSTGRES", "head -1 large/rows.jsonl")
    rival = """psql "$GRASP_TEST_POSTGRES" -c 'COPY large TO STDOUT (FORMAT csv, HEADER)' | wc -c"""
    bench.compare(f"rows.csv of {ROWS:,} rows", "$GRASP_TEST_POSTGRES", "cat large/rows.csv | wc -c", rival)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--grasp", type=Path, default=Path(__file__).parent.parent / "target/release/grasp")
    parser.add_argument("--runs", type=int, default=2)
    parser.add_argument("-k", default="", help="only many_objects, large_object or large_table, or a part of the name")
    args = parser.parse_args()
    if "AWS_ENDPOINT_URL" not in os.environ or "GRASP_TEST_POSTGRES" not in os.environ:
        parser.error("run it through .ci/servers")
    with tempfile.TemporaryDirectory() as scratch:
        for workload in (many_objects, large_object, large_table):
            if args.k in workload.__name__:
                workload(Bench(args.grasp, Path(scratch), args.runs))


if __name__ == "__main__":
    main()
