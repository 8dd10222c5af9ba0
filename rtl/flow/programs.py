"""Finds and runs the outside programs of the flows."""

import os
import re
import shutil
import subprocess
from pathlib import Path


class Failure(Exception):
    pass


def find(tool: str) -> Path:
    """The program that the tool's variable names, such as $YOSYS, or else the one on PATH."""
    program = shutil.which(os.environ.get(tool.upper(), tool))
    if program is None:
        raise Failure(f"{tool} is not on PATH, and ${tool.upper()} does not name it")
    return Path(program).absolute()


def run(tool: str, options: list[str], script: list[str], folder: Path) -> str:
    (folder / f"{tool}.script").write_text("\n".join(script) + "\n")
    result = subprocess.run(
        [find(tool), *options, f"{tool}.script"],
        cwd=folder,
        text=True,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    errors = re.findall(r"^(?:ERROR|Error|.*\berror:).*", result.stdout, re.MULTILINE)
    if any("latch" in error for error in errors):
        raise Failure("the module has a latch")
    if errors or result.returncode != 0:  # OpenSTA exits with 0 after an error.
        raise Failure("\n".join([f"{tool} failed:", *(errors or result.stdout.splitlines()[-5:])]))
    return result.stdout
