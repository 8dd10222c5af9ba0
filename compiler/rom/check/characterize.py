"""Reads a macro's words back at one corner, and measures what its Liberty file holds.

Times are in nanoseconds, capacitances in picofarads and energies in picojoules.
"""

import re
from dataclasses import dataclass

from bench import SLEW_LEVELS, Bench, Clock, Cycle
from eda import CannotRun, Failed

SLEWS = (0.05, 0.3)
LOADS = (0.005, 0.1)
PILOT_CLOCK = Clock(high=15, low=15, setup=7)  # Slow enough for the largest macro.
READ_BACK_MARGIN = 1.4  # Over the pilot's least clock, since the pilot reads few words.
LOGIC_MARGIN = 0.1  # A level is valid within this share of the supply from its rail.


@dataclass
class Edge:
    """Of the outputs, in one direction."""

    delay: float  # From the clock to the last one.
    earliest: float
    slew: float


@dataclass
class Figures:
    limits: Clock
    rise: list[list[Edge]]  # For each of SLEWS, for each of LOADS.
    fall: list[list[Edge]]
    capacitances: dict[str, float]
    read_energy: float
    idle_energy: float
    leakage_nw: float


class Run:
    """A simulation of some cycles."""

    def __init__(self, bench: Bench, cycles: list[Cycle], clock: Clock, load: float = LOADS[0]) -> None:
        self.bench, self.cycles, self.clock, self.load = bench, cycles, clock, load
        self.volts = bench.corner.volts
        self.waves = bench.run(cycles, clock, load)
        self.reads = [index for index, cycle in enumerate(cycles) if cycle.enable]

    def check(self, words: list[int], what: str) -> None:
        """Each word must stand at the outputs at the end of its cycle, and through a cycle that reads nothing."""
        wrong, address = [], 0
        for index, cycle in enumerate(self.cycles):
            address = cycle.address if cycle.enable else address
            for bit, pin in enumerate(self.bench.outputs):
                expected, volts = words[address] >> bit & 1, self.waves[pin].at(self.clock.rise(index + 1))
                if abs(volts / self.volts - expected) > LOGIC_MARGIN:
                    wrong.append(f"  word {address}, bit {bit}: expected {expected}, but read {abs(volts):.2f} V")
        if wrong:
            raise Failed("\n".join([f"{what} at {self.bench.corner} got {len(wrong)} bits wrong:", *wrong[:8]]))

    def delays(self, nets: str, level: float, start: float, end: float, rising: bool | None = None) -> list[float]:
        """From `start` to each time that a net which matches the pattern passes a share of the supply."""
        waves = [wave for net, wave in self.waves.items() if re.fullmatch(nets, net)]
        return [time - start for wave in waves for time in wave.crossings(level * self.volts, start, end, rising)]

    def access(self, index: int) -> float:
        return max(self.delays("data_o.*", 0.5, self.clock.rise(index), self.clock.rise(index + 1)), default=0)

    def limits(self) -> Clock:
        """The least times that the paths inside allow. Setup takes no credit for the clock's own delay."""
        clock, low, high = self.clock, LOGIC_MARGIN, 1 - LOGIC_MARGIN
        reading, closing, decoding, opening, restoring = [0.0], [0.0], [0.0], [0.0], [0.0]
        for index in self.reads:
            rise, fall, end = clock.rise(index), clock.fall(index), clock.rise(index + 1)
            decoding += self.delays(r"enabled|.*_is_\d|column_select.*|group.*", 0.5, rise - clock.setup, rise)
            closing += self.delays("open", low, rise, fall)
            reading += [self.access(index), *self.delays("word_line.*", high, rise, fall)]
            opening += self.delays("open", 0.5, fall, end)
            restoring += self.delays("word_line.*", low, fall, end) + self.delays("bit_line.*", high, fall, end)
        setup = max(decoding)
        return Clock(high=max(reading), low=max(max(opening) + setup, *restoring), setup=setup, hold=max(closing))

    def edge(self, index: int, rising: bool) -> Edge:
        start, end = self.clock.rise(index), self.clock.rise(index + 1)
        delays = self.delays("data_o.*", 0.5, start, end, rising)
        slews = []
        for wave in (self.waves[pin] for pin in self.bench.outputs):
            if (wave.at(start) < self.volts / 2) == rising == (wave.at(end) > self.volts / 2):
                first, last = (wave.crossings(level * self.volts, start, end, rising)[-1] for level in SLEW_LEVELS)
                slews.append(abs(last - first))
        return Edge(max(delays), min(delays), max(slews))

    def energy(self, index: int) -> float:
        """Of a cycle, from its setup to the next, without what charges the loads."""
        start, end = (
            self.clock.rise(cycle) - self.clock.setup - self.cycles[index].ramp for cycle in (index, index + 1)
        )
        rises = len(self.delays("data_o.*", 0.5, start, end, rising=True))
        return -1e3 * self.waves["i(vvpwr)"].integral(start, end) * self.volts - rises * self.load * self.volts**2

    def capacitance(self, pin: str) -> float:
        """The charge of the pin's last rising edge, over the supply."""
        middle = self.waves[pin].crossings(self.volts / 2, 0, self.clock.rise(len(self.cycles)), rising=True)[-1]
        ramp = self.cycles[-1].ramp
        return -1e3 * self.waves[f"i(v{pin})"].integral(middle - ramp / 2, middle + ramp / 2) / self.volts


