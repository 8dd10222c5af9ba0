#!/usr/bin/env python3
"""Synthesises the RTL with Yosys, times it with OpenSTA, and prints each module's area and critical path.

A latch is an error. With no MODULE, the script looks for latches in the whole chip, synthesises every module in
rtl/flow/modules.toml, and works out the gate counts that no routed block gives. With --curves, it pipelines a few
modules more deeply instead, and works out what a faster rated clock costs.
$YOSYS and $STA name other copies of the programs. Yosys needs read_slang, as 0.69 has.
"""

import argparse
import json
import re
import sys
import tempfile
import tomllib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from netlist import GOALS, elaboration, use_plain_names, write_abc_script
from programs import CannotRun, run, unzipped
from retime import Point, deepen, fit_curves
from sources import FILES, UNITS, parameter, paths_for, roots

PERIOD_PS = 1000
DEPTHS = (1, 2, 3, 4)  # Ranks of registers for each of the RTL's.


@dataclass
class Library:
    files: list[Path]
    flip_flops: Path
    nand2_um2: float
    inverter: str  # The first of the smallest.


@dataclass
class Netlist:
    area_um2: float
    flip_flops: int
    path_ps: float
    path_end: str
    goal: str


def read_library(files: list[Path], folder: Path) -> Library:
    """Unpacks the files into the folder."""
    texts = {folder / f"cells{index}.lib": unzipped(file).decode(errors="replace") for index, file in enumerate(files)}
    for copy, text in texts.items():
        copy.write_text(text)
    cell = re.compile(r"\bcell\s*\(\"?(\w+).*?\barea\s*:\s*([\d.]+)", re.DOTALL)
    cells = sorted((float(area), name) for text in texts.values() for name, area in cell.findall(text))
    nand2_areas = [area for area, name in cells if re.search("(NAND2|ND2)(?![0-9B])", name, re.IGNORECASE)]
    inverters = [name for _, name in cells if re.search("(^|_)INV", name, re.IGNORECASE)]
    sequential = [copy for copy, text in texts.items() if re.search(r"\bff\s*\(", text)]
    if not (nand2_areas and inverters and sequential):
        raise CannotRun("the Liberty files must hold a NAND2 gate, an inverter and a flip-flop")
    return Library(list(texts), sequential[0], nand2_areas[0], inverters[0])


def gate_level(module: str, parameters: dict[str, int], goal: str, folder: Path) -> list[str]:
    """Yosys commands that turn a module into generic gates."""
    return [
        *elaboration(module, parameters, paths_for(module, folder), folder),
        f"synth -top {module} -noabc {GOALS[goal][0]}",
        "rename -wire t:$_*DFF*",  # For the timing report.
    ]


def synthesize(module: str, parameters: dict[str, int], goal: str, library: Library, folder: Path) -> Netlist:
    return map_and_time(module, gate_level(module, parameters, goal, folder), goal, library, folder)


def map_and_time(module: str, commands: list[str], goal: str, library: Library, folder: Path) -> Netlist:
    """Of the generic gates that the Yosys commands leave."""
    mapping = GOALS[goal][1]
    cells = " ".join(f"-liberty {file}" for file in library.files)
    write_abc_script(mapping, library.inverter, 1, folder)
    log = run(
        "yosys",
        ["-s"],
        [
            *commands,
            "select -count t:$_*DFF*",
            f"dfflibmap -liberty {library.flip_flops}",
            f"abc {cells} -script abc.script",
            "splitnets",
            "opt_clean -purge",
            f"stat {cells}",
            "write_verilog -noattr -noexpr -simple-lhs netlist.v",
        ],
        folder,
    )
    area_um2 = float(re.findall(r"Chip area for .*: ([\d.]+)", log)[-1])
    flip_flops = int(re.findall(r"^(\d+) objects", log, re.MULTILINE)[-1])
    use_plain_names(folder / "netlist.v", unsigned=True)

    report = run(
        "sta",
        ["-no_splash", "-exit"],
        [
            *(f"read_liberty {file}" for file in library.files),
            "read_verilog netlist.v",
            f"link_design {module}",
            "set_cmd_units -time ps",
            f"create_clock -name clock -period {PERIOD_PS} [get_ports -quiet clk_i]",
            "set_input_delay 0 -clock clock [delete_from_list [all_inputs] [get_ports -quiet {clk_i rst_ni}]]",
            "set_output_delay 0 -clock clock [all_outputs]",
            "report_checks",
        ],
        folder,
    )
    paths = re.findall(r"Endpoint: ([^\s$]+).*?(-?[\d.]+)\s+slack", report, re.DOTALL)
    if not paths:
        raise CannotRun(f"OpenSTA found no path in {module}")
    slack, end = min((float(slack), end) for end, slack in paths)
    return Netlist(area_um2, flip_flops, PERIOD_PS - slack, re.sub(r"_+S?DFF\w*$", "", end), goal)


