#!/usr/bin/env python3
"""Writes the C++ header (.h), SystemVerilog package (.sv) or manual page (.md) that registers.toml describes."""

import argparse
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

Table = dict[str, Any]
ADDRESS_SPACES = ("config", "bar")
NOTICE = "Generated from rtl/spec/registers.toml by rtl/spec/generate.py."


class Field(NamedTuple):
    name: str
    lsb: int
    bits: int
    access: str
    reset: int
    meaning: str

    @property
    def mask(self) -> int:
        return ((1 << self.bits) - 1) << self.lsb


class Member(NamedTuple):
    name: str
    lsb: int
    bits: int
    copies: int
    meaning: str
    shift: int | None  # For a piece of a split field: the field's bit at which the piece starts.


def camel(*names: str) -> str:
    return "".join(part.capitalize() for name in names for part in name.split("_"))


def update(file: Path, text: str) -> None:
    """Leaves a file that is up to date untouched, so that nothing which includes it is rebuilt."""
    if not file.exists() or file.read_text() != text:
        file.write_text(text)


def fields_of(register: Table) -> list[Field]:
    fields = [Field(*row) for row in register["fields"]]
    taken = 0
    for field in fields:
        if field.mask & taken or field.mask >> 32 or field.reset >> field.bits:
            sys.exit(f"registers.toml: {register['name']}.{field.name} overlaps another field or does not fit")
        taken |= field.mask
    return fields


def reset_of(register: Table) -> int:
    return sum(field.reset << field.lsb for field in fields_of(register))


def mask_of(register: Table, *accesses: str) -> int:
    return sum(field.mask for field in fields_of(register) if field.access in accesses)


def members_of(record: Table) -> list[Member]:
    members: list[Member] = []
    lsb = 0
    names = [row[0] for row in record["fields"]]
    for name, bits, copies, meaning in record["fields"]:
        if lsb % 32 and lsb % 32 + bits * copies > 32:
            sys.exit(f"registers.toml: {record['name']}.{name} straddles a word")
        shift = width_of(members, name) if names.count(name) > 1 else None
        members.append(Member(name, lsb, bits, copies, meaning, shift))
        lsb += bits * copies
    return members


def width_of(members: list[Member], name: str) -> int:
    return sum(member.bits for member in members if member.name == name)


def words_of(record: Table) -> int:
    return (sum(member.bits * member.copies for member in members_of(record)) + 31) // 32


def cpp_record(record: Table) -> Iterator[str]:
    name, members = camel(record["name"]), members_of(record)
    yield f"\n// {record['about']}\nstruct {name} {{\n  static constexpr int kWords = {words_of(record)};"
    places = []
    for member in members:
        kind = "uint64_t" if width_of(members, member.name) > 32 else "uint32_t"
        if member.copies > 1:
            kind = f"std::array<{kind}, {member.copies}>"
        if not member.shift:
            yield f"  {kind} {member.name}{{}};  // {member.meaning}"
        for index in range(member.copies):
            place = f"{member.name}[{index}]" if member.copies > 1 else member.name
            places.append((place, f"{member.lsb + index * member.bits}, {member.bits}", member.shift or 0))
    yield "\n  std::array<uint32_t, kWords> encode() const {\n    std::array<uint32_t, kWords> words{};"
    yield from (f"    pack(words, {span}, {place} >> {shift});" for place, span, shift in places)
    yield f"    return words;\n  }}\n\n  static {name} decode(std::span<const uint32_t> words) {{\n    {name} record;"
    yield from (f"    record.{place} |= unpack(words, {span}) << {shift};" for place, span, shift in places)
    yield "    return record;\n  }\n};"


def cpp(description: Table) -> Iterator[str]:
    yield f'// {NOTICE}\n#pragma once\n\n#include <array>\n#include <string_view>\n\n#include "rtl/spec/field.h"'
    yield "\nnamespace hardwire::registers {"
    for name in ADDRESS_SPACES:
        registers = description[name]["registers"]
        yield f"\nnamespace {name} {{\ninline constexpr uint32_t kBytes = {description[name]['bytes']:#x};"
        for register in registers:
            yield f"inline constexpr uint32_t k{camel(register['name'])} = {register['offset']:#x};"
            for field in fields_of(register):
                values = f"{register['offset']:#x}, {field.lsb}, {field.bits}, {field.reset:#x}"
                yield f"inline constexpr Field k{camel(register['name'], field.name)}{{{values}}};"
        yield "inline constexpr Register kRegisters[] = {"
        for register in registers:
            masks = f"{mask_of(register, 'rw', 'setup'):#x}, {mask_of(register, 'setup'):#x}"
            yield f"    {{k{camel(register['name'])}, {reset_of(register):#x}, {masks}}},"
        yield f"}};\n}}  // namespace {name}"
    for enum in description["enums"]:
        name = camel(enum["name"])
        yield f"\nenum {name} : uint32_t {{"
        yield from (f"  k{camel(label)} = {value}," for label, value, _ in enum["values"])
        yield f"}};\n\nconstexpr std::string_view meaning({name} value) {{\n  switch (value) {{"
        yield from (f'    case k{camel(label)}: return "{meaning}";' for label, _, meaning in enum["values"])
        yield '  }\n  return "Unknown.";\n}'
    for record in description["records"]:
        yield from cpp_record(record)
    yield "\n}  // namespace hardwire::registers"


