"""The harnesses in tests/rtl/proofs, which state each module's properties, and the faults that they must catch."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

from model_checker import labels
from programs import CannotRun
from sources import ROOT, hollow, named_in, paths_for

FOLDER = ROOT / "tests/rtl/proofs"
SHARED = ["job_pkg", "power_on", "card_enable"]


@dataclass(frozen=True)
class Fault:
    """A change to the module's text, and the assertion that must then fail."""

    breaks: str
    old: str
    new: str


@dataclass(frozen=True)
class Harness:
    module: str
    sizes: list[dict[str, int]]  # Sets of parameters. Faults are planted at the first.
    long_sizes: list[dict[str, int]]
    faults: list[Fault]

    @property
    def path(self) -> Path:
        return FOLDER / f"{self.module}_proof.sv"

    def parameters(self) -> list[str]:
        return re.findall(r"^\s*parameter int unsigned (\w+)", self.path.read_text(), re.MULTILINE)

    def labels(self, kind: str) -> list[str]:
        return labels(self.path.read_text(), kind)

    def paths(self, scratch: Path) -> list[Path]:
        """Every source, after those that it uses. A memory macro is hollow, so it may hold anything."""
        own = [*(FOLDER / f"{name}.sv" for name in SHARED), self.path]
        named = dict.fromkeys(name for path in own for name in named_in(path.read_text()))
        paths = dict.fromkeys(path for name in named for path in paths_for(name, scratch))
        return [hollow(path, scratch) if path.stem.endswith("_macro") else path for path in [*paths, *own]]

    def plant(self, fault: Fault, texts: dict[str, str]) -> dict[str, str]:
        text = texts[self.module]
        if (count := text.count(fault.old)) != 1:
            raise CannotRun(f"proofs.toml expects `{fault.old}` once in {self.module}.sv, not {count} times")
        return {**texts, self.module: text.replace(fault.old, fault.new)}

    def unchallenged(self) -> list[str]:
        """The assertions that no fault is meant to break. A lemma only helps the solver, so it needs none."""
        broken = {fault.breaks for fault in self.faults}
        return [label for label in self.labels("assert") if label not in broken and not label.startswith("lemma_")]


def read_harnesses() -> dict[str, Harness]:
    listed = tomllib.loads((FOLDER / "proofs.toml").read_text())
    for path in FOLDER.glob("*_proof.sv"):
        if path.stem.removesuffix("_proof") not in listed:
            raise CannotRun(f"proofs.toml has no entry for {path.name}")
    return {
        module: Harness(
            module, entry.get("sizes", [{}]), entry.get("long_sizes", []), [Fault(**row) for row in entry["faults"]]
        )
        for module, entry in listed.items()
    }
