"""The time that replaying a request trace takes, against the card's busy time, idle time and the number of rows."""

import argparse
import random
import tempfile
from pathlib import Path

from manual import row
from measure import FULL_SIZE, Build

ROWS = 200


def write_trace(path: Path, copies: int) -> Path:
    """Seeded requests of a chat service's lengths, five a second; each further copy follows the last."""
    rows, time_s = ["arrival_s,input_tokens,output_tokens"], 0.0
    for _ in range(copies):
        seeded = random.Random(1)
        for _ in range(ROWS):
            rows.append(f"{time_s:.6f},{seeded.randint(1, 2000)},{seeded.randint(1, 500)}")
            time_s += seeded.expovariate(5)
    path.write_text("\n".join(rows))
    return path


def replay(build: Build, args: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        short, long = write_trace(Path(scratch, "short.csv"), 1), write_trace(Path(scratch, "long.csv"), 10)
        loads: dict[str, tuple[object, ...]] = {
            f"{ROWS} seeded requests": (short,),
            f"The same {ROWS}, a million times as far apart": (short, "--time-scale", 1e6),
            f"The same {ROWS}, repeated ten times": (long,),
        }
        if args.trace:
            loads[f"`{args.trace.name}`"] = (args.trace,)
            loads[f"`{args.trace.name}` on ten cards"] = (args.trace, "--cards", 10)
        for name, load in loads.items():
            run = build.hardwire("sim", FULL_SIZE, "--requests", *load)
            span_s, busy_s = run.json()["workload"]["span_s"], run.json()["server"]["busy_s"]
            row(name, f"{span_s:,.0f}", f"{busy_s:.1f}", f"{run.cpu_s:.2f}", f"{run.cpu_s / busy_s:.3f}")