def deepened(module: str, parameters: dict[str, int], library: Library, folder: Path) -> list[Point]:
    """The module at each of DEPTHS, mapped for area."""
    simplify = ["dffunmap", "abc -script +strash;dch;map", "opt_clean -purge", "write_json gates.json"]
    run("yosys", ["-s"], [*gate_level(module, parameters, "area", folder), *simplify], folder)
    original = json.loads((folder / "gates.json").read_text())["modules"][module]
    points = []
    for depth in DEPTHS:
        (folder / "deep.json").write_text(json.dumps({"modules": {module: deepen(original, depth)}}))
        netlist = map_and_time(module, ["read_json deep.json"], "area", library, folder)
        points.append(Point(depth, netlist.path_ps, netlist.area_um2 / library.nand2_um2, netlist.flip_flops))
    return points


def loop_ps(module: str, parameters: dict[str, int], register: str, library: Library, folder: Path) -> float:
    """The least period of a register that feeds itself. The rest is cut away, so that ABC favours the loop."""
    others = f"t:$_*DFF* c:{register}* %d"
    isolate = [
        f"rename -hide {others}",  # Their names, which their ports would take, are too odd for OpenSTA.
        f"rename -enumerate {others}",
        f"expose -evert {others}",
        "delete -output o:*",
        f"expose w:{register}",
        "opt_clean",
    ]
    return min(
        map_and_time(module, [*gate_level(module, parameters, goal, folder), *isolate], goal, library, folder).path_ps
        for goal in ("area", "top speed")
    )


def print_curves(listed: dict[str, Any], library: Library, folder: Path) -> None:
    print("| Module | Depth | Critical path, ps | NAND2 gates | Flip-flops |")
    print("|---" * 5 + "|")
    curves = []
    for entry in listed["pipelines"]:
        curves.append(deepened(entry["module"], entry.get("parameters", {}), library, folder))
        for point in curves[-1]:
            figures = f"{point.depth} | {point.path_ps:,.0f} | {point.gates:,.0f} | {point.flip_flops:,}"
            print(f"| `{entry['module']}` | {figures} |", flush=True)
    for name, fit in fit_curves(curves).items():
        print(f"{name}: {fit.value:.3g}, with a residual of {fit.residual:.0%}")
    loops = {
        entry["module"]: loop_ps(entry["module"], entry["parameters"], entry["register"], library, folder)
        for entry in listed["loops"]
    }
    print("Loops:", ", ".join(f"{name} at {ps:.0f} ps" for name, ps in loops.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("module", nargs="?", metavar="MODULE")
    parser.add_argument("parameters", nargs="*", type=parameter, metavar="NAME=VALUE")
    parser.add_argument("--liberty", nargs="+", type=Path, required=True, metavar="FILE", help="may be gzipped")
    parser.add_argument("--speed", action="store_true", help="map MODULE for speed alone, which takes less time")
    parser.add_argument("--curves", action="store_true", help="measure what deeper pipelines gain and cost")
    arguments = parser.parse_args()
    if arguments.curves and arguments.module is not None:
        parser.error("--curves takes no MODULE")
    if arguments.speed and arguments.module is None:
        parser.error("--speed needs a MODULE")
    listed = tomllib.loads(Path(__file__).resolve().with_name("modules.toml").read_text())
    entries = [{"module": arguments.module, "parameters": dict(arguments.parameters)}]
    if arguments.module is None:
        entries = listed["modules"]
    elif arguments.module not in FILES:
        raise CannotRun(f"rtl/ has no module {arguments.module}")

    figures: dict[str, float] = defaultdict(float)
    with tempfile.TemporaryDirectory() as scratch:
        library = read_library(arguments.liberty, Path(scratch))
        if arguments.curves:
            print_curves(listed, library, Path(scratch))
            return
        for root in [*roots(), *UNITS] if arguments.module is None else []:
            run("yosys", ["-s"], elaboration(root, {}, paths_for(root, Path(scratch)), Path(scratch)), Path(scratch))
            print(f"{root} has no latch", file=sys.stderr)
        print("| Module | Parameters | Mapped for | Area, µm² | NAND2 gates | Critical path, ps | Ends at |")
        print("|---" * 7 + "|")
        for entry in entries:
            parameters = entry.get("parameters", {})
            netlist = synthesize(
                entry["module"], parameters, "top speed" if arguments.speed else "area", library, Path(scratch)
            )
            for figure, divisor in entry.get("figures", {}).items():
                figures[figure] += netlist.area_um2 / library.nand2_um2 / divisor
            if netlist.path_ps > PERIOD_PS and netlist.goal == "area":
                netlist = synthesize(entry["module"], parameters, "top speed", library, Path(scratch))
            gates = netlist.area_um2 / library.nand2_um2
            settings = " ".join(f"{name}={value}" for name, value in parameters.items())
            sizes = f"{netlist.goal} | {netlist.area_um2:,.0f} | {gates:,.0f} | {netlist.path_ps:,.0f}"
            print(f"| `{entry['module']}` | {settings} | {sizes} | `{netlist.path_end}` |", flush=True)
    for figure, gates in figures.items():
        print(f"{figure}: {gates:.0f}")


if __name__ == "__main__":
    try:
        main()
    except (CannotRun, OSError) as failure:
        sys.exit(f"error: {failure}")
