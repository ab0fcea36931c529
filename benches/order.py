#!/usr/bin/env python3
"""Writes src/startup.ld, which lays the code that short scripts run side by side. It needs valgrind and binutils.

Most of a short run is spent mapping the program's pages, 64 KB at a time, so it pays to touch few of them. Functions
are named without their hashes, and so the list outlives changes to them. One that is stale only costs time.

  benches/order.py target/release/grasp
"""

import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Each adds what the earlier ones did not run.
SCRIPTS = [
    "echo a",
    "cat logs/app.log | grep WARN | head -n 3 | wc -l",
    "ls docs; sed -n 2,5p README.md; grep -c a README.md; tail -n 1 < README.md | cut -f 1 | sort | uniq",
    'for f in docs/*.md; do [ -f "$f" ] && n=$(echo "$f") || :; done; find src -name "*.py"; grep -rnE "a+b" src',
]
# A name that stands for more code than this is a generic with many unused copies, and goes after the others.
WIDE = 4096


def stem(symbol: str) -> str:
    """A pattern for a v0 symbol in any build: crates' hashes vary, and with their lengths so do back-references."""
    return re.sub(r"(Cs|B)[0-9A-Za-z]{1,11}_", r"\1*_", symbol.split(".")[0])


def functions_run(program: str, script: str) -> set[str]:
    with tempfile.NamedTemporaryFile("r") as profile:
        valgrind = ["valgrind", "--tool=callgrind", "--demangle=no", f"--callgrind-out-file={profile.name}"]
        grasp = [program, "--no-config", "-m", f"/data:{ROOT}/tests/parity/fixture:ro", "-C", "/data", "-c", script]
        subprocess.run(valgrind + grasp, check=True, capture_output=True)
        return set(map(stem, re.findall(r"^c?fn=\(\d+\) (_R[^'\n]+)", profile.read(), re.MULTILINE)))


def main() -> None:
    program = sys.argv[1]
    sizes: Counter[str] = Counter()
    symbols = subprocess.run(["nm", "--print-size", program], check=True, capture_output=True, text=True).stdout
    for size, symbol in re.findall(r"^\w+ (\w+) [tT] (\S+)", symbols, re.MULTILINE):
        sizes[stem(symbol)] += int(size, 16)

    lines = ["/* Written by benches/order.py. */", "SECTIONS { .text.start : {"]
    placed: set[str] = set()
    for script in SCRIPTS:
        names = sorted(functions_run(program, script) - placed)
        placed.update(names)
        for is_wide in (False, True):
            lines += ["*(", *(f".text.{name}*" for name in names if (sizes[name] > WIDE) == is_wide), ")"]
    (ROOT / "src/startup.ld").write_text("\n".join([*lines, "} } INSERT BEFORE .text;\n"]))


if __name__ == "__main__":
    main()
