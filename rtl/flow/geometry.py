"""Streams a block on SKY130 out as GDS, with every cell's and macro's layers, and checks it with Magic and netgen."""

import importlib
import re
import sys
from pathlib import Path

from programs import Failure, execute, run
from sources import ROOT

sys.path.append(str(ROOT / "compiler/rom/check"))
magic_rules = importlib.import_module("pdk").magic_rules

MAGIC = ["-dnull", "-noconsole", "-norcfile", "-T", "sky130A.tech"]


def check(top: str, lefs: list[Path], layouts: list[Path], pdk_files: Path, folder: Path) -> str:
    """Writes routed.gds from routed.def, and returns the figures `drc_violations` and `lvs_differences`."""
    (folder / "sky130A.tech").write_text(magic_rules(pdk_files))
    stream = [
        "scalegrid 1 2; drc off; gds readonly true; gds rescale false",
        *(f"gds read {file}" for file in layouts),
        *(f"lef read {file}" for file in lefs),
        f"load {top}; def read routed.def; select top cell; expand",
        "gds write routed.gds; quit -noprompt",
    ]
    (folder / "stream.tcl").write_text("\n".join(stream) + "\n")
    execute("magic", [*MAGIC, "stream.tcl"], folder / "stream.log")

    rules = [
        f"scalegrid 1 2; drc off; gds read routed.gds; load {top}; select top cell; expand",
        "drc style drc(full); drc euclidean on; drc on; drc check; drc catchup",
        'foreach {rule places} [drc listall why] { puts "VIOLATION [llength $places] of $rule: [lindex $places 0]" }',
        "drc off; extract no all; extract do local; extract all; ext2spice lvs; ext2spice -o layout.spice",
        'puts "FINISHED [tech name]"; quit -noprompt',
    ]
    (folder / "drc.tcl").write_text("\n".join(rules) + "\n")
    log = execute("magic", [*MAGIC, "drc.tcl"], folder / "drc.log")
    if "FINISHED sky130A" not in log:
        raise Failure(f"magic did not finish; see {folder / 'drc.log'}")
    violations = sum(map(int, re.findall(r"^VIOLATION (\d+)", log, re.MULTILINE)))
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
