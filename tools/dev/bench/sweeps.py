"""The speed of sweeps, how it scales, and how near a search comes to the best of a grid."""

import argparse
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

from manual import row
from measure import FULL_SIZE, HERE, Build, Measured, measure, python_with, say

FEW, MANY = 200, 2000
SEEDS = 20
NEAR = 0.02
TWO_LOCAL_RANKS = (
    "-np 2 --oversubscribe --mca plm isolated --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo"
)

# Every point fits, so each is compiled and estimated in full. The front is one point.
TIMED = """
model: {model}
vary:
  fabric.lanes: {{from: 65536, to: 376832, step: 16384}}
  clock_mhz: {{from: {slowest_mhz}, to: 1000, step: 5}}
  die.max_area_mm2: 50000
  technology.reticle_mm2: 50000
maximize: performance.tokens_per_s_per_user
"""


def timed_sweep(build: Build, points: int, jobs: int, launcher: tuple[str, ...] = ()) -> Measured:
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "sweep.yaml")
        file.write_text(TIMED.format(model=FULL_SIZE, slowest_mhz=1005 - points // 4))
        run = measure(*launcher, build.program, "sweep", file, "-o", Path(scratch, "out"), "--jobs", jobs, "--json")
    assert run.json()["sweep"]["feasible"] == points
    return run


def roofline_s() -> float:
    return float(measure(*python_with("roofline-requirements.txt"), HERE / "roofline.py").output.split()[-1])


def sweep(build: Build, args: argparse.Namespace) -> None:
    few, many, two = (timed_sweep(build, points, jobs) for points, jobs in [(FEW, 1), (MANY, 1), (MANY, 2)])
    point_s = many.wall_s / MANY
    row("Time for each point", f"{point_s * 1e3:.1f} ms")
    row("That time ÷ the time that the GenZ roofline model takes for one decode step", f"{point_s / roofline_s():.2f}")
    row(f"Time for {MANY:,} points ÷ time for {FEW}", f"{many.wall_s / few.wall_s:.1f}")
    row("Heap for each further point", f"{(many.heap_bytes - few.heap_bytes) / (MANY - FEW) / 1024:.1f} KiB")
    row("Speed-up from two jobs", f"{many.wall_s / two.wall_s:.2f}")
    if not shutil.which("mpirun"):
        say("two MPI ranks", "skipped: there is no mpirun")
        return
    as_root = ("--allow-run-as-root",) if os.geteuid() == 0 else ()
    ranks = timed_sweep(build, MANY, 1, ("mpirun", *as_root, *TWO_LOCAL_RANKS.split()))
    row("Speed-up from two MPI ranks", f"{many.wall_s / ranks.wall_s:.2f}")


def search(build: Build, args: argparse.Namespace) -> None:
    """The searches share the full grid's folder, so they compute nothing again."""
    for grid in sorted((HERE / "grids").glob("*.yaml")):
        with tempfile.TemporaryDirectory() as scratch:
            file = Path(scratch, grid.name)
            lines = [line.partition(": ") for line in grid.read_text().splitlines()]
            objectives = [(key, sense == "maximize") for sense, _, key in lines if sense in ("maximize", "minimize")]
            outcomes: list[Any] = []
            for seed in range(SEEDS + 1):
                budget = f"search: {{points: {outcomes[0]['points'] // 10}, seed: {seed}}}" if outcomes else ""
                file.write_text(grid.read_text() + budget)
                run = build.hardwire("sweep", file, "-o", Path(scratch, "out"), "--jobs", build.threads)
                outcomes.append(run.json()["sweep"])
        full, *searches = outcomes
        gaps = [0.0] * SEEDS
        for key, maximize in objectives:
            optimum = (max if maximize else min)(point[key] for point in full["front"])
            own = (min((abs(point[key] / optimum - 1) for point in one["front"]), default=1) for one in searches)
            gaps = list(map(max, gaps, own))
        near = sum(gap <= NEAR for gap in gaps)
        row(f"`{grid.stem}`", f"{full['points']:,}", f"{near} of {SEEDS}", f"{max(gaps):.1%}")
