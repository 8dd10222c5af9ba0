"""The SystemVerilog under rtl/, and which of its files use which."""

import re
import subprocess
import sys
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RTL = ROOT / "rtl"

# By the name of the module or package that each holds.
FILES = {path.stem: path for path in sorted(RTL.rglob("*.sv"))}
# The modules that the tests also build alone, the quickest first.
UNITS = ["sampler_unit", "vector_unit", "tile_unit", "attention_unit"]
# The modules of rtl/links that are also linted alone, since no example design builds them all.
LINKS = ["link_port", "wave_sender", "wave_receiver", "token_sender", "stage_links"]
# The generated packages, each with its generator in rtl/spec.
GENERATED = {"hardwire_registers_pkg": "generate.py", "isa_pkg": "generate_isa.py"}


def without_comments(text: str) -> str:
    """Blanks the comments, so that all other text keeps its offset."""
    return re.sub(r"//.*", lambda comment: " " * len(comment[0]), text)


def named_in(text: str) -> list[str]:
    """The packages and modules of rtl/ that some SystemVerilog names."""
    words = re.findall(r"\b(\w+)(?=::|\s*#|\s+u_\w)", without_comments(text))
    return [word for word in dict.fromkeys(words) if word in FILES or word in GENERATED]


@cache
def used_by(name: str) -> list[str]:
    """The packages and modules that a file names."""
    return [word for word in named_in(FILES[name].read_text()) if word != name] if name in FILES else []


def needed_by(name: str) -> list[str]:
    """A file and all that it needs, with every file after the files that it uses."""
    return list(dict.fromkeys([*(needed for used in used_by(name) for needed in needed_by(used)), name]))


def paths_for(name: str, scratch: Path) -> list[Path]:
    """The paths of `needed_by(name)`. Generated packages are written to `scratch`."""
    paths = [FILES.get(needed, scratch / f"{needed}.sv") for needed in needed_by(name)]
    for path in paths:
        if path.stem in GENERATED:
            subprocess.run([sys.executable, "-B", RTL / "spec" / GENERATED[path.stem], path], check=True)
    return paths


def hollow(macro: Path, folder: Path) -> Path:
    """A copy of a memory macro with its ports alone."""
    text = without_comments(macro.read_text())
    (folder / macro.name).write_text(text[: text.index("\n);")] + "\n);\nendmodule\n")
    return folder / macro.name


def roots() -> list[str]:
    """The modules that no other uses. That is the top level, and any new module that is not yet joined to it."""
    used = {name for user in FILES for name in used_by(user)}
    return [name for name in FILES if name not in used]


def folder_of(name: str) -> str:
    return FILES[name].parent.name


def parameter(text: str) -> tuple[str, int]:
    """Parses NAME=VALUE."""
    name, value = text.split("=")
    return name, int(value)
