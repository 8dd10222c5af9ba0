#!/usr/bin/env python3
"""Puts one fault at a time in a copy of the RTL, rebuilds it, and sees whether the tests notice.

Build the tests first. Results go to BUILD/mutation as they come, and a later run on the same RTL goes on from there.
It fails if fewer than 95% of the mutants are caught.
"""

import argparse
import fcntl
import hashlib
import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from mutations import Mutation, mutations_of
from sources import FILES, LINKS, ROOT, RTL, UNITS, folder_of, needed_by, paths_for, roots

FLOOR = 0.95
# These have some logic that only a chip of two dies uses.
SERVE_LINKS = ("tile_unit", "stage", "stage_top", "dispatcher", "rom_macro")
TEXTS = {name: path.read_text() for name, path in FILES.items()}


def plan(seed: int) -> Iterator[Mutation]:
    """The RTL's folders take turns. A mutant's rank within its folder does not depend on the rest of the RTL."""

    def rank(mutation: Mutation) -> bytes:
        return hashlib.sha256(
            f"{seed} {mutation.module} {mutation.describe(TEXTS[mutation.module])[1]}".encode()
        ).digest()

    folders: dict[str, list[Mutation]] = defaultdict(list)
    for module, text in TEXTS.items():
        folders[folder_of(module)] += list(mutations_of(module, text))
    for turn in itertools.zip_longest(*(sorted(mutations, key=rank) for mutations in folders.values())):
        yield from filter(None, turn)


def programs_for(module: str) -> list[str]:
    """The test programs that run a module, the quickest first."""
    if folder_of(module) == "links":
        return ["tests_rtl_links"]
    programs = ["tests_sim_verilated"] if module in ("handshake_checker", "rom_macro") else []
    programs += [f"rtl_{unit}_test" for unit in UNITS if module in needed_by(unit)]
    return [*programs, "tests_rtl_chip", *(["tests_rtl_links"] if module in SERVE_LINKS else [])]


class Sandbox:
    """A copy of the RTL, with a cache of its own for the builds."""

    def __init__(self, build: Path) -> None:
        self.programs = build / "tests/bin"
        self.folder = build / "mutation"
        self.seconds: dict[str, float] = {}  # How long each test program takes with no fault.
        self.folder.mkdir(exist_ok=True)
        try:  # Another run's faults would decide this run's verdicts. The lock lasts until the process ends.
            fcntl.flock(os.open(self.folder, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            sys.exit(f"error: another run is using {self.folder}")
        for module in FILES:
            self.write(module, TEXTS[module])

    def write(self, module: str, text: str) -> None:
        path = self.folder / "rtl" / FILES[module].relative_to(RTL)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def builds(self) -> set[Path]:
        return {path for path in self.folder.glob("cache/hardwire/rtl/*") if not path.name.startswith("runtime")}

    def run(self, program: str, timeout_s: float | None) -> tuple[str, str]:
        """The verdict, and the test that gave it."""
        folders = {"HARDWIRE_RTL": self.folder / "rtl", "XDG_CACHE_HOME": self.folder / "cache"}
        process = subprocess.Popen(
            [self.programs / program, "--gtest_fail_fast", "--gtest_filter=-*Outside*"],
            env={**os.environ, **{name: str(path) for name, path in folders.items()}, "HARDWIRE_RTL_COVERAGE": ""},
            text=True,
            errors="replace",
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        try:
            output = process.communicate(timeout=timeout_s)[0]
        except subprocess.TimeoutExpired:
            return "hung", program
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        if process.returncode == 0:
            return "survived", ""
        if "could not build the RTL" in output:
            return "invalid", ""
        ran = [line.split()[3] for line in output.split("[  FAILED  ]")[0].splitlines() if line.startswith("[ RUN ")]
        return "caught", ran[-1] if ran else program

    def timeout_s(self, program: str) -> float:
        if program not in self.seconds:
            start = time.monotonic()
            verdict, test = self.run(program, None)
            if verdict != "survived":
                sys.exit(f"error: {test or program} fails with no fault put in")
            self.seconds[program] = time.monotonic() - start
        return 600 + 5 * self.seconds[program]  # With time to build every model again.

    def compiles(self, module: str, text: str) -> bool:
        """With Verilator's default warnings as errors, which refuse a fault that only changes a width."""
        tops = [*UNITS, "front_end", "stage", *LINKS, *roots()]
        top = next(name for name in tops if module in needed_by(name))
        copy = self.folder / FILES[module].name
        copy.write_text(text)
        files = [copy if file == FILES[module] else file for file in paths_for(top, self.folder)]
        status = subprocess.call(["verilator", "--lint-only", "--top-module", top, *files], stderr=subprocess.DEVNULL)
        copy.unlink()
        return status == 0

    def judge(self, mutation: Mutation) -> tuple[str, str]:
        text = TEXTS[mutation.module]
        if not self.compiles(mutation.module, mutation.apply(text)):
            return "invalid", ""
        for program in programs_for(mutation.module):
            timeout_s = self.timeout_s(program)
            kept = self.builds()
            self.write(mutation.module, mutation.apply(text))
            try:
                verdict, test = self.run(program, timeout_s)
            finally:
                self.write(mutation.module, text)
                for build in self.builds() - kept:
                    shutil.rmtree(build)
            if verdict != "survived":
                return verdict, test
        return "survived", ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100, help="mutants that compile (default: 100)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--retry", action="store_true", help="try the survivors again, after adding tests")
    arguments = parser.parse_args()
    if arguments.count < 1 or not (arguments.build / "tests/bin/tests_rtl_chip").exists():
        parser.error(f"--count must be 1 or more, and the tests must be built in {arguments.build}")

    sandbox = Sandbox(arguments.build.resolve())
    digest = hashlib.sha256("".join(TEXTS.values()).encode()).hexdigest()[:16]
    file = sandbox.folder / f"results-{digest}.json"
    results = json.loads(file.read_text()) if file.exists() else {}
    verdicts: Counter[str] = Counter()
    missed = []
    for mutation in plan(arguments.seed):
        name = "  ".join(mutation.describe(TEXTS[mutation.module]))
        if name not in results or (arguments.retry and results[name]["verdict"] == "survived"):
            verdict, test = sandbox.judge(mutation)
            results[name] = {"kind": mutation.kind, "verdict": verdict, "by": test}
            file.with_suffix(".new").write_text(json.dumps(results, indent=1, ensure_ascii=False))
            file.with_suffix(".new").replace(file)
            print(f"{verdict:9}{name}", flush=True)
        verdicts[results[name]["verdict"]] += 1
        if results[name]["verdict"] == "survived":
            missed.append(name)
        if verdicts.total() - verdicts["invalid"] == arguments.count:
            break

    caught = verdicts["caught"] + verdicts["hung"]
    print(f"\n{caught} of {caught + len(missed)} mutants were caught, {verdicts['hung']} of them by a timeout.")
    print(f"{verdicts['invalid']} more did not compile.", *(f"survivor: {name}" for name in missed), sep="\n")
    return 0 if caught >= FLOOR * (caught + len(missed)) else 1


if __name__ == "__main__":
    sys.exit(main())
