"""Runs the built programs, and measures their time and memory."""

import json
import os
import platform
import shlex
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hardwire" / "bench"
FULL_SIZE = "llama-3.1-8b"
MIB = 1 << 20
HEAP_POLL_S = 0.01


@dataclass
class Measured:
    output: str
    wall_s: float
    cpu_s: float
    resident_bytes: int  # The peak, with mapped files.
    heap_bytes: int  # The peak of anonymous memory, as polled.

    def json(self) -> Any:
        return json.loads(self.output)

    def __str__(self) -> str:
        return (
            f"{self.wall_s:,.2f} s wall, {self.cpu_s:,.2f} s CPU, {self.heap_bytes / MIB:,.0f} MiB peak heap, "
            f"{self.resident_bytes / MIB:,.0f} MiB with mapped files"
        )


def proc_field(file: str, name: str) -> str:
    """The value on the first `name: value` line of a file under /proc, or nothing."""
    fields = (line.partition(":") for line in Path("/proc", file).read_text().splitlines())
    return next((value.strip() for key, _, value in fields if key.strip() == name), "")


def proc_bytes(file: str, name: str) -> int:
    return 1024 * int(proc_field(file, name).removesuffix(" kB") or 0)


def measure(*command: object) -> Measured:
    words = [str(word) for word in command]
    heap_bytes = 0
    ended = threading.Event()

    def poll_heap(pid: int) -> None:
        nonlocal heap_bytes
        while not ended.wait(HEAP_POLL_S):
            heap_bytes = max(heap_bytes, proc_bytes(f"{pid}/status", "RssAnon"))

    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(words, stdout=output)
        poller = threading.Thread(target=poll_heap, args=[process.pid], daemon=True)
        poller.start()
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)  # Leaves its /proc folder for the poller.
        wall_s = time.perf_counter() - start
        ended.set()
        poller.join()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            sys.exit(f"error: {shlex.join(words)} ended with status {process.returncode}")
        output.seek(0)
        return Measured(output.read(), wall_s, usage.ru_utime + usage.ru_stime, 1024 * usage.ru_maxrss, heap_bytes)


@dataclass
class Build:
    folder: Path
    threads: int

    @property
    def program(self) -> Path:
        return self.folder / "bin" / "hardwire"

    @property
    def helper_program(self) -> Path:
        return self.folder / "bin" / "hardwire-bench"

    def hardwire(self, *words: object) -> Measured:
        return measure(self.program, *words, "--json")

    def helper(self, *words: object) -> Measured:
        return measure(self.helper_program, *words)

    def config(self, model: str) -> Any:
        return self.hardwire("presets", model).json()["model"]["config"]

    def compile(self, model: object, chip: Path, *options: str) -> Measured:
        return self.hardwire("compile", model, "-o", chip, "--threads", self.threads, *options)

    def generate(self, chip: Path, prompt_tokens: int, reply_tokens: int) -> Measured:
        prompt = ",".join(map(str, range(prompt_tokens)))
        options = ["--max-tokens", reply_tokens, "--ignore-eos", "--threads", self.threads]
        return self.hardwire("run", chip, "--token-ids", prompt, *options)


def python_with(requirements: str) -> list[str]:
    """The command for an interpreter that has those packages. With -P, no file here can take the place of one."""
    venv = subprocess.check_output([ROOT / "tools" / "venv", HERE / requirements], text=True).strip()
    return [f"{venv}/bin/python", "-P"]


def machine() -> str:
    flags = proc_field("cpuinfo", "flags").split()
    features = [flag for flag in ("avx2", "avx512_vnni") if flag in flags]
    cores, memory_gib = len(os.sched_getaffinity(0)), proc_bytes("meminfo", "MemTotal") / (1 << 30)
    name = proc_field("cpuinfo", "model name") or platform.machine()
    return ", ".join([name, *features, f"{cores} cores", f"{memory_gib:.0f} GiB"])


def say(label: str, text: object) -> None:
    print(f"  {label:<30}{text}", flush=True)
