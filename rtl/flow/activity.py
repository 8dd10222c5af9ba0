"""Simulates a routed netlist beside its RTL in Icarus Verilog, to check it and to record how its nets switch.

Each cell has the mean of its delays after routing, so glitches count.
"""

import random
import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from statistics import fmean

from processes import Kit
from programs import CannotRun, execute

RESET_CYCLES, WARM_UP_CYCLES, CYCLES = 4, 32, 128
WIDE_BITS, WIDE_ONE = 36, 1 << 16
# A mean delay can be longer than the true one, so all are scaled down to settle within a cycle. Glitches stay the same.
DELAY_SCALE = 0.5

Drive = int | str | dict[str, int | str]  # See `value`.


@dataclass
class Port:
    name: str
    is_input: bool
    bits: int


def ports_of(verilog: str, module: str) -> list[Port]:
    body = re.split(rf"\bmodule {module} ?\(", verilog)[1].split("endmodule")[0]
    body = re.sub(r"(?s)\bfunction\b.*?\bendfunction\b", "", body)  # A function has inputs too.
    declared = re.findall(r"^\s*(input|output) (?:signed )?(?:\[(\d+):(\d+)\] )?(\w+) ?;", body, re.MULTILINE)
    return [
        Port(name, way == "input", abs(int(left or 0) - int(right or 0)) + 1) for way, left, right, name in declared
    ]


