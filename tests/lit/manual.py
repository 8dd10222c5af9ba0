"""Holds the manual's examples of IR to what hardwire-opt prints.

usage: manual.py ROOT HARDWIRE_OPT
"""

import re
import subprocess
import sys
from pathlib import Path

ROOT, OPT = map(Path, sys.argv[1:])
REFERENCE, GUIDE = ((ROOT / "docs" / name).read_text(encoding="utf-8") for name in ("dialects.md", "ir.md"))
MAPPINGS = (
    "",
    "die.count = 4, die.group = 2, kv.separate_dies = true, ",
    'die.count = 2, die.group = 2, die.experts = "by_expert", ',
)


def opt(text, *options):
    return subprocess.run([OPT, *options], input=text, capture_output=True, encoding="utf-8", check=True)


def examples(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page)


def lines_lacking(example, printed):
    """The names of values are free, and `...` stands for any text."""
    for line in example.splitlines():
        pattern = ".*".join(map(re.escape, line.strip().split("...")))
        if not re.search(re.sub(r"%\w+", r"%\\w+", pattern), printed):
            yield line


def faults_in_reference():
    printed = ""
    for file in sorted((ROOT / "tests/lit/inputs").glob("*.mlir")):
        for mapping in MAPPINGS:
            network = file.read_text().replace("fabric.lanes", mapping + "fabric.lanes")
            if mapping:
                network = network.replace("fabric.stages = 2, ", "")
            log = opt(network, "--hardwire-compile", "--mlir-print-ir-after-all").stderr
            printed += opt(network).stdout + log
    for example in examples(REFERENCE, "mlir"):
        yield from (
            f"dialects.md: no input compiles to a line like: {line}" for line in lines_lacking(example, printed)
        )
    order = re.findall(r"IR Dump After \w+ \(([\w-]+)\)", log)
    if re.findall(r"(?m)^### `(\w+-[\w-]+)`", REFERENCE) != order:
        yield f"passes.td must list the passes in this order: {order}"


def faults_in_guide():
    network, chip = examples(GUIDE, "mlir")
    lowered = opt(network, "--llm-fold", "--llm-quantize", "--llm-to-fabric").stdout
    if lowered.strip() != chip.strip():
        yield f"ir.md: the lowered example must be:\n{lowered}"
    scheduled = opt(network, "--hardwire-compile").stdout
    (excerpt,) = examples(GUIDE, "text")
    yield from (f"ir.md: the compiled example has no line like: {line}" for line in lines_lacking(excerpt, scheduled))


sys.exit("\n".join([*faults_in_reference(), *faults_in_guide()]) or None)
