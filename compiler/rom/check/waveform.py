"""Signals from ngspice, and what is measured on them. Times are in nanoseconds."""

from array import array
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise


@dataclass
class Waveform:
    times: Sequence[float]
    values: Sequence[float]

    def at(self, time: float) -> float:
        after = min(max(bisect_left(self.times, time), 1), len(self.times) - 1)
        share = (time - self.times[after - 1]) / (self.times[after] - self.times[after - 1])
        return self.values[after - 1] + share * (self.values[after] - self.values[after - 1])

    def points(self, start: float, end: float) -> list[tuple[float, float]]:
        inner = slice(bisect_left(self.times, start), bisect_left(self.times, end))
        return [(start, self.at(start)), *zip(self.times[inner], self.values[inner], strict=True), (end, self.at(end))]

    def crossings(self, level: float, start: float, end: float, rising: bool | None = None) -> list[float]:
        """When the signal passes the level: upwards, downwards, or by default either way."""
        return [
            t0 + (t1 - t0) * (level - v0) / (v1 - v0)
            for (t0, v0), (t1, v1) in pairwise(self.points(start, end))
            if (v0 < level) != (v1 < level) and rising in (None, v0 < level)
        ]

    def integral(self, start: float, end: float) -> float:
        return sum((t1 - t0) * (v0 + v1) / 2 for (t0, v0), (t1, v1) in pairwise(self.points(start, end)))


def read_raw(data: bytes) -> dict[str, Sequence[float]]:
    """Each vector of a binary raw file, by its name."""
    header, _, body = data.partition(b"Binary:\n")
    names = [line.split()[1] for line in header.decode().partition("\nVariables:\n")[2].splitlines()]
    numbers = array("d", body)
    return {name: numbers[index :: len(names)] for index, name in enumerate(names)}