def value(drive: Drive, bits: int, cycle: int, seed: str) -> int:
    """What an input holds in a cycle.

    `drive` is a constant, a table of the cycles at which new drives begin, or one of:

    - "random": new bits in every cycle;
    - "wide": new wide values in every cycle, normal with a deviation of 1.0;
    - "low N": new bits in every cycle, of which all but the lowest N are 0;
    - "held N": new bits every N cycles;
    - "count N": 0, 1, 2 and 3 in turn, for N cycles each;
    - "pulse N": 1 in every Nth cycle.
    """
    if isinstance(drive, dict):
        drive = drive[str(max(start for start in map(int, drive) if start <= cycle))]
    match str(drive).split():
        case ["random"]:
            return random.Random(f"{seed} {cycle}").getrandbits(bits)
        case ["wide"]:
            draw = random.Random(f"{seed} {cycle}")
            lanes = range(0, bits, WIDE_BITS)
            return sum((round(draw.gauss(0, WIDE_ONE)) % (1 << WIDE_BITS)) << first for first in lanes)
        case ["low", count]:
            return value("random", int(count), cycle, seed)
        case ["held", cycles]:
            return value("random", bits, cycle // int(cycles), seed)
        case ["count", cycles]:
            return cycle // int(cycles) % 4
        case ["pulse", cycles]:
            return int(cycle % int(cycles) == RESET_CYCLES % int(cycles))
    return int(drive)


def cell_model(name: str, liberty: str) -> str:
    """A Verilog module with the function of a Liberty cell, and a parameter for its delay."""

    def attribute(key: str, text: str) -> str | None:
        found = re.search(rf'\b{key}\s*:\s*"?([^";]+)"?\s*;', text)
        return found[1].replace("*", "&").replace("+", "|") if found else None

    _, *pieces = re.split(r'\bpin\s*\("?(\w+)"?\)', liberty)
    ports, body = [], []
    for pin, text in zip(pieces[::2], pieces[1::2], strict=True):
        ports.append(f"{attribute('direction', text)} {pin}")
        if function := attribute("function", text):
            body.append(f"assign #Delay {pin} = {function};")
    if flip_flop := re.search(r'\bff\s*\("?(\w+)"?, ?"?(\w+)"?\)\s*{([^}]*)}', liberty):
        state, inverse, text = flip_flop.groups()
        clear, preset = attribute("clear", text) or "1'b0", attribute("preset", text) or "1'b0"
        body[:0] = [
            f"reg {state} = 0; wire {inverse} = !{state};",
            f"always @(posedge {attribute('clocked_on', text)}, posedge ({clear}), posedge ({preset}))",
            f"{state} <= ({clear}) ? 1'b0 : ({preset}) ? 1'b1 : {attribute('next_state', text)};",
        ]
    return "\n".join([f"module {name} #(parameter real Delay = 0) ({', '.join(ports)});", *body, "endmodule\n"])


def delays_ps(sdf: str) -> dict[str, float]:
    """Of each instance, by its name without escapes."""
    unit_ps = 1000 if "(TIMESCALE 1ns)" in sdf else 1
    delays: dict[str, list[float]] = defaultdict(list)
    for cell in sdf.split("(INSTANCE ")[1:]:
        name = cell[: cell.index(")")].replace("\\", "")
        for path in re.findall(r"\(IOPATH .*", cell):
            delays[name] += map(float, re.findall(r":(-?[\d.]+)\)", path))
    return {name: max(fmean(times), 0) * unit_ps for name, times in delays.items()}


def timed_netlist(module: str, kit: Kit, folder: Path) -> str:
    """The routed netlist with its cells' models. The clock tree has no delay, so that no hold time is missed."""
    delays = delays_ps((folder / "routed.sdf").read_text())
    used = set()

    def with_delay(instance: re.Match[str]) -> str:
        cell, name = instance[1], instance[2]
        if cell not in kit.cells:
            return instance[0]
        used.add(cell)
        delay = 0 if name.startswith(("clk", "delaybuf")) else delays.get(name.lstrip("\\"), 0) * DELAY_SCALE
        return f" {cell} #({delay:.1f}) {name} ("

    netlist = re.sub(r"^ (\w+) (\S+) +\(", with_delay, (folder / "routed.v").read_text(), flags=re.MULTILINE)
    netlist = netlist.replace(f"module {module} (", "module routed_block (")
    return "".join(["`timescale 1ps/100fs\n", *(cell_model(cell, kit.cells[cell]) for cell in sorted(used)), netlist])


def bench(module: str, inputs: list[Port], outputs: list[Port], period_ps: float) -> str:
    def slices(bus: str, ports: list[Port]) -> dict[str, str]:
        lows = accumulate((port.bits for port in ports), initial=0)
        return {port.name: f"{bus}[{low} +: {port.bits}]" for port, low in zip(ports, lows, strict=False)}

    def joined(bus: str, ports: list[Port]) -> str:
        return ", ".join(f".{name}({bits})" for name, bits in slices(bus, ports).items())

    unknown = "".join(f" + !{bits}" for bits in slices("known", outputs).values())
    input_bits, output_bits = (sum(port.bits for port in ports) for ports in (inputs, outputs))
    return f"""`timescale 1ps/100fs
module bench;
  reg clock = 0;
  reg [{input_bits - 1}:0] in, stimulus[0:{WARM_UP_CYCLES + CYCLES - 1}];
  wire [{output_bits - 1}:0] expected, found;
  reg [{output_bits - 1}:0] known = 0;
  integer cycle, i, compared = 0, wrong = 0;
  {module} rtl (.clk_i(clock), {joined("in", inputs)}, {joined("expected", outputs)});
  routed_block routed (.clk_i(clock), {joined("in", inputs)}, {joined("found", outputs)});
  initial begin
    $readmemh("stimulus.hex", stimulus);
    $dumpfile("dump.vcd");
    for (cycle = 0; cycle < {WARM_UP_CYCLES + CYCLES}; cycle = cycle + 1) begin
      if (cycle == {WARM_UP_CYCLES}) $dumpvars(2, routed);
      #{0.03 * period_ps} in = stimulus[cycle];
      #{0.47 * period_ps} clock = 0;
      #{0.5 * period_ps};
      // A bit that the RTL leaves unknown may have any value.
      for (i = 0; i < {output_bits} && cycle >= {WARM_UP_CYCLES}; i = i + 1) begin
        known[i] = known[i] || expected[i] !== 1'bx;
        compared = compared + (expected[i] !== 1'bx);
        wrong = wrong + (expected[i] !== 1'bx && expected[i] !== found[i]);
      end
      clock = 1;
    end
    $display("figure compared_bits %0d\\nfigure wrong_bits %0d", compared, wrong);
    $display("figure unknown_outputs %0d", 32'd0{unknown});
    $finish;
  end
endmodule
"""


def simulate(
    module: str, drives: dict[str, Drive], period_ps: float, models: list[Path], kit: Kit, folder: Path
) -> str:
    """Writes activity.vcd, and returns the simulator's output. An input that `drives` does not name is random."""
    ports = [port for port in ports_of((folder / "reference.v").read_text(), module) if port.name != "clk_i"]
    inputs = [port for port in ports if port.is_input]
    if unknown := drives.keys() - {port.name for port in inputs}:
        raise CannotRun(f"{module} has no input {min(unknown)} to drive")
    lines = []
    for cycle in range(WARM_UP_CYCLES + CYCLES):
        now = {"rst_ni": int(cycle >= RESET_CYCLES), **drives}
        word = 0
        for port in reversed(inputs):
            bits = value(now.get(port.name, "random"), port.bits, cycle, port.name)
            word = word << port.bits | bits % (1 << port.bits)
        lines.append(f"{word:x}\n")
    (folder / "stimulus.hex").write_text("".join(lines))
    (folder / "timed.v").write_text(timed_netlist(module, kit, folder))
    (folder / "bench.v").write_text(bench(module, inputs, [port for port in ports if not port.is_input], period_ps))
    files = ["bench.v", "timed.v", "reference.v", *map(str, models)]
    execute("iverilog", ["-g2012", "-o", "bench.vvp", *files], folder / "iverilog.log")
    log = execute("vvp", ["-n", "bench.vvp"], folder / "simulate.log")
    start_at_zero(folder / "dump.vcd", folder / "activity.vcd")
    return log


def start_at_zero(dump: Path, shifted: Path) -> None:
    """OpenSTA spreads a file's toggles over all the time from 0, though the dump starts after the warm-up."""
    start = None
    with dump.open() as source, shifted.open("w") as target:
        for line in source:
            if line[0] == "#":
                start = int(line[1:]) if start is None else start
                target.write(f"#{int(line[1:]) - start}\n")
            else:
                target.write(line)
    dump.unlink()