def systemverilog_record(record: Table) -> Iterator[str]:
    """A packed struct, and for each split field a function that joins the pieces."""
    name = record["name"]
    members = members_of(record)
    pieces: dict[str, list[str]] = {}
    yield "\n  typedef struct packed {"
    for member in reversed(members):
        label = member.name
        if member.shift is not None:
            label += f"_from_{member.shift}"
            pieces.setdefault(member.name, []).append(f"record.{label}")
        copies = f"[{member.copies - 1}:0]" if member.copies > 1 else ""
        yield f"    logic {copies}[{member.bits - 1}:0] {label};"
    yield f"  }} {name}_t;"
    for field, labels in pieces.items():
        yield "\n  // verilator lint_off UNUSEDSIGNAL"
        yield f"  function automatic logic [{width_of(members, field) - 1}:0] {field}_of({name}_t record);"
        yield f"    return {{{', '.join(labels)}}};\n  endfunction\n  // verilator lint_on UNUSEDSIGNAL"


def systemverilog(description: Table) -> Iterator[str]:
    yield f"// {NOTICE}\n// verilator lint_off UNUSEDPARAM\npackage hardwire_registers_pkg;"
    for name in ADDRESS_SPACES:
        yield f"\n  localparam int unsigned {camel(name)}Bytes = {description[name]['bytes']};"
        for register in description[name]["registers"]:
            prefix = camel(name, register["name"])
            yield f"  localparam logic [31:0] {prefix}Offset = 32'h{register['offset']:x};"
            yield f"  localparam logic [31:0] {prefix}Reset = 32'h{reset_of(register):x};"
            yield f"  localparam logic [31:0] {prefix}Writable = 32'h{mask_of(register, 'rw', 'setup'):x};"
            yield f"  localparam logic [31:0] {prefix}Setup = 32'h{mask_of(register, 'setup'):x};"
            for field in fields_of(register):
                yield f"  localparam int unsigned {prefix}{camel(field.name)}Lsb = {field.lsb};"
                yield f"  localparam int unsigned {prefix}{camel(field.name)}Bits = {field.bits};"
    for enum in description["enums"]:
        yield ""
        for label, value, _ in enum["values"]:
            yield f"  localparam int unsigned {camel(enum['name'], label)} = {value};"
    for record in description["records"]:
        yield from systemverilog_record(record)
    yield "\nendpackage\n// verilator lint_on UNUSEDPARAM"


def bit_range(lsb: int, bits: int) -> str:
    return f"{lsb + bits - 1}:{lsb}" if bits > 1 else str(lsb)


def markdown(description: Table) -> Iterator[str]:
    yield f"<!-- {NOTICE} -->\n# Registers and rings\n\n[The host interface](host.md) shows their use."
    for name in ADDRESS_SPACES:
        yield f"\n## {description[name]['title']}\n\n{description[name]['about']}\n"
        yield "| Offset | Field | Bits | Access | Reset | Meaning |\n|---|---|---|---|---|---|"
        for register in description[name]["registers"]:
            for field in fields_of(register):
                place = f"{register['offset']:#04x} | `{register['name']}.{field.name}`"
                bits = bit_range(field.lsb, field.bits)
                yield f"| {place} | {bits} | {field.access} | {field.reset:#x} | {field.meaning} |"
    for record in description["records"]:
        yield f"\n## {camel(record['name'])}\n\n{record['about']} It is {4 * words_of(record)} bytes, little-endian.\n"
        yield "| Bits | Field | Meaning |\n|---|---|---|"
        for member in members_of(record):
            name = f"{member.name}[{member.copies}]" if member.copies > 1 else member.name
            if member.shift is not None:
                name += f"[{bit_range(member.shift, member.bits)}]"
            yield f"| {bit_range(member.lsb, member.bits * member.copies)} | `{name}` | {member.meaning} |"
    for enum in description["enums"]:
        yield f"\n## {camel(enum['name'])}\n\n| Value | Name | Meaning |\n|---|---|---|"
        yield from (f"| {value} | `{label}` | {meaning} |" for label, value, meaning in enum["values"])


def main() -> None:
    writers = {".h": cpp, ".sv": systemverilog, ".md": markdown}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a file is out of date")
    arguments = parser.parse_args()
    description = tomllib.loads(Path(__file__).with_name("registers.toml").read_text())
    for file in arguments.files:
        if file.suffix not in writers:
            parser.error(f"{file} must end in one of {', '.join(writers)}")
        text = "\n".join(writers[file.suffix](description)) + "\n"
        if not arguments.check:
            update(file, text)
        elif not file.exists() or file.read_text() != text:
            sys.exit(f"{file} is out of date\n  try: {sys.argv[0]} {file}")


if __name__ == "__main__":
    main()
