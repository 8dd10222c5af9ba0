"""Reads SKY130's design rules and transistor models from a folder of the process's files."""

import gzip
import re
import zlib
from dataclasses import dataclass
from pathlib import Path

from eda import CannotRun

DEVICES = ("sky130_fd_pr__nfet_01v8", "sky130_fd_pr__pfet_01v8")
TECH_OPTIONS = {"METAL5", "MIM", "REDISTRIBUTION"}  # Those of sky130A.


@dataclass(frozen=True)
class Corner:
    process: str
    volts: float
    celsius: int

    def __str__(self) -> str:
        return f"{self.process}, {self.volts:.2f} V, {self.celsius} °C"


# The corners at which SKY130's standard cells are characterised.
CORNERS = {"ss": Corner("ss", 1.60, 100), "tt": Corner("tt", 1.80, 25), "ff": Corner("ff", 1.95, -40)}


def locate(pdk: Path, pattern: str) -> Path:
    """A file anywhere below the folder, which may be gzipped."""
    for file in sorted([*pdk.rglob(pattern), *pdk.rglob(pattern + ".gz")]):
        return file
    raise CannotRun(
        f"{pdk} has no {pattern}\n  try: a --pdk-files folder with the files that docs/rom.md and docs/route.md list"
    )


def unzipped(file: Path) -> bytes:
    try:
        return gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
    except (OSError, EOFError, zlib.error) as error:
        raise CannotRun(f"cannot read {file}: {error}") from error


def read(pdk: Path, name: str) -> str:
    return unzipped(locate(pdk, name)).decode(errors="replace")


def magic_rules(pdk: Path) -> str:
    """open_pdks' sky130.tech, with its conditions resolved."""
    lines: list[str] = []
    conditions: list[bool] = []
    for line in read(pdk, "sky130.tech").splitlines():
        directive, option = [*re.findall(r"#?\w+", line), "", ""][:2]
        if directive in ("#ifdef", "#ifndef"):
            conditions.append((option in TECH_OPTIONS) == (directive == "#ifdef"))
        elif directive == "#else" and conditions:
            conditions[-1] = not conditions[-1]
        elif directive == "#endif" and conditions:
            conditions.pop()
        elif all(conditions):
            lines.append(line.replace("TECHNAME", "sky130A"))
    return "\n".join(lines) + "\n"


def statements(spice: str) -> list[str]:
    """Without comments, and each on one line."""
    text = re.sub(r"(?m)^\s*\*.*\n|\s[$;].*", "", spice)
    return re.sub(r"\n\s*\+", " ", text).splitlines()


def values(statement: str) -> dict[str, str]:
    return dict(re.findall(r"(\w+)\s*=\s*(\{[^}]*\}|'[^']*'|\S+)", statement))


def device_models(pdk: Path, corner: Corner, sizes: set[tuple[float, float]]) -> str:
    """The BSIM models for transistors of these widths and lengths, in microns.

    The PDK puts all of a device's size bins inside a subcircuit, which ngspice would copy for every transistor. Here
    they stand alone, and are otherwise unchanged.
    """

    def holds_a_size(model: str) -> bool:
        limit = {key: float(values(model)[key]) * 1e6 for key in ("wmin", "wmax", "lmin", "lmax")}
        slack = 1e-6
        return any(
            limit["wmin"] - slack <= width <= limit["wmax"] + slack
            and limit["lmin"] - slack <= length <= limit["lmax"] + slack
            for width, length in sizes
        )

    parameters: dict[str, str] = {}
    models = []
    parts = [f"{corner.process}.corner", "mismatch.corner", f"{corner.process}.pm3"]
    for name in ["lod.spice", *(f"{device}__{part}.spice" for device in DEVICES for part in parts)]:
        for statement in statements(read(pdk, name)):
            if statement.startswith(".param"):
                parameters |= values(statement)
            elif statement.startswith(".model") and holds_a_size(statement):
                models.append(statement)
    # Among these are the subcircuit's l, w and mult, which only scale mismatch terms that are zero.
    used = set(re.findall(r"\w+", " ".join(re.findall(r"\{[^}]*\}", " ".join(models)))))
    return "\n".join([*(f".param {name}={value}" for name, value in parameters.items() if name in used), *models])
