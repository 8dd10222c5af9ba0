#!/usr/bin/env python3
"""Records routed blocks in rtl/flow/routed.json, and compares the technology's constants with what they give.

The exit status is 1 if --check finds something stale, and 2 for bad input.
"""

import argparse
import json
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import fmean

import netlist
from block_flow import Result, faults, total
from blocks import listed_blocks
from programs import CannotRun
from sources import ROOT, paths_for

RECORD = ROOT / "rtl/flow/routed.json"
TECHNOLOGY = ROOT / "models/presets/technology"
# What the constants are quoted for, which is what hc1 has.
DESIGN = {"CodeBits": 3, "Trellis": 0, "KvBits": 8}
PERIOD_PS = 1000
BLOCK_SIZE = 32
# These come from real chips, which outrank a predictive library. They are compared, and never written.
FROM_SILICON = ("multiply_pj", "flip_flop_fj")


def constant(text: str, name: str) -> re.Match[str] | None:
    """A constant's entry in a technology file, with the groups `value`, `low`, `high` and `grade`."""
    fields = r"  value: (?P<value>\S+)\n(?P<unit>  unit: .*\n)  range: \[(?P<low>\S+), (?P<high>\S+)\]\n"
    return re.search(rf"^{name}:\n{fields}  grade: (?P<grade>\S+)\n  source: .*\n", text, re.MULTILINE)


def value_in(text: str, name: str) -> float:
    entry = constant(text, name)
    if entry is None:
        raise CannotRun(f"the technology file has no {name}, with a value, unit, range, grade and source in that order")
    return float(entry["value"])


def routed_constants(blocks: dict[str, Result], nominal_v: float) -> dict[str, tuple[float, str]]:
    """The value and the source of each constant whose blocks are all there."""

    def gates(block: str, part: str = "") -> float:
        return total(blocks[block], "um2", part=part) / float(blocks[block]["nand2_um2"])

    def pj(block: str, part: str = "", roles: tuple[str, ...] = ("logic",)) -> float:
        """At the nominal supply. The model counts flip-flops with the clock."""
        return total(blocks[block], "pj", roles, part) * (nominal_v / float(blocks[block]["volts"])) ** 2

    def size(block: str, parameter: str) -> int:
        return int(blocks[block]["parameters"][parameter])

    def tile_lanes() -> int:
        return size("tile", "Outputs") * BLOCK_SIZE

    def in_all(key: str, *roles: str) -> float:
        return sum(total(block, key, roles) for block in blocks.values())

    def flip_flop_fj() -> float:
        return 1e3 * pj("tile", "", ("flip_flop", "clock")) / total(blocks["tile"], "cells", ("flip_flop",))

    def vector_lane_gates() -> float:
        norm = gates("norm", "rest") + gates("norm", "u_root") / 2  # A head has at least two lanes.
        by_width = sum(gates(block) / size(block, "Width") for block in ("rope", "swiglu", "add", "reader", "reader"))
        return norm + by_width + (gates("requantizer") + gates("writer")) / BLOCK_SIZE

    def vector_pj() -> float:
        by_width = (pj(block) / size(block, "Width") for block in ("rope", "swiglu", "add"))
        return fmean([pj("norm", "rest") / 2, pj("drain", "u_scale"), pj("requantizer") / BLOCK_SIZE, *by_width])

    formulas: dict[str, tuple[Callable[[], float], str]] = {
        "product_bank_gates": (lambda: gates("tile", "u_products"), "The tile's product banks, for 8 levels"),
        "lane_gates": (
            lambda: (gates("tile", "u_lanes") + gates("tile", "u_accumulators")) / tile_lanes(),
            "The tile's select_add_lanes and tile_accumulators",
        ),
        "drain_lane_gates": (lambda: gates("drain", "u_scale"), "The row_scale of tile_drain"),
        "multiplier_gates": (
            lambda: gates("kv_bank", "u_multipliers") / size("kv_bank", "HeadDim"),
            "kv_multipliers, with their operand, product and sum registers",
        ),
        "kv_head_gates": (lambda: gates("kv_bank", "rest"), "kv_bank, less kv_multipliers"),
        "attention_lane_gates": (
            lambda: sum(gates(block) / size(block, "HeadDim") for block in ("quantizer", "divider")),
            "attention_quantizer and attention_divider",
        ),
        "vector_lane_gates": (vector_lane_gates, "The vector unit's operations, two readers and writer"),
        "sorter_entry_gates": (lambda: gates("sorter") / size("sorter", "Depth"), "insertion_sorter"),
        "sequencer_gates": (lambda: gates("sequencer"), "sequencer"),
        "slot_gates": (lambda: gates("front_end") / size("front_end", "Slots"), "front_end, over its slots"),
        "flip_flops_per_gate": (
            lambda: in_all("cells", "flip_flop") / sum(map(gates, blocks)),
            "All the routed blocks together",
        ),
        "clock_tree_share": (
            lambda: in_all("um2", "clock") / in_all("um2", "logic", "flip_flop"),
            "All the routed blocks together",
        ),
        "loop_ps": (lambda: blocks["sorter"]["period_ps"] - blocks["sorter"]["setup_slack_ps"], "insertion_sorter"),
        "lane_pj": (lambda: pj("tile", "u_lanes") / tile_lanes(), "The tile's select_add_lanes, on random codes"),
        "vector_pj": (vector_pj, "The mean of a norm's pass, RoPE, SwiGLU, an add, a requantisation and a row's scale"),
        "multiply_pj": (lambda: pj("tile", "u_products") / (BLOCK_SIZE << DESIGN["CodeBits"]), "A product of the tile"),
        "flip_flop_fj": (flip_flop_fj, "The tile's flip-flops and clock tree"),
    }
    constants = {}
    for name, (formula, source) in formulas.items():
        try:
            constants[name] = (float(f"{formula():.4g}"), source)
        except KeyError:
            continue
    return constants


