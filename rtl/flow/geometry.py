"""Streams a block on SKY130 out as GDS, with every cell's and macro's layers, and checks it with Magic and netgen."""

import re
from pathlib import Path

from programs import CHECK_RULES, checked, magic, run, violations_in


def check(top: str, lefs: list[Path], layouts: list[Path], pdk_files: Path, folder: Path) -> str:
    """Writes routed.gds from routed.def, and returns the figures `drc_violations` and `lvs_differences`."""
    stream = [
        "scalegrid 1 2; gds readonly true; gds rescale false",
        *(f"gds read {file}" for file in layouts),
        *(f"lef read {file}" for file in lefs),
        # Cells are written as they are. Deriving layers anew where they meet takes over ten minutes for a tile.
        "cif *hier write disable; cif *array write disable",
        f"load {top}; def read routed.def; select top cell; expand; gds write routed.gds",
    ]
    (folder / "routed.gds").unlink(missing_ok=True)
    checked("magic", magic("stream", stream, pdk_files, folder))
    rules = [
        f"scalegrid 1 2; gds read routed.gds; load {top}; select top cell; expand",
        CHECK_RULES,
        "extract no all; extract do local; extract all; ext2spice lvs; ext2spice -o layout.spice",
    ]
    log = checked("magic", magic("drc", rules, pdk_files, folder))
    violations = sum(int(line.split()[0]) for line in violations_in(log))
    return f"figure drc_violations {violations}\nfigure lvs_differences {int(not matches(top, folder))}\n"


def matches(top: str, folder: Path) -> bool:
    """Whether the drawn wires join the cells' and macros' pins as the netlist does. Their insides are not compared."""
    devices = re.compile(r"^X.* sky130_fd_pr__.*\n", re.MULTILINE)
    layout = devices.sub("", (folder / "layout.spice").read_text().replace("\n+", ""))
    (folder / "pins.spice").write_text(layout)
    drawn, declared = pins_of_cells(layout), pins_of_cells((folder / "cells.cdl").read_text())

    def in_drawn_order(call: re.Match[str]) -> str:
        """netgen pairs the pins of empty cells by their places. Magic leaves out taps, which have no devices."""
        name, *nets, cell = call[0].split()
        by_pin = dict(zip(declared[cell], nets, strict=True))
        return " ".join([name, *(by_pin[pin] for pin in drawn[cell]), cell]) if cell in drawn else ""

    calls = re.sub(r"(?m)^X.*", in_drawn_order, (folder / "routed.cdl").read_text().replace("\n+", ""))
    (folder / "netlist.spice").write_text(layout[: layout.index(f".subckt {top} ")] + calls)
    script = [f'lvs "pins.spice {top}" "netlist.spice {top}" nosetup lvs.rpt -blackbox']
    log = run("netgen-lvs", ["-batch", "source"], script, folder, "lvs")
    return "Circuits match uniquely" in log and not re.search("(?i)do not match|failed pin matching", log)


def pins_of_cells(spice: str) -> dict[str, list[str]]:
    return {cell: pins.split() for cell, pins in re.findall(r"(?im)^\.subckt (\S+) (.*)", spice)}
