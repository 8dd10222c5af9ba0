"""Runs the outside programs of the flows, and lends the flows what the ROM's checks know of programs and processes."""

import re
import subprocess
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "compiler/rom/check"))

from eda import CannotRun, find
from pdk import locate, unzipped
from physical import CHECK_RULES, magic, violations_in

__all__ = ["CHECK_RULES", "CannotRun", "find", "locate", "magic", "unzipped", "violations_in"]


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
    return checked(tool, log.read_text(errors="replace"), status)


def checked(tool: str, output: str, status: int = 0) -> str:
    """A program's output, unless it failed.

    OpenSTA and Magic exit with 0 after an error, and OpenROAD after leaving out an instance that has no layout.
    """
    errors = re.findall(r"^(?:\[?ERROR|Error|.*\berror:|.*LEF master \S+ not found).*", output, re.MULTILINE)
    if any("latch" in error for error in errors):
        raise CannotRun("the module has a latch")
    if errors or status != 0:
        raise CannotRun("\n".join([f"{tool} failed:", *(errors or output.splitlines()[-5:])]))
    return output
