"""Holds docs/dialects.md to the .td files, and its example to what hardwire-opt prints.

usage: manual.py ROOT LLVM_PREFIX HARDWIRE_OPT
"""

import json
import re
import subprocess
import sys
from pathlib import Path

ROOT, LLVM, OPT = map(Path, sys.argv[1:])
PAGE = (ROOT / "docs/dialects.md").read_text(encoding="utf-8")
ROWS = {name: row for row, name in re.findall(r"(?m)^(\| `((?:[!#]?fabric|llm)[.-][\w-]+).*)$", PAGE)}


def run(command, text=""):
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout


def records(file, kind):
    found = json.loads(run([LLVM / "bin/llvm-tblgen", "--dump-json", "-I", LLVM / "include", ROOT / "compiler" / file]))
    return [found[name] for name in found["!instanceof"].get(kind, [])], found


def declared():
    """Gives each op, type, attribute and pass, with the words that its row must have."""
    for dialect in ("llm", "fabric"):
        for op in records(f"dialect/{dialect}.td", "Op")[0]:
            yield f"{dialect}.{op['opName']}", [op["summary"]]
    for record in records("dialect/fabric.td", "AttrOrTypeDef")[0]:
        if "TypeDef" in record["!superclasses"]:
            yield f"!fabric.{record['mnemonic']}", [record["summary"]]
        else:
            fields = [f"`{name}`" for _, name in record["parameters"]["args"]]
            yield f"#fabric.{record['mnemonic']}", [record["summary"], *fields]
    passes, found = records("passes/passes.td", "Pass")
    for record in passes:
        options = [f"`{found[option['def']]['argument']}`" for option in record["options"]]
        yield record["argument"], [record["summary"], *options]


def faults_in_tables():
    wanted = dict(declared())
    for name, phrases in wanted.items():
        for phrase in phrases:
            if phrase.lower() not in ROWS.get(name, "").lower():
                yield f"a row for `{name}` must say: {phrase}"
    for name in ROWS.keys() - wanted.keys():
        yield f"no .td file declares `{name}`"


def faults_in_example():
    network, chip, *others = re.findall(r"(?ms)^```mlir\n(.*?)^```", PAGE)
    for text in (chip, *others):
        run([OPT], text)
    lowered = run([OPT, "--llm-fold", "--llm-quantize", "--llm-to-fabric"], network)
    if lowered.strip() != chip.strip():
        yield f"the lowered example must be:\n{lowered}"

    scheduled = run([OPT, "--hardwire-compile"], network)
    (excerpt,) = re.findall(r"(?ms)^```text\n(.*?)^```", PAGE)
    for line in excerpt.splitlines():
        if not re.search(".*".join(map(re.escape, line.strip().split("..."))), scheduled):
            yield f"the compiled example has no line like: {line}\n{scheduled}"

    command = [OPT, "--hardwire-compile", "--mlir-print-ir-after-all"]
    log = subprocess.run(command, input=network, capture_output=True, encoding="utf-8", check=True).stderr
    order = re.findall(r"IR Dump After \w+ \(([\w-]+)\)", log)
    if [name for name in ROWS if "-" in name] != order:
        yield f"the passes must be listed in this order: {order}"


faults = [*faults_in_tables(), *faults_in_example()]
sys.exit("\n".join(f"docs/dialects.md: {fault}" for fault in faults) or 0)
