"""Finds and runs the outside programs of the flows."""

import os
import re
import shutil
import subprocess
from pathlib import Path


class Failure(Exception):
    pass


def find(tool: str) -> Path:
    """The program that the tool's variable names, such as $YOSYS, or else the one from tools/setup, or on PATH."""
    installed = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hardwire/bin"
    name = os.environ.get(tool.upper(), tool)
    program = shutil.which(name, path=installed) or shutil.which(name)
    if program is None:
        raise Failure(f"{tool} is not on PATH, and ${tool.upper()} does not name it")
    return Path(program).absolute()


def run(tool: str, options: list[str], script: list[str], folder: Path, step: str = "") -> str:
    """Runs a script, which is left in the folder under the name of the step or the tool."""
    name = step or tool
    (folder / f"{name}.script").write_text("\n".join(script) + "\n")
    return execute(tool, [*options, f"{name}.script"], folder / f"{name}.log")


def execute(tool: str, arguments: list[str], log: Path) -> str:
    """Runs a program in the log's folder, and returns its output."""
    with log.open("w") as output:
        command = [str(find(tool)), *arguments]
        status = subprocess.call(command, cwd=log.parent, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    text = log.read_text(errors="replace")
    errors = re.findall(r"^(?:\[?ERROR|Error|.*\berror:).*", text, re.MULTILINE)
    if any("latch" in error for error in errors):
        raise Failure("the module has a latch")
    if errors or status != 0:  # OpenSTA exits with 0 after an error.
        raise Failure("\n".join([f"{tool} failed:", *(errors or text.splitlines()[-5:])]))
    return text
