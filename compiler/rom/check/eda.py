"""Finds and runs the outside programs, for the ROM's checks and for the flows of rtl/flow."""

import os
import shutil
import subprocess
from pathlib import Path

# What tools/setup installs a program from, if not a package of its own name.
PACKAGES = {"magic": "conda:magic=8.3.486", "yosys": "conda:yosys=0.69", "vvp": "iverilog", "sta": "opensta"}


class CannotRun(Exception):
    """Bad input, or a program that is missing or breaks: exit status 2."""


class Failed(Exception):
    """A check failed: exit status 1."""


def find(name: str) -> Path:
    """The program that its variable names, such as $YOSYS, or else the one from tools/setup, or else the one on PATH.

    Debian's Magic and Yosys are too old, which is why PATH comes last.
    """
    installed = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hardwire/bin"
    named = os.environ.get(name.upper(), name)
    program = shutil.which(named, path=installed) or shutil.which(named)
    if program is None:
        raise CannotRun(f"{named} is not installed\n  try: tools/setup {PACKAGES.get(name, name)}")
    return Path(program).absolute()


def run(name: str, arguments: list[str], folder: Path) -> str:
    """Returns all that the program printed. These programs exit with 0 after most errors, so callers must read it."""
    result = subprocess.run(
        [find(name), *arguments],
        cwd=folder,
        text=True,
        errors="replace",
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    if result.returncode != 0:
        raise broke(name, result.stdout)
    return result.stdout


def broke(name: str, log: str) -> CannotRun:
    return CannotRun("\n".join([f"{name} did not finish:", *log.strip().splitlines()[-8:]]))
