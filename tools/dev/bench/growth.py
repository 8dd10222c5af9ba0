"""How time and memory grow with ten times the layers, dies, users and rows, and what a week's trace takes to open."""

import argparse
import json
import random
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from manual import row
from measure import CACHE, FULL_SIZE, MIB, Build
from replay import write_trace

WEEK_ROWS = 27_000_000
ROWS_PER_REQUEST = 10_000
ANY_AREA = ("--set", "die.max_area_mm2=50000", "--set", "technology.reticle_mm2=50000")


def growth(build: Build, args: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)

        def with_layers(layers: int) -> Path:
            config = scratch / f"{layers}.json"
            config.write_text(json.dumps(build.config("llama-3.2-1b") | {"num_hidden_layers": layers}))
            return config

        jobs: dict[str, list[tuple[object, ...]]] = {
            "8 to 80 layers of Llama 3.2 1B": [(with_layers(layers), *ANY_AREA) for layers in (8, 80)],
            "3 to 30 dies": [(FULL_SIZE, "--set", f"die.count={dies}") for dies in (3, 30)],
            "10 to 100 users": [(FULL_SIZE, "--users", users) for users in (10, 100)],
            "200 to 2,000 rows": [
                (FULL_SIZE, "--requests", write_trace(scratch / f"{copies}.csv", copies)) for copies in (1, 10)
            ],
        }
        for label, pair in jobs.items():
            cells = []
            for command, *output in [("sim",), ("report", "-o", str(scratch / "report.html"))]:
                small, large = (build.hardwire(command, *words, *output) for words in pair)
                cells += [f"{large.cpu_s / small.cpu_s:.1f}", f"{large.resident_bytes / small.resident_bytes:.1f}"]
            row(label, *cells)


def write_week(path: Path, rows: int) -> None:
    """In the format of Azure's week, and a little out of order. Most rows ask for no token, and are skipped."""
    seeded, start = random.Random(1), datetime(2024, 5, 12, tzinfo=UTC)
    rows_per_s = WEEK_ROWS // (7 * 86_400) + 1
    with path.open("w") as file:
        file.write("TIMESTAMP,ContextTokens,GeneratedTokens\n")
        for first in range(0, rows, rows_per_s):
            second = f"{start + timedelta(seconds=first // rows_per_s):%F %T}"
            file.writelines(
                f"{second}.{seeded.getrandbits(19):06}+00:00,1024,{0 if index % ROWS_PER_REQUEST else 100}\n"
                for index in range(first, min(first + rows_per_s, rows))
            )


def week(build: Build, args: argparse.Namespace) -> None:
    for rows in (WEEK_ROWS // 10, WEEK_ROWS):
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            trace = Path(scratch, "week.csv")
            write_week(trace, rows)
            run = build.hardwire("sim", FULL_SIZE, "--requests", trace, "--csv", Path(scratch, "requests.csv"))
            requests = run.json()["requests"]
            assert (requests["total"], requests["completed"]) == (rows, rows // ROWS_PER_REQUEST)
            file_mib, memory_mib = (f"{size / MIB:,.0f}" for size in (trace.stat().st_size, run.resident_bytes))
            row(f"{rows:,}", file_mib, f"{run.cpu_s:.0f}", memory_mib)
