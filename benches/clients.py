"""Minimal clients of each way into grasp. Each gives a function from a script to its output."""

import http.client
import json
import os
import pty
import re
import subprocess
import termios
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

Run = Callable[[str], str]


def output(reply: dict[str, Any]) -> str:
    assert reply["exit_code"] == 0 and not reply["stderr"], reply
    return str(reply["stdout"])


@contextmanager
def answering(argv: list[str]) -> Iterator[Callable[..., Any]]:
    """A program that answers lines of JSON. The function sends its arguments, and reads one line."""
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def ask(*messages: object) -> Any:
            assert process.stdin and process.stdout
            process.stdin.write(b"".join(json.dumps(message).encode() + b"\n" for message in messages))
            process.stdin.flush()
            return json.loads(process.stdout.readline())

        yield ask


@contextmanager
def whole_runs(grasp: list[str]) -> Iterator[Run]:
    yield lambda script: subprocess.run([*grasp, "-c", script], check=True, stdout=subprocess.PIPE, text=True).stdout


@contextmanager
def json_lines(grasp: list[str]) -> Iterator[Run]:
    with answering([*grasp, "--json"]) as ask:
        yield lambda script: output(ask({"command": script, "timeout_ms": 3_600_000}))


@contextmanager
def mcp(grasp: list[str]) -> Iterator[Run]:
    def request(method: str, **params: object) -> object:
        return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}

    def shell(script: str) -> object:
        return request("tools/call", name="shell", arguments={"command": script})

    with answering([*grasp, "serve", "--mcp"]) as ask:
        client = {"name": "benches", "version": "1"}
        ask(request("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client))
        ask({"jsonrpc": "2.0", "method": "notifications/initialized"}, shell(":"))
        yield lambda script: output(ask(shell(script))["result"]["structuredContent"])


@contextmanager
def listening(grasp: list[str], option: str) -> Iterator[str]:
    """A server on loopback, and its address."""
    with subprocess.Popen([*grasp, "serve", "--no-auth", option, "0"], stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            yield re.findall(r"127\.0\.0\.1:\d+", server.stderr.readline())[0]
        finally:
            server.terminate()


@contextmanager
def over_http(grasp: list[str]) -> Iterator[Run]:
    with listening(grasp, "--http") as address:
        connection = http.client.HTTPConnection(address)

        def post(path: str, body: object) -> Any:
            connection.request("POST", path, json.dumps(body).encode())
            return json.load(connection.getresponse())

        session = post("/api/sessions", {})["id"]
        yield lambda script: output(post(f"/api/sessions/{session}/exec", {"command": script}))
        connection.close()


@contextmanager
def repl(grasp: list[str]) -> Iterator[Run]:
    """Types each script at the prompt, and answers the editor's questions as a terminal would."""
    keyboard, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (50, 200))

    def read_until(pattern: bytes) -> re.Match[bytes]:
        shown = b""
        while not (found := re.search(pattern, shown, re.DOTALL)):
            shown += (piece := os.read(keyboard, 65536))
            os.write(keyboard, b"\x1b[1;1R" * piece.count(b"\x1b[6n"))
        return found

    def run(script: str) -> str:
        os.write(keyboard, b"printf '\\036'; " + script.encode() + b"; printf '\\036'\r")
        return read_until(rb"\x1e(.*)\x1e.*\$ ")[1].decode().replace("\r\n", "\n")

    settings = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(["setsid", "-c", *grasp], stdin=terminal, stdout=terminal, stderr=terminal, env=settings) as it:
        try:
            read_until(rb"\$ ")
            yield run
        finally:
            it.kill()
