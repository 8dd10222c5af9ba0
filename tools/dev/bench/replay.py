"""The time that replaying a request trace takes, against the card's busy time, idle time and the number of rows."""

import argparse
import random
import tempfile
from pathlib import Path

from measure import FULL_SIZE, Build, Measured, say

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


def against_busy_time(label: str, run: Measured) -> None:
    result = run.json()
    busy_s, span_s = result["server"]["busy_s"], result["simulation"]["simulated_s"]
    say(label, run)
    say("", f"{run.cpu_s / busy_s:.3f} times the cards' {busy_s:,.1f} busy seconds, of {span_s:,.0f}")


def replay(build: Build, args: argparse.Namespace) -> None:
    for model in args.model or [FULL_SIZE]:
        if args.trace:
            for cards in (1, 10):
                run = build.hardwire("sim", model, "--requests", args.trace, "--cards", cards)
                against_busy_time(f"{args.trace.name}, cards: {cards}", run)
            continue
        with tempfile.TemporaryDirectory() as scratch:
            short, long = write_trace(Path(scratch, "short.csv"), 1), write_trace(Path(scratch, "long.csv"), 10)
            first = build.hardwire("sim", model, "--requests", short)
            against_busy_time(f"{ROWS} rows", first)
            sparse = build.hardwire("sim", model, "--requests", short, "--time-scale", 1e6)
            against_busy_time("a million times as far apart", sparse)
            tenfold = build.hardwire("sim", model, "--requests", long)
            against_busy_time(f"{10 * ROWS:,} rows", tenfold)
            say("", f"{tenfold.cpu_s / first.cpu_s:.1f} times the CPU time of {ROWS} rows")