def read_back(bench: Bench, words: list[int], addresses: list[int]) -> Run:
    """Reads the words, then idles for two cycles. A short run comes first, to find a clock that wastes no steps."""
    every_bit = (1 << len(bench.addresses)) - 1
    first = [Cycle(address, SLEWS[-1]) for address in [every_bit, 0, *addresses[-3:]]]
    pilot = Run(bench, first, PILOT_CLOCK).limits()
    clock = Clock(*(READ_BACK_MARGIN * time for time in (pilot.high, pilot.low, pilot.setup)))
    unlike_the_last = max(addresses, key=lambda address: (words[address] ^ words[addresses[-1]]).bit_count())
    idle = Cycle(unlike_the_last, SLEWS[-1], enable=False)  # A macro that ignored its enable would show that word.
    run = Run(bench, [*(Cycle(address, SLEWS[-1]) for address in addresses), idle, idle], clock)
    run.check(words, "the read-back")
    return run


def characterize(survey: Run, words: list[int]) -> Figures:
    """Times the slowest word of a read-back, and then reads with every constraint at its limit at once."""
    bench, limits = survey.bench, survey.limits()
    addresses = [survey.cycles[index].address for index in survey.reads]
    common = ~0
    for address in addresses:
        common &= words[address]
    changing = [index for index in survey.reads if words[addresses[index]] & ~common]
    if not changing:
        raise CannotRun("the words that were read are all the same, so no output can be timed\n  try: no --liberty")
    slowest = addresses[max(changing, key=survey.access)]
    other = max(addresses, key=lambda address: (words[slowest] & ~words[address]).bit_count())

    cycles = [Cycle(other, SLEWS[0]), *(Cycle(address, slew) for slew in SLEWS for address in (slowest, other))]
    runs = [Run(bench, cycles, survey.clock, load) for load in LOADS]
    at_limits = Run(bench, [*cycles[:3], Cycle(slowest, SLEWS[0], enable=False), *cycles[3:]], limits)
    for run in runs:
        run.check(words, "timing the outputs")
    at_limits.check(words, "reading at the constraints' limits")

    return Figures(
        limits=limits,
        rise=[[run.edge(1 + 2 * row, rising=True) for run in runs] for row in range(len(SLEWS))],
        fall=[[run.edge(2 + 2 * row, rising=False) for run in runs] for row in range(len(SLEWS))],
        capacitances={pin: at_limits.capacitance(pin) for pin in bench.inputs},
        read_energy=sum(map(survey.energy, survey.reads)) / len(survey.reads),
        idle_energy=survey.energy(len(survey.cycles) - 1),
        leakage_nw=bench.leakage_amps() * bench.corner.volts * 1e9,
    )
