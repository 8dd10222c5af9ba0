"""Simulates the extracted macro in ngspice. Times are in nanoseconds, and capacitances in picofarads."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from eda import Failed, broke, run
from pdk import Corner, device_models, statements, values
from waveform import Waveform, read_raw

SLEW_LEVELS = (0.2, 0.8)
# A smaller coupling capacitance loads both of its nets to ground instead, which keeps the matrix sparse.
LEAST_COUPLING_F = 0.1e-15
# The longest time step sets the accuracy, so the tolerances can be loose.
TRANSIENT_OPTIONS = "reltol=1e-2 vntol=1e-3 abstol=1e-6 bypass=1"
STEPS_PER_PHASE = 35
INTERNAL_NETS = r"open|enabled|address_\d+_is_\d|column_select_\d|group_\d+_select|(word|bit)_line_\d+"


@dataclass(frozen=True)
class Cycle:
    address: int
    slew: float  # Of every input.
    enable: bool = True

    @property
    def ramp(self) -> float:
        return self.slew / (SLEW_LEVELS[1] - SLEW_LEVELS[0])


@dataclass(frozen=True)
class Clock:
    """With a hold time, the inputs are inverted from then until their next setup. Without one, they stay."""

    high: float
    low: float
    setup: float
    hold: float | None = None

    def rise(self, cycle: int) -> float:
        """The first cycle waits for the supply to charge the circuit."""
        return 2 * self.low + cycle * (self.high + self.low)

    def fall(self, cycle: int) -> float:
        return self.rise(cycle) + self.high


def node(net: str) -> str:
    """ngspice reads brackets and hashes in a name as operators."""
    return "0" if net == "VGND" else re.sub(r"\W", "_", net).strip("_").lower()


def farads(text: str) -> float:
    scale = {"f": 1e-15, "p": 1e-12}.get(text[-1])
    return float(text[:-1]) * scale if scale else float(text)


def flatten(extracted: str) -> tuple[list[str], set[tuple[float, float]]]:
    """Magic's subcircuit as ngspice's own elements, and the widths and lengths of its transistors."""
    elements, sizes = [], set()
    capacitors: dict[tuple[str, str], float] = defaultdict(float)
    for statement in statements(extracted):
        name, *fields = statement.split() or [""]
        if name.startswith("X"):
            size = values(statement)
            if fields[0] == fields[2]:  # Magic gives such a source the area of its whole net.
                size |= {"as": size["ad"], "ps": size["pd"]}
            sizes.add((float(size["w"]), float(size["l"])))
            parameters = " ".join(f"{key}={value}" for key, value in size.items())
            elements.append(f"M{name} {' '.join(map(node, fields[:4]))} {fields[4]}__model {parameters} nrd=0 nrs=0")
        elif name.startswith("C"):
            a, b, value = node(fields[0]), node(fields[1]), farads(fields[2])
            for pair in [(a, b)] if value >= LEAST_COUPLING_F else [(a, "0"), (b, "0")]:
                capacitors[pair] += value
    elements += [f"C{index} {a} {b} {value:.6g}" for index, ((a, b), value) in enumerate(capacitors.items()) if a != b]
    return elements, sizes


class Bench:
    def __init__(self, extracted: str, bits: int, address_bits: int, pdk: Path, corner: Corner, folder: Path) -> None:
        self.corner, self.folder = corner, folder
        self.addresses = [f"address_i_{bit}" for bit in range(address_bits)]
        self.inputs = ["clk_i", "enable_i", *self.addresses]
        self.outputs = [f"data_o_{bit}" for bit in range(bits)]
        self.internal = sorted(net for net in set(extracted.split()) if re.fullmatch(INTERNAL_NETS, net))
        elements, sizes = flatten(extracted)
        self.circuit = [
            "* The extracted ROM",
            ".option scale=1e-6",
            f".temp {corner.celsius}",
            device_models(pdk, corner, sizes),
            *elements,
            f"Vvpwr vpwr 0 {corner.volts}",
            f".ic v(vpwr)={corner.volts}",
            # The output latches would otherwise start balanced between their two states.
            *(f".ic v(bit_{bit}_one)=0 v(bit_{bit}_zero)={corner.volts}" for bit in range(bits)),
        ]

    def simulate(self, lines: list[str]) -> dict[str, Sequence[float]]:
        raw = self.folder / "bench.raw"
        raw.unlink(missing_ok=True)
        (self.folder / ".spiceinit").write_text("set num_threads=1\nset filetype=binary\n")
        (self.folder / "bench.spice").write_text("\n".join([*self.circuit, *lines, ".end", ""]))
        log = run("ngspice", ["-b", "-r", raw.name, "bench.spice"], self.folder)
        if not raw.exists() or re.search(r"(?i)\berror\b|aborted", log):
            raise broke("ngspice", log)
        return read_raw(raw.read_bytes())

    def leakage_amps(self) -> float:
        """With every input low. It is the end of a transient, since an operating point can leave a latch balanced."""
        sources = [f"V{pin} {pin} 0 0" for pin in self.inputs]
        options = ".option gmin=1e-15 method=gear maxord=1 reltol=1e-4"
        vectors = self.simulate([*sources, options, ".save i(vvpwr)", ".tran 1n 20m 0 1m uic"])
        current = Waveform(vectors["time"], vectors["i(vvpwr)"])
        earlier, later = -current.at(10e-3), -current.at(20e-3)
        if not abs(earlier - later) < 0.1 * later:
            raise Failed(f"the leakage at {self.corner} did not settle: {earlier:.3g} A, then {later:.3g} A")
        return later

    def source(self, pin: str, cycles: list[Cycle], clock: Clock) -> str:
        changes: list[tuple[float, bool, float]] = []
        for index, cycle in enumerate(cycles):
            if pin == "clk_i":
                changes += [(clock.rise(index), True, cycle.ramp), (clock.fall(index), False, cycle.ramp)]
                continue
            level = cycle.enable if pin == "enable_i" else bool(cycle.address >> self.addresses.index(pin) & 1)
            changes.append((clock.rise(index) - clock.setup, level, cycle.ramp))
            if clock.hold is not None:
                changes.append((clock.rise(index) + clock.hold, not level, cycle.ramp))
        points, high = ["0 0"], False
        for time, level, ramp in changes:
            if level != high:
                points.append(f"{time - ramp / 2:.4f}n {high * self.corner.volts}")
                points.append(f"{time + ramp / 2:.4f}n {level * self.corner.volts}")
            high = level
        return f"V{pin} {pin} 0 PWL({' '.join(points)})"

    def run(self, cycles: list[Cycle], clock: Clock, load: float) -> dict[str, Waveform]:
        """Each net's voltage under its name, and the current into a pin's source under i(vPIN)."""
        currents = [f"i(v{pin})" for pin in ["vpwr", *self.inputs]]
        voltages = [f"v({net})" for net in [*self.inputs, *self.outputs, *self.internal]]
        vectors = self.simulate(
            [
                *(self.source(pin, cycles, clock) for pin in self.inputs),
                *(f"C{pin} {pin} 0 {load}p" for pin in self.outputs),
                *(f".save {name}" for name in [*currents, *voltages]),
                f".option {TRANSIENT_OPTIONS}",
                f".tran 0.01n {clock.rise(len(cycles)):.4f}n 0 {clock.high / STEPS_PER_PHASE:.4f}n uic",
            ]
        )
        times = [seconds * 1e9 for seconds in vectors.pop("time")]
        return {re.sub(r"^v\((.*)\)$", r"\1", name): Waveform(times, vector) for name, vector in vectors.items()}
