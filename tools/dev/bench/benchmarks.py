"""Measures Hardwire's speed and memory on this computer. docs/benchmarks.md gives the methods."""

import argparse
import json
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from growth import growth, week
from host_speed import compare, describe_rom
from manual import row, write_rows
from measure import CACHE, FULL_SIZE, MIB, ROOT, Build, Measured, machine, measure, say
from replay import replay
from sweeps import search, sweep
from winners import winners

SMALL_VOCABULARY = {"vocab_size": 1024, "bos_token_id": 1, "eos_token_id": 2}
SCRATCH_BYTES = 22e9


def time_simulation(build: Build, model: str, *options: str) -> None:
    """1,024 tokens in and 1,024 out. The baseline is the plain mode, which must give the same result."""
    runs = [build.hardwire("sim", model, *options) for _ in range(3)]
    plain = measure("env", "HARDWIRE_PLAIN=1", build.program, "sim", model, *options, "--json").json()
    result = runs[0].json()
    if any(result[section] != plain[section] for section in ("performance", "activity", "power")):
        sys.exit(f"error: {model} gives another result in the plain mode")
    wall_s = statistics.median(run.json()["simulation"]["wall_s"] for run in runs)
    chip_s, plain_s = result["simulation"]["simulated_s"], plain["simulation"]["wall_s"]
    whole = sorted(runs, key=lambda run: run.wall_s)[len(runs) // 2]
    command = f"{whole.wall_s:.2f} s, {whole.resident_bytes / MIB:.0f} MiB"
    ratios = (f"{seconds / chip_s:.2g}" for seconds in (wall_s, plain_s))
    row(f"`{model}`", result["chip"]["dies"], command, f"{chip_s:.3f} s", *ratios)


def sim(build: Build, args: argparse.Namespace) -> None:
    for model in args.model or [FULL_SIZE]:
        time_simulation(build, model)


def dies(build: Build, args: argparse.Namespace) -> None:
    for model in args.model or ["llama-3.1-70b", "gpt-oss-120b", "deepseek-r1"]:
        time_simulation(build, model, "--set", "die.count=auto")


def commands(build: Build, args: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for model, *options in [(FULL_SIZE,), ("deepseek-r1", "--set", "die.count=auto")]:
            run = build.hardwire("report", model, *options, "-o", Path(scratch, "report.html"))
            row(f"`hardwire report {model}`", f"{run.cpu_s:.1f}")
    row("`hardwire validate`", f"{build.hardwire('validate').cpu_s:.1f}")


def checkpoint(build: Build, args: argparse.Namespace) -> None:
    for model in args.model or ["HuggingFaceTB/SmolLM2-135M-Instruct"]:
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            chip, text = Path(scratch, "chip"), ROOT / "docs" / "arithmetic.md"
            build.compile(model, chip, "--method", "nearest")  # So that no download is timed.
            say(model, "a trained model")
            for method in ("nearest", "calibrated"):
                say(f"  compile, {method}", build.compile(model, chip, "--method", method))
            options = ["--text", text, "--max-windows", 8, "--threads", build.threads]
            say("  eval, 8 windows", build.hardwire("eval", chip, "--reference", model, *options))


def kernels(build: Build, args: argparse.Namespace) -> None:
    for model in args.model or ["llama-3.2-1b", FULL_SIZE]:
        compare(build, model, args.llama_head)


@contextmanager
def seeded_checkpoint(build: Build, config: Any) -> Iterator[tuple[Path, Path]]:
    """A BF16 checkpoint and a place for its chip. Both are deleted afterwards."""
    if (free := shutil.disk_usage(CACHE).free) < SCRATCH_BYTES:
        sys.exit(f"error: {CACHE} has {free / 1e9:.0f} GB free, and this needs {SCRATCH_BYTES / 1e9:.0f}")
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        build.helper("checkpoint", Path(scratch, "model"), json.dumps(config))
        yield Path(scratch, "model"), Path(scratch, "chip")


def seconds_to_read(files: list[Path]) -> float:
    start, buffer = time.perf_counter(), bytearray(MIB)
    for path in files:
        with path.open("rb", buffering=0) as file:
            while file.readinto(buffer):
                pass
    return time.perf_counter() - start


def full_size(build: Build, args: argparse.Namespace) -> None:
    for model in args.model or [FULL_SIZE]:
        with seeded_checkpoint(build, build.config(model)) as (checkpoint, chip):
            shards = sorted(checkpoint.glob("*.safetensors"))
            say(model, f"{sum(shard.stat().st_size for shard in shards) / 1e9:.1f} GB in {len(shards)} shards")
            read_s = seconds_to_read(shards)
            compiled = build.compile(checkpoint, chip, "--method", "nearest")
            say("  compile, nearest", compiled)
            say("  reading the shards", f"{read_s:.1f} s; the compile takes {compiled.wall_s / read_s:.1f} times that")
            say("  ROM", describe_rom(chip))
            run = build.generate(chip, 8, 8)
            output = run.json()["output"]
            say("  run, 8 in and 8 out", run)
            say("  reply", f"{output['token_ids']}, with {output['saturations']} saturations")


def calibrate(build: Build, label: str, config: Any) -> Measured:
    with seeded_checkpoint(build, config) as (checkpoint, chip):
        nearest = build.compile(checkpoint, chip, "--method", "nearest")
        compiled = build.compile(checkpoint, chip, "--method", "calibrated")
        say(f"  {label}", compiled)
        say("    against nearest", f"{compiled.cpu_s / nearest.cpu_s:.0f} times its {nearest.cpu_s:.1f} s CPU")
        say("    ROM", describe_rom(chip))
        return compiled


def calibrated(build: Build, args: argparse.Namespace) -> None:
    for model in args.model or [FULL_SIZE]:
        config = build.config(model)
        say(model, "full-width parts, calibrated on text that they sample")
        two = calibrate(build, "two layers", config | SMALL_VOCABULARY | {"num_hidden_layers": 2})
        one = calibrate(build, "embedding, one layer, head", config | {"num_hidden_layers": 1})
        layers = config["num_hidden_layers"]
        for clock, two_s, one_s in [("wall", two.wall_s, one.wall_s), ("CPU", two.cpu_s, one.cpu_s)]:
            layer_s = two_s / 2
            ends_s = one_s - layer_s
            parts = f"{layers} layers of {layer_s:,.0f} s, and {ends_s:,.0f} s for the embedding and head"
            say(f"  EXTRAPOLATED, {clock}", f"{(layers * layer_s + ends_s) / 60:,.0f} min: {parts}")


BENCHMARKS = {
    "sim": sim,
    "sweep": sweep,
    "search": search,
    "winners": winners,
    "dies": dies,
    "replay": replay,
    "commands": commands,
    "growth": growth,
    "week": week,
    "kernels": kernels,
    "checkpoint": checkpoint,
    "full-size": full_size,
    "calibrated": calibrated,
}
QUICK = ["sim", "sweep"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/dev/bench/run", description=__doc__)
    known = ", ".join(["all", *BENCHMARKS])
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{known} (default: {' '.join(QUICK)})")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    parser.add_argument("--model", action="append", help="a preset, in place of the usual ones; may be repeated")
    parser.add_argument("--threads", type=int, default=2, help="default: 2")
    parser.add_argument("--llama-head", choices=["Q4_0", "Q6_K"], default="Q4_0", help="the baseline's head")
    parser.add_argument("--trace", type=Path, help="one more trace for replay")
    parser.add_argument("--write", action="store_true", help="put the figures in the tables of docs/benchmarks.md")
    args = parser.parse_args()
    build = Build(args.build, args.threads)
    names = list(BENCHMARKS) if args.names == ["all"] else args.names or QUICK
    if unknown := [name for name in names if name not in BENCHMARKS]:
        parser.error(f"there is no benchmark {unknown[0]}; try {known}")
    if args.threads < 1:
        parser.error(f"--threads is {args.threads}, and must be at least 1")
    if args.write and (args.threads != 2 or args.llama_head != "Q4_0"):
        parser.error("the manual's figures are for the default --threads and --llama-head")
    if missing := [path for path in (build.program, build.helper_program) if not path.exists()]:
        parser.error(f"{missing[0]} is not built; try cmake --build {args.build}")

    CACHE.mkdir(parents=True, exist_ok=True)
    for name in names:
        load = os.getloadavg()[0]
        print(f"{name}: {machine()}; --threads {args.threads}", flush=True)
        BENCHMARKS[name](build, args)
        say("load average", f"{load:.1f} before, {os.getloadavg()[0]:.1f} after")
        if args.write:
            write_rows()


if __name__ == "__main__":
    main()
