"""The speed of exact values against llama.cpp's, and against the memory's bandwidth."""

import json
import subprocess
import sys
from pathlib import Path

from llama_build import native_llama_cpp
from manual import row
from measure import CACHE, HERE, Build, python_with, say

PROMPT_TOKENS, REPLY_TOKENS, ROUNDS = 128, 32, 3
NARROW_LEVEL = 16  # kNarrowLevel in models/numerics/rom.h.


def streamed_bytes(chip: Path) -> tuple[int, int]:
    """The ROM that one token reads, which is all but the embedding: in all, and in matrices with narrow levels."""
    total = narrow = 0
    with (chip / "rom.safetensors").open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        data_start = file.tell()
        offsets = {name: entry["data_offsets"] for name, entry in header.items() if "data_offsets" in entry}
        for matrix in {name.removesuffix(".levels") for name in offsets if name.endswith(".levels")} - {"embed"}:
            first, end = offsets[f"{matrix}.levels"]
            file.seek(data_start + first)
            planes = [memoryview(file.read(16)).cast("b") for _ in range(first, end, 16)]
            size = sum(end - first for name, (first, end) in offsets.items() if name.startswith(f"{matrix}."))
            total += size
            if max(sum(map(max, planes)), -sum(map(min, planes))) <= NARROW_LEVEL:
                narrow += size
    return total, narrow


def describe_rom(chip: Path) -> str:
    total, narrow = streamed_bytes(chip)
    return f"{total / 1e6:,.0f} MB a token, {narrow / total:.0%} of it with narrow levels"


def start_baseline(build: Build, model: str, head: str) -> subprocess.Popen[str]:
    python = python_with("requirements.txt")
    job = {
        "file": str(CACHE / f"{model}-{head}.gguf"),
        "config": build.config(model),
        "head": head,
        "threads": build.threads,
        "prompt_tokens": PROMPT_TOKENS,
        "reply_tokens": REPLY_TOKENS,
    }
    command: list[str | Path] = [*python, HERE / "baseline.py", json.dumps(job)]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=native_llama_cpp(python))


def random_chip(build: Build, model: str) -> Path:
    chip = CACHE / f"{model}.chip"
    if not chip.exists() or chip.stat().st_mtime < build.program.stat().st_mtime:
        build.compile(model, chip, "--weights", "random")
    return chip


def compare(build: Build, model: str, head: str) -> None:
    chip = random_chip(build, model)
    ours, theirs = [], []
    with start_baseline(build, model, head) as baseline:
        assert baseline.stdin and baseline.stdout
        for _ in range(ROUNDS):
            print(file=baseline.stdin, flush=True)
            theirs += json.loads(baseline.stdout.readline() or sys.exit("error: the baseline stopped"))
            run = build.generate(chip, PROMPT_TOKENS, REPLY_TOKENS)
            simulation = run.json()["simulation"]
            rates = {phase: simulation[f"host_{phase}_tokens_per_s"] for phase in ("decode", "prefill")}
            ours.append({**rates, "cpu_s": run.cpu_s})
    bandwidth = float(build.helper("bandwidth", build.threads).output)

    say(model, f"{PROMPT_TOKENS} in, {REPLY_TOKENS} out, best of {ROUNDS}; llama.cpp in Q4_0 with a {head} head")
    for phase in ("decode", "prefill"):
        our_rate, their_rate = (max(run[phase] for run in runs) for runs in (ours, theirs))
        rates_text = f"{our_rate:.1f} tok/s", f"llama.cpp: {their_rate:.1f} tok/s"
        row(f"`{model}`, {phase}", *rates_text, f"{our_rate / their_rate:.2f}")
    our_cpu_s, their_cpu_s = (min(run["cpu_s"] for run in runs) for runs in (ours, theirs))
    say("  CPU time", f"{our_cpu_s:.1f} s with start-up, llama.cpp {their_cpu_s:.1f} s without")
    say("  ROM", describe_rom(chip))
    reached = streamed_bytes(chip)[0] * max(run["decode"] for run in ours)
    speeds = f"{reached / 1e9:.1f} GB/s", f"The machine: {bandwidth / 1e9:.1f} GB/s"
    row(f"`{model}`, memory bandwidth in decode", *speeds, f"{reached / bandwidth:.0%}")
