#!/usr/bin/env python3
"""The median round trip of a small pipeline through `--json`, MCP and a lasting bash, and a soak of one session."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import casefile
from race import generate

PIPELINE = "cat small.log | grep ERROR | head -1"
ROUNDS = 2000
SOAK_CALLS = 100_000


class Server:
    """A program that answers each line with one line."""

    def __init__(self, argv: list[str], folder: Path) -> None:
        self.process = subprocess.Popen(argv, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def send(self, line: str) -> None:
        assert self.process.stdin
        self.process.stdin.write(line.encode() + b"\n")
        self.process.stdin.flush()

    def ask(self, line: str) -> bytes:
        assert self.process.stdout
        self.send(line)
        return bytes(self.process.stdout.readline())

    def megabytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmRSS:")[1].split()[0]) / 1024


def median_microseconds(ask: Callable[[int], bytes]) -> float:
    samples = []
    for number in range(1, ROUNDS + 1):
        start = time.perf_counter()
        answer = ask(number)
        samples.append(time.perf_counter() - start)
        assert b"ERROR" in answer, answer
    return statistics.median(samples) * 1e6


def rpc(method: str, number: int, params: object) -> str:
    return json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params})


def main() -> None:
    data = generate(1, 1)
    program = Path(sys.argv[1] if len(sys.argv) > 1 else casefile.DEFAULT_GRASP).resolve()
    grasp = [str(program), "--no-config", "-m", "/data:.:ro"]
    bash, lines, mcp = (Server(argv, data) for argv in (["bash"], [*grasp, "--json"], [*grasp, "serve", "--mcp"]))
    client = {"name": "calls", "version": "1"}
    mcp.ask(rpc("initialize", 0, {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}))
    mcp.send(json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}))

    call = {"command": PIPELINE}
    request = json.dumps(call)
    reference = median_microseconds(lambda _: bash.ask(PIPELINE))
    print(f"lasting bash {reference:7.0f} µs")
    ways: dict[str, Callable[[int], bytes]] = {
        "--json": lambda _: lines.ask(request),
        "MCP": lambda number: mcp.ask(rpc("tools/call", number, {"name": "shell", "arguments": call})),
    }
    for name, ask in ways.items():
        ours = median_microseconds(ask)
        print(f"{name:12} {ours:7.0f} µs  {reference / ours:.1f} times quicker")

    before = lines.megabytes()
    for number in range(SOAK_CALLS):
        lines.ask(json.dumps({"command": f"x={number}; echo $x > /tmp/f; grep -c {number} /tmp/f"}))
    print(f"{SOAK_CALLS} more calls: {before:.1f} MB before, {lines.megabytes():.1f} MB after")
    for server in (bash, lines, mcp):
        server.process.communicate()


if __name__ == "__main__":
    main()
