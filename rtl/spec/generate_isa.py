#!/usr/bin/env python3
"""Writes what isa.toml describes: the C++ headers isa.h and command_word.h, or the SystemVerilog package isa_pkg.sv."""

import argparse
import sys
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from generate import Table, camel, update

NOTICE = "Generated from rtl/spec/isa.toml by rtl/spec/generate_isa.py."
OP_INFO_FLAGS = ("has_state", "fuses_quantize", "crosses_links", "timed_only", "may_lack_constant")
FLAGS = (*OP_INFO_FLAGS, "forwards_input", "has_rtl")


class Field(NamedTuple):
    name: str
    kind: str | None  # The name of its type or record, or None for plain bits.
    bits: int | None  # None for a record.
    per_operand: bool
    meaning: str


def has(op: Table, flag: str) -> bool:
    return flag in op.get("flags", [])


def inputs_read(op: Table) -> list[str]:
    """The kinds of the inputs that the op's RTL reads."""
    inputs: list[str] = op["inputs"]
    return inputs[1:] if has(op, "forwards_input") else inputs


def check(isa: Table) -> None:
    operands = isa["command"]["operands"]
    for place, op in enumerate(isa["ops"]):
        if op["code"] != place:
            sys.exit(f"isa.toml: {op['name']} has code {op['code']}, and must have the next one, {place}")
        for flag in set(op.get("flags", [])) - set(FLAGS):
            sys.exit(f"isa.toml: {op['name']} has the flag {flag}, which is not one of {', '.join(FLAGS)}")
        if has(op, "has_rtl") and len(op["inputs"]) > operands:
            sys.exit(f"isa.toml: {op['name']} has {len(op['inputs'])} inputs, but a command holds at most {operands}")
        if has(op, "has_rtl") and len({kind == "blocks" for kind in inputs_read(op)}) > 1:
            sys.exit(f"isa.toml: {op['name']} has inputs in both stores, but the RTL addresses all operands in one")


def type_bits(isa: Table) -> dict[str, int]:
    widths = {name: bits for name, (bits, _) in isa["command"]["types"].items()}
    return {"opcode": (len(isa["ops"]) - 1).bit_length(), **widths}


def fields_of(isa: Table, record: Table) -> Iterator[Field]:
    for name, kind, meaning in record["fields"]:
        if isinstance(kind, int):
            yield Field(name, None, kind, False, meaning)
        else:
            element = kind.removesuffix("[]")
            yield Field(name, element, type_bits(isa).get(element), element != kind, meaning)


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
        *(str(has(op, flag)).lower() for flag in OP_INFO_FLAGS),
    ]
    return f"    {{{', '.join(cells)}}},"


def cpp_ops(isa: Table) -> Iterator[str]:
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


def cpp_record(record: Table, fields: list[Field]) -> Iterator[str]:
    yield f"\n// {record['about']}\nstruct Rtl{camel(record['name'])} {{"
    for field in fields:
        kind = "Opcode" if field.kind == "opcode" else "int64_t" if field.bits else f"Rtl{camel(str(field.kind))}"
        kind = f"std::array<{kind}, kRtlOperands>" if field.per_operand else kind
        yield f"  {kind} {field.name}{{}};  // {field.meaning}"
    yield ""
    yield from (f"  static constexpr int k{camel(field.name)}Bits = {field.bits};" for field in fields if field.bits)
    yield "\n  // Adds the fields to a Bits or a HexFile, from the lowest bit up."
    yield "  template <typename Word>\n  Word& add_to(Word& word) const {"
    for field in reversed(fields):
        loop, value = (f"for (const auto& each : {field.name}) ", "each") if field.per_operand else ("", field.name)
        number = f"word.add(static_cast<uint64_t>({value}), k{camel(field.name)}Bits)"
        yield f"    {loop}{number if field.bits else f'{value}.add_to(word)'};"
    yield "    return word;\n  }\n};"


