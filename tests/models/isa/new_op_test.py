"""Adds a dummy op to a copy of the op table, and compiles each file that switches on an opcode against that copy.

Each of those switches must stop the build. One with a `default:` would take the new op in silence.

usage: new_op_test.py SOURCE_FOLDER BUILD_FOLDER
"""

import json
import re
import shlex
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT, BUILD = map(Path, sys.argv[1:])
MUST_KNOW = {
    "the executor": "sim/execute",
    "the float interpreter": "compiler/interpret",
    "timing": "models/timing",
    "energy": "models/physical",
    "the image's checks": "models/isa",
    "the oracle": "tests/oracle",
}
SWITCH = re.compile(r"case Opcode::|switch \([^)]*[oO]pcode")


def write_header(folder):
    table = (ROOT / "rtl/spec/isa.toml").read_text()
    code = len(tomllib.loads(table)["ops"])
    row = (
        f'[[ops]]\nname = "dummy"\ncode = {code}\nunit = "vector"\ninputs = ["wide"]\nresult = "wide"\nabout = "New."\n'
    )
    (folder / "isa.toml").write_text(f"{table}\n{row}")
    (folder / "rtl/spec").mkdir(parents=True)
    generator = ROOT / "rtl/spec/generate_isa.py"
    subprocess.run(
        [sys.executable, "-B", generator, "--table", folder / "isa.toml", folder / "rtl/spec/isa.h"], check=True
    )


def faults(folder):
    stopped = []
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        file = Path(entry["file"])
        if not file.is_relative_to(ROOT) or not SWITCH.search(file.read_text()):
            continue
        # As with HARDWIRE_WERROR off. -Wswitch-enum also reports a switch that has a default.
        compiler, *flags = (word for word in shlex.split(entry["command"]) if word != "-Werror")
        command = [compiler, f"-I{folder}", *flags[: flags.index("-o")], "-fsyntax-only", "-Wswitch-enum", file]
        result = subprocess.run(command, cwd=entry["directory"], capture_output=True, text=True, check=False)
        missed = [line for line in result.stderr.splitlines() if "kDummy" in line]
        yield from (f"a switch on an opcode has a default: {line}" for line in missed if "switch-enum" in line)
        if result.returncode != 0 and missed:
            stopped.append(file.parent)
        else:
            yield f"{file} does not stop at the new op\n{result.stderr}"
    yield from (f"{level} builds without the new op" for level, path in MUST_KNOW.items() if ROOT / path not in stopped)


with tempfile.TemporaryDirectory() as scratch:
    write_header(Path(scratch))
    sys.exit("\n".join(faults(Path(scratch))) or None)
