"""Fails unless the folders include exactly what allowed.toml lists, and that list has no cycle.

usage: check.py ROOT
"""

import graphlib
import re
import sys
import tomllib
from pathlib import Path

INCLUDE = re.compile(r'^#include [<"]([^>"]+)', re.MULTILINE)
# What a layer's folders may be allowed, besides each other and LOWEST.
LAYERS = {
    "models": (),
    "rtl": ("models",),
    "compiler": ("models",),
    "runtime": ("models",),
    "sim": ("models", "rtl", "runtime/bus"),
    "tools": ("models", "rtl", "compiler", "runtime", "sim"),
}
LOWEST = "rtl/spec"
# The libraries that only some folders may see.
LIBRARIES = {"mlir": "mlir/|llvm/", "systemc": "systemc|tlm", "verilator": "verilated", "eigen": "Eigen/"}


def folder_of(path):
    return "/".join(Path(path).parts[:2])


def used_by(text):
    for path in INCLUDE.findall(text):
        if path.partition("/")[0] in (*LAYERS, "tests"):
            yield folder_of(path)
        yield from (name for name, pattern in LIBRARIES.items() if re.match(pattern, path))


def faults_in_list(allowed):
    for folder, uses in allowed.items():
        layer = folder.partition("/")[0]
        for used in set(uses) - LIBRARIES.keys():
            if not used.startswith((f"{layer}/", LOWEST, *LAYERS[layer])):
                yield f"{folder} may not be allowed {used}, which lies above or beside its layer"
    try:
        graphlib.TopologicalSorter(allowed).prepare()
    except graphlib.CycleError as error:
        yield f"the list has a cycle: {', '.join(error.args[1])}"


def faults_in_sources(root, allowed):
    unused = {(folder, used) for folder, uses in allowed.items() for used in uses}
    for file in sorted(file for layer in LAYERS for file in (root / layer).rglob("*") if file.suffix in (".h", ".cpp")):
        name = file.relative_to(root)
        folder = folder_of(name)
        for used in sorted(set(used_by(file.read_text(encoding="utf-8"))) - {folder}):
            unused.discard((folder, used))
            if used not in allowed.get(folder, ()):
                yield f"{name} includes {used}, which {folder} is not allowed"
    yield from (f"{folder} no longer includes {used}: take it off the list" for folder, used in sorted(unused))


def faults(root):
    allowed = tomllib.loads((root / "tests/layering/allowed.toml").read_text())
    return [*faults_in_list(allowed), *faults_in_sources(root, allowed)]


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]))) or None)
