"""Runs Magic, netgen and ngspice."""

import os
import shutil
import subprocess
from pathlib import Path

# What tools/setup installs each program from.
PACKAGES = {"magic": "conda:magic=8.3.486", "netgen-lvs": "netgen-lvs", "ngspice": "ngspice"}


class BadInput(Exception):
    """Exit status 2."""


class Failed(Exception):
    """A check failed: exit status 1."""


def find(name: str) -> str:
    """Prefers the copy that tools/setup installed, since Debian's Magic is too old for SKY130's rules."""
    installed = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hardwire/bin"
    program = shutil.which(name, path=installed) or shutil.which(name)
    if program is None:
        raise BadInput(f"{name} is not installed\n  try: tools/setup {PACKAGES[name]}")
    return os.path.abspath(program)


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


def broke(name: str, log: str) -> BadInput:
    return BadInput("\n".join([f"{name} did not finish:", *log.strip().splitlines()[-8:]]))
