"""Runs Verilator's -Wall lint on the top level with its example design, and on each unit with its defaults.

The proofs' harnesses are linted too.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from harnesses import read_harnesses
from sources import LINKS, UNITS, paths_for, roots

# A harness ignores some outputs, leaves macros hollow, and reads the reset in its properties.
HARNESS_WAIVERS = ["-Wno-UNUSED", "-Wno-UNDRIVEN", "-Wno-SYNCASYNCNET"]
# As the simulator builds. A source that needs its loops unrolled still runs there, but takes four times the code.
ROLLED_LOOPS = ["--unroll-stmts", "100"]


def lint(top: str, paths: list[Path], *options: str) -> int:
    return subprocess.call(["verilator", "--lint-only", "-Wall", "--assert", *options, "--top-module", top, *paths])


def main() -> int:
    status = 0
    with tempfile.TemporaryDirectory() as scratch:
        for top in [*roots(), *UNITS, *LINKS]:
            status |= lint(top, paths_for(top, Path(scratch)), *ROLLED_LOOPS)
        for harness in read_harnesses().values():
            status |= lint(harness.path.stem, harness.paths(Path(scratch)), *HARNESS_WAIVERS)
    return status


if __name__ == "__main__":
    sys.exit(main())
