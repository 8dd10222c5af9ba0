#!/usr/bin/env python3
"""Checks a ROM macro from `hardwire export --format rom`, and characterises it. docs/rom.md is the manual.

Magic checks the GDS against SKY130's rules and extracts it, netgen compares that netlist with rom.spice, and ngspice
reads each word from it. The exit status is 1 if a check fails, and 2 for bad input.
"""

import argparse
import json
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

from bench import Bench
from characterize import LOADS, Figures, characterize, read_back
from eda import CannotRun, Failed, find
from liberty import check_output, liberty, write_output
from pdk import CORNERS
from physical import check_rules_and_extract, compare_netlists

CHECKS = ("drc", "lvs", "read")


def read_macro(folder: Path) -> dict[str, Any]:
    file = folder / "rom.json"
    try:
        macro: dict[str, Any] = json.loads(file.read_text())
        counts = [macro[key] for key in ("words", "bits", "address_bits")]
        offsets = [macro[key] for key in ("first_word", "first_bit")]
        if (
            re.fullmatch(r"\w+", macro["name"], re.ASCII)  # The name goes into scripts.
            and all(isinstance(number, int) and number >= 0 for number in counts + offsets)
            and min(*counts, macro["width_um"], macro["height_um"]) > 0
        ):
            return macro
    except (OSError, ValueError, KeyError, TypeError):
        pass
    raise CannotRun(f"{file} is missing or damaged\n  try: a folder from hardwire export --format rom")


def read_words(file: Path, first_word: int, first_bit: int, macro: dict[str, Any]) -> list[int]:
    lines = file.read_text(errors="replace").split()[first_word : first_word + macro["words"]]
    if len(lines) < macro["words"] or not all(re.fullmatch("[0-9a-fA-F]+", line) for line in lines):
        raise CannotRun(
            f"{file} must hold {first_word + macro['words']} words or more, each a line of hexadecimal digits"
        )
    return [int(line, 16) >> first_bit & (1 << macro["bits"]) - 1 for line in lines]


def spread(count: int, words: int) -> list[int]:
    """That many addresses, evenly spaced from the first to the last."""
    count = min(count, words)
    return [index * (words - 1) // max(count - 1, 1) for index in range(count)]


def describe(figures: Figures) -> str:
    limits = figures.limits
    return (
        f"access {figures.rise[-1][0].delay:.2f} ns into {LOADS[0] * 1e3:.0f} fF, "
        f"cycle {limits.high + limits.low:.2f} ns, setup {limits.setup:.2f} ns, hold {limits.hold:.2f} ns, "
        f"{figures.read_energy:.1f} pJ a read, leakage {figures.leakage_nw:.0f} nW"
    )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="the export")
    parser.add_argument("--pdk-files", type=Path, required=True, metavar="FOLDER", help="SKY130's rules and models")
    parser.add_argument("--checks", nargs="+", choices=CHECKS, default=CHECKS, help="default: all")
    parser.add_argument("--corners", nargs="+", choices=list(CORNERS), default=list(CORNERS), help="default: all")
    parser.add_argument("--expect", type=Path, metavar="FILE", help="the whole ROM's .hex file from an RTL export")
    parser.add_argument("--sample", type=int, metavar="N", help="read only N words, spread over the addresses")
    parser.add_argument("--liberty", type=Path, metavar="FOLDER", help="write a Liberty file for each corner there")
    arguments = parser.parse_args()
    if arguments.sample is not None and arguments.sample < 1:
        parser.error(f"--sample is {arguments.sample}, and must be at least 1")
    if "read" not in arguments.checks and (arguments.liberty or arguments.expect or arguments.sample):
        parser.error("--liberty, --expect and --sample need the check `read`")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    export, pdk, macro = arguments.folder, arguments.pdk_files, read_macro(arguments.folder)
    name, corners = macro["name"], [corner for key, corner in CORNERS.items() if key in arguments.corners]
    if arguments.expect:
        words = read_words(arguments.expect, macro["first_word"], macro["first_bit"], macro)
    else:
        words = read_words(export / "rom.hex", 0, 0, macro)
    addresses = spread(arguments.sample or len(words), len(words))
    for check, program in (("lvs", "netgen-lvs"), ("read", "ngspice")):
        if check in arguments.checks:
            find(program)
    if arguments.liberty:
        arguments.liberty.mkdir(exist_ok=True)
        for corner in corners:
            check_output(arguments.liberty / f"{name}_{corner.process}.lib")

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        violations = check_rules_and_extract(export / "rom.gds", name, pdk, folder, "drc" in arguments.checks)
        if violations:
            raise Failed("\n  ".join(["DRC found violations:", *violations]))
        if "drc" in arguments.checks:
            print("DRC      no violation", flush=True)
        if "lvs" in arguments.checks:
            compare_netlists(export / "rom.spice", name, folder)
            print("LVS      the layout matches rom.spice", flush=True)
        for corner in corners if "read" in arguments.checks else []:
            extracted = (folder / "extracted.spice").read_text()
            bench = Bench(extracted, macro["bits"], macro["address_bits"], pdk, corner, folder)
            survey = read_back(bench, words, addresses)
            read, held = (count * macro["bits"] for count in (len(addresses), len(words)))
            print(f"Read     {read:,} of {held:,} bits, all right, at {corner}", flush=True)
            if arguments.liberty:
                figures = characterize(survey, words)
                file = arguments.liberty / f"{name}_{corner.process}.lib"
                write_output(file, liberty(macro, corner, figures, len(addresses)))
                print(f"Timing   {describe(figures)}\nWrote    {file}", flush=True)


if __name__ == "__main__":
    try:
        main()
    except (Failed, CannotRun, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(1 if isinstance(error, Failed) else 2)
