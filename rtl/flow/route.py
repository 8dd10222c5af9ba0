#!/usr/bin/env python3
"""Places and routes the blocks of `hardwire export --format flow` with OpenROAD. docs/route.md is the manual.

The exit status is 1 if a block is not signed off, and 2 for bad input or a program that fails.
$YOSYS, $OPENROAD, $IVERILOG and $VVP name other copies of the programs.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from block_flow import Block, BlockFlow, Result, faults, total
from blocks import listed_blocks
from processes import PROCESSES, Kit
from programs import CannotRun, find
from sources import ROOT, parameter

MARKER = ".hardwire-route"
COLUMNS = [
    "Block",
    "Cells",
    "Mapped, µm²",
    "Routed, µm²",
    "Period, ps",
    "Setup slack",
    "Hold slack",
    "pJ a cycle",
    "Faults",
]


def read_export(folder: Path) -> tuple[dict[str, Any], list[Path]]:
    """flow.json, and the sources."""
    try:
        flow: dict[str, Any] = json.loads((folder / "flow.json").read_text())
        numbers = [flow["clock_mhz"], *(value + 1 for value in flow["parameters"].values())]
        if flow["pdk"] in PROCESSES and min(numbers) > 0 and all(name.isidentifier() for name in flow["macros"]):
            models = [f"macros/{name}/rom.v" for name in flow["macros"]]
            return flow, [folder / name for name in (*(folder / "files.f").read_text().split(), *models)]
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        pass
    raise CannotRun(f"{folder}/flow.json is missing or damaged\n  try: a folder from hardwire export --format flow")


def open_output(folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()) and not (folder / MARKER).exists():
        raise CannotRun(f"{folder} holds files that tools/route did not write\n  try: a new folder for --output")
    (folder / "pdk").mkdir(parents=True, exist_ok=True)
    (folder / MARKER).touch()


def characterized(macro: Path, pdk_files: Path, folder: Path) -> Path:
    """A copy of a ROM macro's folder, once the macro has passed its checks, with its Liberty file."""
    copy = folder / "macros" / macro.name
    gds = copy / "rom.gds"
    if not (any(copy.glob("*.lib")) and gds.read_bytes() == (macro / "rom.gds").read_bytes()):
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(macro, copy)
        options = ["--pdk-files", str(pdk_files), "--corners", "tt", "--sample", "8", "--liberty", str(copy)]
        if subprocess.call([sys.executable, ROOT / "tools/check-rom", macro, *options], stdout=sys.stderr):
            raise CannotRun(f"tools/check-rom did not pass {macro}")
    return copy


def row(name: str, result: Result) -> str:
    every = ("logic", "flip_flop", "clock", "macro")
    cells = [
        f"`{name}`",
        f"{total(result, 'cells', every):,.0f}",
        f"{result['mapped_um2']:,.0f}",
        f"{total(result, 'um2', every):,.0f}",
        f"{result['period_ps']:,.0f}",
        f"{result['setup_slack_ps']:.0f}",
        f"{result['hold_slack_ps']:.0f}",
        f"{total(result, 'pj', every):,.2f}",
        "; ".join(faults(result)) or "none",
    ]
    return f"| {' | '.join(cells)} |"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="the export")
    parser.add_argument("blocks", nargs="*", metavar="BLOCK", help="of rtl/flow/blocks.toml (default: all)")
    parser.add_argument("--pdk-files", type=Path, required=True, metavar="FOLDER", help="the process's files")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FOLDER", help="gets a folder a block")
    parser.add_argument("--set", type=parameter, action="append", default=[], metavar="NAME=VALUE", help="a parameter")
    parser.add_argument("--period-ps", type=float, metavar="X", help="in place of the export's clock")
    parser.add_argument("--place-only", action="store_true", help="give the slack with estimated wires, and stop")
    parser.add_argument("--threads", type=int, default=os.cpu_count(), metavar="N", help="default: every core")
    arguments = parser.parse_args()
    if arguments.set and len(arguments.blocks) != 1:
        parser.error("--set needs one BLOCK")
    if arguments.threads < 1 or (arguments.period_ps is not None and not 0 < arguments.period_ps < 1e9):
        parser.error("--threads and --period-ps must be positive")
    return arguments


def chosen_blocks(arguments: argparse.Namespace, flow: dict[str, Any]) -> list[Block]:
    listed = listed_blocks(flow["pdk"], flow["parameters"], 1e6 / flow["clock_mhz"])
    if unknown := [name for name in arguments.blocks if name not in listed]:
        raise CannotRun(f"there is no block {unknown[0]} for {flow['pdk']}\n  try: one of {', '.join(listed)}")
    blocks = [listed[name] for name in arguments.blocks or listed]
    for block in blocks:
        block.parameters |= arguments.set
        block.period_ps = arguments.period_ps or block.period_ps
    return blocks


def main() -> bool:
    """Whether every block is signed off."""
    arguments = parse_arguments()
    export, output = arguments.folder.resolve(), arguments.output.resolve()
    if odd := [path for path in (export, output) if any(mark in str(path) for mark in ' \t\n"{}[]$*?;#\\')]:
        raise CannotRun(
            f"the flow's scripts cannot take the path {odd[0]}\n  try: one without spaces, quotes or punctuation"
        )
    flow, sources = read_export(export)
    blocks = chosen_blocks(arguments, flow)
    open_output(output)
    kit = Kit.read(PROCESSES[flow["pdk"]], arguments.pdk_files, output / "pdk")
    for program in ("yosys", "openroad", *(() if arguments.place_only else ("iverilog", "vvp"))):
        find(program)

    if not arguments.place_only:
        print(f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|", flush=True)
    passed = True
    for block in blocks:
        steps = BlockFlow(block, sources, kit, output / block.name)
        steps.macros = [
            characterized(export / "macros" / name, arguments.pdk_files, output) for name in steps.used(flow["macros"])
        ]
        (steps.folder / "result.json").unlink(missing_ok=True)
        steps.place(arguments.threads)
        if arguments.place_only:
            print(f"{block.name} is placed, with a slack of {steps.figures['placed_slack_ps']:.0f} ps", flush=True)
            passed &= steps.figures["placed_slack_ps"] >= 0
            continue
        result = steps.finish(arguments.threads)
        (steps.folder / "result.json").write_text(json.dumps(result, indent=2) + "\n")
        print(row(block.name, result), flush=True)
        passed &= not faults(result)
    return passed


if __name__ == "__main__":
    try:
        sys.exit(0 if main() else 1)
    except (CannotRun, OSError) as failure:
        print(f"error: {failure}", file=sys.stderr)
        sys.exit(2)