def cpp_command_word(isa: Table) -> Iterator[str]:
    yield f'// {NOTICE}\n#pragma once\n\n#include <array>\n#include <cstdint>\n\n#include "rtl/spec/isa.h"'
    yield "\nnamespace hardwire {\n"
    yield from (f"inline constexpr int kRtl{camel(name)}Bits = {bits};" for name, bits in type_bits(isa).items())
    yield f"inline constexpr int kRtlOperands = {isa['command']['operands']};"
    built = ", ".join(f"Opcode::k{camel(op['name'])}" for op in isa["ops"] if has(op, "has_rtl"))
    yield f"\ninline constexpr Opcode kOpsWithRtl[] = {{{built}}};"
    for record in isa["command"]["records"]:
        yield from cpp_record(record, list(fields_of(isa, record)))
    yield "\n}  // namespace hardwire"


def systemverilog_ops(isa: Table) -> Iterator[str]:
    yield f"\n  typedef enum logic [{type_bits(isa)['opcode'] - 1}:0] {{"
    for op in isa["ops"]:
        yield f"    Op{camel(op['name'])} = {op['code']}{'' if op is isa['ops'][-1] else ','}  // {op['about']}"
    yield "  } opcode_e;"


def systemverilog_stores(isa: Table) -> Iterator[str]:
    built = [op for op in isa["ops"] if has(op, "has_rtl")]

    def labels(ops: Iterable[Table]) -> str:
        return "{" + ", ".join(f"Op{camel(op['name'])}" for op in ops) + "}"

    yield "\n  // Which store an op's operands and result lie in."
    yield "  function automatic logic reads_blocks(opcode_e opcode);"
    yield f"    return opcode inside {labels(op for op in built if 'blocks' in inputs_read(op))};"
    yield "  endfunction\n  // verilator lint_off UNUSEDSIGNAL"
    yield "  function automatic logic writes_blocks(operation_t operation);"
    yield f"    return operation.opcode inside {labels(op for op in built if op.get('result') == 'blocks')} ||"
    fusing = labels(op for op in built if has(op, "fuses_quantize"))
    yield f"        (operation.opcode inside {fusing} && operation.bits != '0);"
    yield "  endfunction\n  // verilator lint_on UNUSEDSIGNAL"


def systemverilog(isa: Table) -> Iterator[str]:
    yield f"// {NOTICE}\n// verilator lint_off UNUSEDPARAM\npackage isa_pkg;\n"
    for name, (value, meaning) in isa["formats"].items():
        yield f"  localparam int unsigned {camel(name)} = {value};  // {meaning}"
    yield ""
    for index, unit in enumerate(isa["units"]["names"]):
        yield f"  localparam int unsigned Unit{camel(unit)} = {index};"
    yield f"  localparam int unsigned UnitCount = {len(isa['units']['names'])};"
    yield from systemverilog_ops(isa)
    yield f"\n  localparam int unsigned Operands = {isa['command']['operands']};"
    for name, (bits, meaning) in isa["command"]["types"].items():
        yield f"  typedef logic [{bits - 1}:0] {name}_t;  // {meaning}"
    for record in isa["command"]["records"]:
        yield f"\n  // {record['about']}\n  typedef struct packed {{"
        for field in fields_of(isa, record):
            if field.kind:
                kind = "opcode_e" if field.kind == "opcode" else f"{field.kind}_t"
            else:
                kind = f"logic [{field.bits - 1}:0]" if field.bits and field.bits > 1 else "logic"
            yield f"    {kind}{' [Operands-1:0]' if field.per_operand else ''} {field.name};  // {field.meaning}"
        yield f"  }} {record['name']}_t;"
    yield from systemverilog_stores(isa)
    yield "\nendpackage\n// verilator lint_on UNUSEDPARAM"


def main() -> None:
    writers = {"isa.h": cpp_ops, "command_word.h": cpp_command_word, "isa_pkg.sv": systemverilog}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--table", type=Path, default=Path(__file__).with_name("isa.toml"))
    arguments = parser.parse_args()
    isa = tomllib.loads(arguments.table.read_text())
    check(isa)
    for file in arguments.files:
        if file.name not in writers:
            parser.error(f"{file} must be named one of {', '.join(writers)}")
        update(file, "\n".join(writers[file.name](isa)) + "\n")


if __name__ == "__main__":
    main()
