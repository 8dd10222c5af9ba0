"""Takes one block through synthesis, placement, routing, simulation and sign-off, in a folder of its own."""

import hashlib
import re
import shutil
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import activity
import geometry
import netlist
from processes import Kit, unpack
from programs import CHECK_RULES, run

HERE = Path(__file__).resolve().parent
STEPS = ["map", "place", "route", "timing", "geometry", "simulate", "power"]
Result = dict[str, Any]  # docs/route.md lists the keys.


@dataclass
class Block:
    """An entry of blocks.toml, which explains the fields."""

    name: str
    module: str
    parameters: dict[str, int | str] = field(default_factory=dict)
    goal: str = "speed"
    parts: list[str] = field(default_factory=list)
    booth: list[str] = field(default_factory=list)
    drive: dict[str, activity.Drive] = field(default_factory=dict)
    dead_bits: dict[str, list[int]] = field(default_factory=dict)
    period_ps: float = 0
    setup_margin: float = 2.5
    slew_margin: int = 0

    def elaboration(self, sources: list[Path], folder: Path) -> list[str]:
        commands = netlist.elaboration(self.module, self.parameters, sources, folder, self.parts)
        for port, (first, last) in self.dead_bits.items():
            bits = " ".join(f"{self.module}/{port}[{bit}]" for bit in range(first, last + 1))
            commands += [f"splitnets -ports {self.module}/{port}", f"delete -port {bits}"]
        return commands


def tcl_list(items: Any) -> str:
    return "[list " + " ".join(f"{{{item}}}" for item in items) + "]"


