#!/usr/bin/env python3
"""Writes the C++ header (.h) that isa.toml describes."""

import argparse
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path

from generate import Table, camel

NOTICE = "Generated from rtl/spec/isa.toml by rtl/spec/generate_isa.py."
FLAGS = ("has_state", "fuses_quantize", "crosses_links", "timed_only")


def check(ops: list[Table]) -> None:
    for place, op in enumerate(ops):
        if op["code"] != place:
            sys.exit(f"isa.toml: {op['name']} has code {op['code']}, and must have the next one, {place}")
        for flag in set(op.get("flags", [])) - set(FLAGS):
            sys.exit(f"isa.toml: {op['name']} has the flag {flag}, which is not one of {', '.join(FLAGS)}")


def cpp_row(op: Table) -> str:
    inputs = ", ".join(f"OperandKind::k{camel(kind)}" for kind in op["inputs"])
    cells = [
        f'"{op["name"]}"',
        f"Unit::k{camel(op['unit'])}",
        f"{{{inputs}}}",
        str(len(op["inputs"]) - op.get("optional_inputs", 0)),
        str(len(op["inputs"])),
        f"OperandKind::k{camel(op.get('result', 'none'))}",
        f"ConstantKind::k{camel(op.get('constant', 'none'))}",
        *(str(flag in op.get("flags", [])).lower() for flag in FLAGS),
    ]
    return f"    {{{', '.join(cells)}}},"


def cpp(isa: Table) -> Iterator[str]:
    yield f'// {NOTICE}\n#pragma once\n\n#include "rtl/spec/op_info.h"\n\nnamespace hardwire {{\n'
    for name, (value, meaning) in isa["formats"].items():
        yield f"inline constexpr int k{camel(name)} = {value};  // {meaning}"
    units = isa["units"]["names"]
    quoted = ", ".join(f'"{unit}"' for unit in units)
    yield f"\nenum class Unit {{ {', '.join(f'k{camel(unit)}' for unit in units)} }};"
    yield f"inline constexpr int kUnitCount = {len(units)};"
    yield f"inline constexpr const char* kUnitNames[] = {{{quoted}}};"
    yield "\nenum class Opcode {"
    yield from (f"  k{camel(op['name'])} = {op['code']},  // {op['about']}" for op in isa["ops"])
    yield "};\n\ninline constexpr OpInfo kOps[] = {"
    yield from map(cpp_row, isa["ops"])
    yield "};\n\nconstexpr const OpInfo& op_info(Opcode opcode) { return kOps[static_cast<int>(opcode)]; }"
    yield "\n}  // namespace hardwire"


def main() -> None:
    writers = {".h": cpp}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--table", type=Path, default=Path(__file__).with_name("isa.toml"))
    arguments = parser.parse_args()
    isa = tomllib.loads(arguments.table.read_text())
    check(isa["ops"])
    for file in arguments.files:
        if file.suffix not in writers:
            parser.error(f"{file} must end in one of {', '.join(writers)}")
        file.write_text("\n".join(writers[file.suffix](isa)) + "\n")


if __name__ == "__main__":
    main()
