"""A client for `grasp --json`. Run it as: python3 client.py [PATH_TO_GRASP]"""

import json
import subprocess
import sys
from typing import Any


class Grasp:
    """One lasting session."""

    def __init__(self, program: str, *options: str) -> None:
        self.process = subprocess.Popen(
            [program, "--json", *options], stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8"
        )

    def call(self, command: str, **fields: object) -> dict[str, Any]:
        """Runs a script. The fields are stdin, timeout_ms and max_output."""
        assert self.process.stdin and self.process.stdout
        print(json.dumps({"command": command, **fields}), file=self.process.stdin, flush=True)
        reply: dict[str, Any] = json.loads(self.process.stdout.readline())
        if "error" in reply:
            raise ValueError(reply["error"])
        return reply

    def close(self) -> None:
        self.process.communicate()


if __name__ == "__main__":
    grasp = Grasp(sys.argv[1] if len(sys.argv) > 1 else "grasp", "--no-config", "-m", "/work:memfs")
    grasp.call("sort > names", stdin="pear\napple\n")
    print(grasp.call("head -n 1 names")["stdout"], end="")
    print(grasp.call("cat nope")["errors"][0]["kind"])
    grasp.close()