class BlockFlow:
    """A step is skipped if the folder holds its results for the same inputs, so a stopped run resumes."""

    def __init__(self, block: Block, sources: list[Path], kit: Kit, folder: Path) -> None:
        self.block, self.kit, self.folder = block, kit, folder
        self.macros: list[Path] = []  # Folders from the ROM compiler, each with a Liberty file.
        folder.mkdir(parents=True, exist_ok=True)
        self.elaboration = block.elaboration(sources, folder)
        self.logic = netlist.write_reference(self.elaboration, folder)
        self.inputs = hashlib.sha256((self.logic + "".join(kit.cells.values())).encode())
        self.figures: dict[str, float] = {}

    def used(self, modules: list[str]) -> list[str]:
        """Those that the block holds."""
        return [module for module in modules if f" {module} " in (self.folder / "reference.v").read_text()]

    def step(self, name: str, inputs: list[object], action: Callable[[], str]) -> None:
        """A step's inputs include those of the steps before it."""
        self.inputs.update(repr(inputs).encode())
        done, stamp = self.folder / f"{name}.done", self.inputs.hexdigest()
        if not (done.exists() and done.read_text().startswith(stamp)):
            for later in STEPS[STEPS.index(name) :]:
                (self.folder / f"{later}.done").unlink(missing_ok=True)
            done.write_text("\n".join([stamp, *re.findall(r"^figure .*", action(), re.MULTILINE)]))
        self.figures |= {key: float(value) for key, value in re.findall(r"figure (\w+) (\S+)", done.read_text())}

    def openroad(self, name: str, threads: int = 1) -> None:
        block, kit, process = self.block, self.kit, self.kit.process
        libraries = [*kit.libraries, *(file for macro in self.macros for file in macro.glob("*.lib"))]
        variables = {
            "top": block.module,
            "period": block.period_ps,
            "setup_margin": block.setup_margin,
            "slew_margin": block.slew_margin,
            "lefs": tcl_list(self.lefs()),
            "libraries": tcl_list(libraries),
            "extraction_rules": f"{{{kit.extraction_rules or ''}}}",
            "unused_cells": tcl_list(netlist.unused_cells(kit)),
            "buffer": process.buffer[0],
            "tie_pins": tcl_list(map("/".join, (process.tie_high, process.tie_low))),
            "input_delay": process.input_delay_ps,
            "output_delay": process.output_delay_ps,
            "output_load": process.output_load_ff,
        }
        script = [f"set {key} {value}" for key, value in variables.items()]
        script += [(HERE / "openroad" / f"{file}.tcl").read_text() for file in ("common", process.name, name)]
        files = [*self.lefs(), *libraries[len(kit.libraries) :], *filter(None, [kit.extraction_rules])]
        inputs: list[object] = [script, *(file.read_text() for file in files)]
        options = ["-no_init", "-exit", "-threads", str(threads)]
        self.step(name, inputs, lambda: run("openroad", options, script, self.folder, name))

    def place(self, threads: int) -> None:
        block = self.block
        commands = netlist.mapping(block.module, block.goal, block.booth, self.kit, self.folder)
        self.step(
            "map",
            [commands, (self.folder / "abc.script").read_text()],
            lambda: netlist.write_mapped([*self.elaboration, *commands], self.folder),
        )
        self.openroad("place", threads)

    def finish(self, threads: int) -> Result:
        block = self.block
        self.openroad("route", threads)
        self.openroad("timing", threads)
        if self.kit.process.cell_layouts:
            self.check_geometry(self.kit.process.cell_layouts)
        models = [macro / "rom.v" for macro in self.macros]
        self.step(
            "simulate",
            [block.drive, Path(activity.__file__).read_text(), *(model.read_text() for model in models)],
            lambda: activity.simulate(block.module, block.drive, block.period_ps, models, self.kit, self.folder),
        )
        self.openroad("power")
        return {
            "module": block.module,
            "parameters": block.parameters,
            "logic": self.logic,
            "period_ps": block.period_ps,
            "volts": self.kit.process.volts,
            "nand2_um2": self.kit.nand2_um2(),
            **{key: round(value, 1) for key, value in self.figures.items()},
            "parts": self.parts(),
        }

    def check_geometry(self, cell_layouts: str) -> None:
        kit, top = self.kit, self.block.module
        layouts = [unpack(cell_layouts, kit.pdk_files, self.folder), *(macro / "rom.gds" for macro in self.macros)]
        inputs: list[object] = [
            Path(geometry.__file__).read_text(),
            CHECK_RULES,
            *(file.read_bytes() for file in layouts),
        ]
        self.step("geometry", inputs, lambda: geometry.check(top, self.lefs(), layouts, kit.pdk_files, self.folder))

    def lefs(self) -> list[Path]:
        """OpenROAD names a library after its file, and only warns as it drops a second one of that name."""
        copies = (shutil.copy(macro / "rom.lef", self.folder / f"{macro.name}.lef") for macro in self.macros)
        return [*self.kit.lefs, *map(Path, copies)]

    def parts(self) -> dict[str, dict[str, dict[str, float]]]:
        """For each part and role, its cells, their area, and their energy in a cycle."""
        totals: dict[tuple[str, str], list[float]] = defaultdict(lambda: [0, 0, 0])
        for line in (self.folder / "cells.txt").read_text().splitlines():
            part, role, count, area, watts = line.split()
            for index, amount in enumerate((int(count), float(area), float(watts) * self.block.period_ps)):
                totals[part, role][index] += amount
        parts: dict[str, dict[str, dict[str, float]]] = defaultdict(dict)
        for (part, role), (cells, um2, pj) in sorted(totals.items()):
            parts[part][role] = {"cells": cells, "um2": round(um2, 2), "pj": round(pj, 4)}
        return parts


def faults(result: Result) -> list[str]:
    """Why a block is not signed off."""
    counts = {
        "violations": "design-rule violations",
        "antenna_violations": "antenna violations",
        "drc_violations": "violations in Magic",
        "lvs_differences": "failed comparison of layout and netlist",
        "overloaded_pins": "pins past their slew or capacitance",
        "wrong_bits": "output bits that differ from the RTL's",
        "unknown_outputs": "outputs that were never known in simulation",
        "unannotated_pins": "pins without simulated activity",
    }
    found = [f"{result[key]:.0f} {what}" for key, what in counts.items() if result.get(key)]
    found += [f"{kind} slack of {slack} ps" for kind in ("setup", "hold") if (slack := result[f"{kind}_slack_ps"]) < 0]
    found += ["unrouted nets"] * bool(result["unrouted"])
    return found + ["unclocked registers or loops"] * bool(result["unconstrained"])


def total(result: Result, key: str, roles: tuple[str, ...] = ("logic", "flip_flop"), part: str = "") -> float:
    """Of `cells`, `um2` or `pj`, over some roles, and over one part or all."""
    parts = [result["parts"][part]] if part else result["parts"].values()
    return float(sum(held[role][key] for held in parts for role in roles if role in held))
