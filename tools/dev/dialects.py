#!/usr/bin/env python3
"""Writes the manual's page of dialects and passes from the summaries and descriptions in their .td files."""

import argparse
import json
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Record = dict[str, Any]
ROOT = Path(__file__).resolve().parents[2]


class Records:
    """What one .td file defines, with all that it includes."""

    def __init__(self, path: str) -> None:
        file = ROOT / path
        prefix = subprocess.check_output(["llvm-config-19", "--prefix"], text=True).strip()
        command = [f"{prefix}/bin/llvm-tblgen", "--dump-json", "-I", f"{prefix}/include", "-I", file.parent, file]
        self.by_name: Record = json.loads(subprocess.check_output(list(map(str, command))))

    def of_class(self, name: str) -> list[Record]:
        """In the order of their definitions."""

        def place(record: Record) -> tuple[str, int]:
            file, _, line = record["!locs"][-1].rpartition(":")
            return file, int(line)

        return sorted((self.by_name[member] for member in self.by_name["!instanceof"].get(name, [])), key=place)


def section(name: str, record: Record) -> Iterator[str]:
    if "```mlir" not in record["description"]:
        sys.exit(f"{name} needs a description with an example")
    yield f"\n### `{name}`\n\n{record['summary'].rstrip('.')}.\n"
    yield textwrap.dedent(record["description"]).strip()


def passes() -> Iterator[str]:
    records = Records("compiler/passes/passes.td")
    yield "\n## Passes\n\nThe passes run in this order."
    for record in records.of_class("Pass"):
        yield from section(record["argument"], record)
        if record["options"]:
            yield "\n| Option | Meaning |\n|---|---|"
        for option in (records.by_name[item["def"]] for item in record["options"]):
            yield f"| `{option['argument']}` | {option['description']} |"


def dialect(name: str) -> Iterator[str]:
    records = Records(f"compiler/dialect/{name}.td")
    (about,) = (record for record in records.of_class("Dialect") if record["name"] == name)
    yield f"\n## The {name} dialect\n\n{about['summary'].rstrip('.')}.\n"
    yield textwrap.dedent(about["description"]).strip()
    if definitions := records.of_class("AttrOrTypeDef"):
        yield "\n| Type or attribute | Holds |\n|---|---|"
    for record in definitions:
        mark = "!" if "TypeDef" in record["!superclasses"] else "#"
        fields = ", ".join(field for _, field in record["parameters"]["args"])
        summary = record["summary"]
        yield f"| `{mark}{name}.{record['mnemonic']}<{fields}>` | {summary[0].upper()}{summary[1:]} |"
    for record in records.of_class("Op"):
        yield from section(f"{name}.{record['opName']}", record)


def page() -> Iterator[str]:
    yield "<!-- Generated from the .td files in compiler/ by tools/dev/dialects.py. -->\n# Dialects and passes\n"
    yield "This is the reference. [The compiler's IR](ir.md) explains the design, and how to run passes by hand."
    yield "In the examples, `...` stands for text that is left out."
    yield from passes()
    yield from dialect("llm")
    yield from dialect("fabric")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if the page is out of date")
    file, text = ROOT / "docs/dialects.md", "\n".join(page()) + "\n"
    if not parser.parse_args().check:
        file.write_text(text, encoding="utf-8")
    elif file.read_text(encoding="utf-8") != text:
        sys.exit(f"{file} is out of date\n  try: tools/dev/dialects.py")


if __name__ == "__main__":
    main()