def with_value(text: str, name: str, value: float, grade: str, source: str) -> str:
    """The range keeps its ratios to the value."""
    entry = constant(text, name)
    if entry is None:
        return text
    low, high = (float(f"{float(entry[end]) * value / float(entry['value']):.3g}") for end in ("low", "high"))
    fields = f"  value: {value:g}\n{entry['unit']}  range: [{low:g}, {high:g}]\n  grade: {grade}\n  source: {source}\n"
    return text.replace(entry[0], f"{name}:\n{fields}")


def write_technology(constants: dict[str, tuple[float, str]]) -> None:
    """Another node's own value of a constant keeps its ratio to N7's."""
    n7 = (TECHNOLOGY / "n7.yaml").read_text()
    for file in TECHNOLOGY.glob("*.yaml"):
        text = file.read_text()
        for name, (value, source) in constants.items():
            if file.stem == "n7":
                text = with_value(text, name, value, "R", source)
            elif entry := constant(text, name):
                scaled = float(f"{float(entry['value']) * value / value_in(n7, name):.4g}")
                text = with_value(text, name, scaled, entry["grade"], entry[0].split("source: ")[1].strip())
        file.write_text(text)


def stale_blocks(blocks: dict[str, Result]) -> list[str]:
    """Those that were routed from other logic than the RTL now has."""
    listed = listed_blocks("asap7", DESIGN, PERIOD_PS)

    def is_current(name: str) -> bool:
        block = listed.get(name)
        if block is None or block.period_ps != blocks[name]["period_ps"]:
            return False
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            logic = netlist.write_reference(block.elaboration(paths_for(block.module, folder), folder), folder)
        return bool(logic == blocks[name]["logic"])

    return [name for name in blocks if not is_current(name)]


def record(blocks: dict[str, Result], folder: Path) -> None:
    found = {file.parent.name: json.loads(file.read_text()) for file in sorted(folder.glob("*/result.json"))}
    if not found:
        raise CannotRun(f"{folder} has no routed block\n  try: the --output folder of tools/route")
    for name in stale_blocks(found):
        raise CannotRun(
            f"{name} is not as blocks.toml and the RTL have it\n  try: routing it again, from an export of hc1"
        )
    for name, result in found.items():
        if faults(result):
            raise CannotRun(f"{name} is not signed off: {'; '.join(faults(result))}")
    blocks.update(found)
    RECORD.write_text(
        "{\n" + ",\n".join(f'  "{name}": {json.dumps(blocks[name])}' for name in sorted(blocks)) + "\n}\n"
    )


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="?", type=Path, metavar="FOLDER", help="from tools/route, to record")
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--write", action="store_true", help="put the routed values in the technology files")
    action.add_argument("--check", action="store_true", help="fail if a block, or a constant of grade R, is stale")
    arguments = parser.parse_args()

    blocks: dict[str, Result] = json.loads(RECORD.read_text())
    if arguments.results:
        record(blocks, arguments.results)
    n7 = (TECHNOLOGY / "n7.yaml").read_text()
    constants = routed_constants(blocks, value_in(n7, "nominal_v"))
    if arguments.check:
        stale = [f"the block {name} has changed since it was routed" for name in stale_blocks(blocks)]
        for name in re.findall(r"^(\w+):\n(?:  .*\n)*?  grade: R\n", n7, re.MULTILINE):
            if name not in constants or constants[name][0] != value_in(n7, name):
                stale.append(f"technology.{name} is not what the routed blocks give")
        print("\n".join(stale) or f"{len(blocks)} routed blocks are up to date")
        return not stale

    print("| Constant | Modelled | Routed | Ratio |\n|---|---|---|---|")
    for name, (value, _) in constants.items():
        print(f"| `{name}` | {value_in(n7, name):,g} | {value:,g} | {value / value_in(n7, name):.2f} |")
    if arguments.write:
        write_technology({name: routed for name, routed in constants.items() if name not in FROM_SILICON})
    return True


if __name__ == "__main__":
    try:
        sys.exit(0 if main() else 1)
    except (CannotRun, OSError, ValueError, KeyError) as failure:
        print(f"error: {failure}", file=sys.stderr)
        sys.exit(2)
