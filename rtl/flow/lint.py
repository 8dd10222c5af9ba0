"""Runs Verilator's -Wall lint on the top level with its example design, and on each unit with its defaults."""

import subprocess
import sys
import tempfile
from pathlib import Path

from sources import UNITS, paths_for, roots


def main() -> int:
    status = 0
    with tempfile.TemporaryDirectory() as scratch:
        for top in [*roots(), *UNITS]:
            files = map(str, paths_for(top, Path(scratch)))
            status |= subprocess.call(["verilator", "--lint-only", "-Wall", "--assert", "--top-module", top, *files])
    return status


if __name__ == "__main__":
    sys.exit(main())
