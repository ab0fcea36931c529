"""A stand-in for an OpenAI-compatible model server, on loopback. Usage: stub_model.py PORT.

A text's vector is its word counts hashed into a few slots, which is enough for a search to rank sensibly.
"""

import json
import math
import re
import sys
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DIMENSION = 64
SUMMARY = "# Summary\n\nWritten by the stub model.\n"
USAGE = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}


def embed(text: str) -> list[float]:
    counts = [0.001] * DIMENSION
    for word in re.findall(r"\w+", text.lower()):
        counts[zlib.crc32(word.encode()) % DIMENSION] += 1
    length = math.hypot(*counts)
    return [count / length for count in counts]


def embeddings(texts: str | list[str]) -> dict[str, object]:
    data = [
        {"object": "embedding", "index": index, "embedding": embed(text)}
        for index, text in enumerate([texts] if isinstance(texts, str) else texts)
    ]
    return {"object": "list", "data": data}


def completion() -> dict[str, object]:
    message = {"role": "assistant", "content": SUMMARY}
    choice = {"index": 0, "finish_reason": "stop", "message": message}
    return {"id": "1", "object": "chat.completion", "created": 0, "choices": [choice]}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.reply({})

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        is_embedding = self.path.endswith("/embeddings")
        answer = embeddings(request["input"]) if is_embedding else completion()
        self.reply({"model": "stub", "usage": USAGE, **answer})

    def reply(self, answer: dict[str, object]) -> None:
        body = json.dumps(answer).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
