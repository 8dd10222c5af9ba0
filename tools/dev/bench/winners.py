"""Whether a sweep picks the design that a simulation of every point would."""

import argparse
import itertools
import json
import random
import tempfile
from pathlib import Path
from typing import Any

from manual import row
from measure import Build, say

GRIDS = 50
ROOMY = {"die.max_area_mm2": 50000, "technology.reticle_mm2": 50000, "kv.tokens": 16384}
CHOICES = {
    "fabric.stages": [1, 2, 4, 8, 16],
    "fabric.lanes": [131072, 262144, 524288, 1048576],
    "fabric.wave_tokens": [2, 4, 8, 16, 32],
    "kv.banks": [16, 48, 96],
}
GOALS = [
    ("maximize", "performance", "tokens_per_s_total"),
    ("maximize", "performance", "tokens_per_s_per_user"),
    ("minimize", "performance", "ttft_ms"),
    ("minimize", "power", "joules_per_token"),
    ("minimize", "cost", "usd_per_million_tokens"),
]


def seeded_grid(seed: int) -> dict[str, Any]:
    """Twelve points: three values of the stages, and two of two other settings."""
    draw = random.Random(seed)
    sizes = [3, *draw.sample([2, 2, 1], 3)]
    vary = {key: sorted(draw.sample(values, size)) for (key, values), size in zip(CHOICES.items(), sizes, strict=True)}
    lengths = {"input_tokens": round(2 ** draw.uniform(2, 9)), "output_tokens": round(2 ** draw.uniform(3, 8))}
    model = draw.choice(["llama-3.2-1b", "gemma-3-1b", "smollm2-135m"])
    return {"model": model, "workload": lengths | {"users": draw.randint(2, 20)}, "vary": vary}


def simulated(build: Build, grid: dict[str, Any], settings: dict[str, Any]) -> Any:
    options = [f"--{name.replace('_', '-')}={value}" for name, value in grid["workload"].items()]
    options += [word for key, value in (ROOMY | settings).items() for word in ("--set", f"{key}={value}")]
    return build.hardwire("sim", grid["model"], *options).json()


def winners(build: Build, _: argparse.Namespace) -> None:
    right = 0
    for seed in range(GRIDS):
        grid = seeded_grid(seed)
        sense, section, name = GOALS[seed % len(GOALS)]
        with tempfile.TemporaryDirectory() as scratch:
            file = Path(scratch, "sweep.yaml")
            file.write_text(json.dumps(grid | {"vary": grid["vary"] | ROOMY, sense: f"{section}.{name}"}))
            picked = build.hardwire("sweep", file, "-o", Path(scratch, "out")).json()["sweep"]["front"][0]
        values = {
            point: simulated(build, grid, dict(zip(CHOICES, point, strict=True)))[section][name]
            for point in itertools.product(*grid["vary"].values())
        }
        best = (max if sense == "maximize" else min)(values.values())
        found = values[tuple(picked[key] for key in CHOICES)]
        right += found == best
        if found != best:
            say(f"grid {seed}", f"the sweep's {name} is {found:g}, and the best is {best:g}")
    row(f"{GRIDS} seeded grids", right)
