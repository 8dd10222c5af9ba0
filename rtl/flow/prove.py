#!/usr/bin/env python3
"""Proves the RTL's queues, arbiters, counters, rounding and saturation, for every input and any number of cycles.

At each set of parameters, every assertion must hold and every cover must be reachable. Then faults are planted in a
copy of the RTL, and each must break its assertion. Anything else, a timeout included, is a failure.
$YOSYS names another copy of Yosys. It needs read_slang, as 0.69 has.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harnesses import Fault, Harness, read_harnesses
from model_checker import Model, find_abc
from programs import CannotRun
from sources import ROOT, parameter

WAVES = ROOT / "build/proofs"
MAX_TIMEOUT_S = 1_000_000


def title(module: str, size: dict[str, int]) -> str:
    return " ".join([module, *(f"{name}={value}" for name, value in size.items())])


@dataclass
class Prover:
    """Each check returns what it found, or raises a CannotRun."""

    scratch: Path
    waves: Path
    timeout_s: float

    def prove(self, harness: Harness, texts: dict[str, str], size: dict[str, int]) -> str:
        model = Model(texts, size, self.scratch, self.timeout_s)
        covers = harness.labels("cover")
        assertions = {*harness.labels("assert"), *model.labels} - set(covers)
        if counterexample := model.prove(model.outputs(assertions)):
            file = self.waves / f"{title(harness.module, size).replace(' ', '-')}.vcd"
            model.write_waves(file)
            raise CannotRun(f"{counterexample.label} fails in cycle {counterexample.cycle}\n  counterexample: {file}")
        if not covers:
            raise CannotRun("the harness has no cover, so its assumptions might exclude everything")
        for output in model.outputs(covers):
            if not model.refute([output]):
                raise CannotRun(f"the cover {model.labels[output]} cannot be reached, so the proof may be vacuous")
        if unchallenged := harness.unchallenged():
            raise CannotRun(f"proofs.toml has no fault that breaks {', '.join(unchallenged)}")
        return f"proved; assertions: {len(assertions)}, covers: {len(covers)}"

    def catch(self, harness: Harness, texts: dict[str, str], fault: Fault) -> str:
        model = Model(harness.plant(fault, texts), harness.sizes[0], self.scratch, self.timeout_s)
        if counterexample := model.refute(model.outputs([fault.breaks])):
            return f"caught in cycle {counterexample.cycle}"
        raise CannotRun(f"the assertion still holds with `{fault.new}` in place of `{fault.old}`")

    def checks(self, harness: Harness, sizes: list[dict[str, int]]) -> Iterator[tuple[str, Callable[[], str]]]:
        texts = {path.stem: path.read_text() for path in harness.paths(self.scratch)}
        for size in sizes:
            yield title(harness.module, size), partial(self.prove, harness, texts, size)
        for fault in harness.faults:
            yield f"{harness.module}, fault for {fault.breaks}", partial(self.catch, harness, texts, fault)


def parse_arguments(harnesses: dict[str, Harness]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("module", nargs="?", choices=harnesses, metavar="MODULE", help=f"one of {', '.join(harnesses)}")
    parser.add_argument("size", nargs="*", type=parameter, metavar="NAME=VALUE", help="replaces the listed sets")
    parser.add_argument("--long", action="store_true", help="also prove the larger sets of parameters")
    parser.add_argument("--timeout", type=float, default=300, metavar="SECONDS", help="for ABC (default: 300)")
    parser.add_argument("--waves", type=Path, default=WAVES, metavar="FOLDER", help=f"for counterexamples ({WAVES})")
    arguments = parser.parse_args()
    if not 0 < arguments.timeout <= MAX_TIMEOUT_S:
        parser.error(f"--timeout must be above 0, and at most {MAX_TIMEOUT_S}")
    if arguments.long and arguments.size:
        parser.error("--long takes no parameters")
    for name, value in arguments.size:
        known = harnesses[arguments.module].parameters()
        if name not in known:
            parser.error(f"{arguments.module}'s proof has no parameter {name}; it has {', '.join(known) or 'none'}")
        if value < 0:
            parser.error(f"{name} must not be negative")
    return arguments


def main() -> int:
    harnesses = read_harnesses()
    arguments = parse_arguments(harnesses)
    find_abc()
    passed = failed = 0
    with tempfile.TemporaryDirectory() as scratch:
        prover = Prover(Path(scratch), arguments.waves, arguments.timeout)
        for harness in [harnesses[arguments.module]] if arguments.module else harnesses.values():
            listed = harness.sizes + (harness.long_sizes if arguments.long else [])
            for name, check in prover.checks(harness, [dict(arguments.size)] if arguments.size else listed):
                start = time.monotonic()
                try:
                    print(f"{name}: {check()} ({time.monotonic() - start:.1f} s)", flush=True)
                    passed += 1
                except CannotRun as failure:
                    print(f"error: {name}: {failure}", file=sys.stderr)
                    failed += 1
    print(f"{passed} of {passed + failed} checks passed")
    return 1 if failed else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (CannotRun, OSError) as failure:
        sys.exit(f"error: {failure}")
