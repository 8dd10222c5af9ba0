"""Merges the counts that models left in a folder, writes a report, and fails if the RTL is not covered well enough.

usage: coverage.py COUNTS_DIR REPORT_FILE

docs/rtl.md says what a point is.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from sources import FILES, RTL, without_comments

LINE_FLOOR, TOGGLE_FLOOR = 0.95, 0.90


@dataclass
class Module:
    lines: dict[tuple[int, str, str], bool] = field(default_factory=dict)  # By line, column and kind.
    signals: dict[tuple[str, int], tuple[int, int]] = field(default_factory=dict)  # An element's bits, and those seen.

    def counts(self) -> tuple[int, int, int, int]:
        """Line points covered and in all, then toggle points."""
        toggled = sum(seen.bit_count() for _, seen in self.signals.values())
        return sum(self.lines.values()), len(self.lines), toggled, sum(bits for bits, _ in self.signals.values())


@cache
def instances_in(module: str) -> dict[str, str]:
    text = without_comments(FILES[module].read_text())
    found = re.findall(r"^\s*(\w+)\s+(?:#\s*\([^;]*?\)\s*)?(u_\w+)\s*\(", text, re.MULTILINE)
    return {instance: kind for kind, instance in found if kind in FILES}


@cache
def locate(scope: str) -> tuple[str, str] | None:
    """The module that a scope lies in, and the generate scopes within that module. None under a test's own module."""
    module, *path = re.sub(r"\[\d+\]", "", scope).split(".")[1:]
    if module not in FILES:
        return None
    inner = ""
    for step in path:
        if step.startswith("u_"):
            module, inner = instances_in(module)[step], ""
        else:
            inner += step + "."
    return module, inner


def merge(folder: Path) -> dict[str, Module]:
    modules: dict[str, Module] = defaultdict(Module)
    for file in folder.glob("*.lines"):
        for keys, count in re.findall(r"^C '\x01(.*)' (\d+)$", file.read_text(), re.MULTILINE):
            point = dict(pair.split("\x02") for pair in keys.split("\x01"))
            if (name := Path(point["f"]).stem) in FILES:
                place = (int(point["l"]), point["n"], point["o"])
                modules[name].lines[place] = modules[name].lines.get(place, False) or count != "0"
    for line in {line for file in folder.glob("*.toggles") for line in file.read_text().splitlines()}:
        scope, signal, width, *masks = line.split()
        if located := locate(scope):
            signals = modules[located[0]].signals
            for element, mask in enumerate(masks):
                bits, seen = signals.get((located[1] + signal, element), (0, 0))
                signals[located[1] + signal, element] = (max(bits, int(width)), seen | int(mask, 16))
    return modules


def gaps_in(name: str, module: Module) -> list[str]:
    path = FILES[name].relative_to(RTL)
    gaps = [f"{path}:{line}: {kind} never ran" for (line, _, kind), ran in sorted(module.lines.items()) if not ran]
    stuck: dict[str, int] = defaultdict(int)
    for (signal, _), (bits, seen) in sorted(module.signals.items()):
        stuck[signal] += bits - seen.bit_count()
    return gaps + [f"{path}: {signal} has {count} bits that never toggled" for signal, count in stuck.items() if count]


def totals(modules: Iterable[Module]) -> list[int]:
    return [sum(column) for column in zip(*(module.counts() for module in modules), strict=True)]


def row(title: str, modules: Iterable[Module]) -> str:
    lines, all_lines, bits, all_bits = totals(modules)
    shares = (
        f"{part / whole:7.1%} of {whole:<8}" if whole else " " * 19
        for part, whole in [(lines, all_lines), (bits, all_bits)]
    )
    return f"{title:28}{''.join(shares)}".rstrip()


def main() -> int:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    modules = merge(Path(sys.argv[1]))
    if never_built := [name for name in FILES if name not in modules and not name.endswith("_pkg")]:
        print(f"error: no test ran {', '.join(never_built)}", file=sys.stderr)
        return 1
    folders: dict[str, list[Module]] = defaultdict(list)
    for name, module in modules.items():
        folders[str(FILES[name].parent.relative_to(RTL))].append(module)
    summary = [f"{'':30}{'line':19}toggle", *(row(*folder) for folder in sorted(folders.items()))]
    summary.append(row("all", modules.values()))
    by_module = [row(name, [module]) for name, module in sorted(modules.items())]
    gaps = [gap for name, module in sorted(modules.items()) for gap in gaps_in(name, module)]
    Path(sys.argv[2]).write_text("\n".join([*summary, "", *by_module, "", *gaps, ""]))
    print("\n".join(summary), f"{sys.argv[2]} lists what is not covered", sep="\n")

    lines, all_lines, bits, all_bits = totals(modules.values())
    if lines < LINE_FLOOR * all_lines or bits < TOGGLE_FLOOR * all_bits:
        print(f"error: coverage must be {LINE_FLOOR:.0%} of lines and {TOGGLE_FLOOR:.0%} of toggles", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
