"""The rows of the tables in docs/benchmarks.md. A row is known by its first cell."""

from measure import ROOT

PAGE = ROOT / "docs" / "benchmarks.md"
measured: dict[str, str] = {}


def row(name: str, *cells: object) -> None:
    measured[name] = " | ".join(["", name, *map(str, cells), ""]).strip()
    print(f"  {measured[name]}", flush=True)


def write_rows() -> None:
    """Rewrites the rows that were measured. Those that the page lacks, such as another model's, are left out."""
    lines = PAGE.read_text().splitlines()
    names = (line.split("|")[1].strip() if line.startswith("|") else "" for line in lines)
    PAGE.write_text("".join(f"{measured.get(name, line)}\n" for name, line in zip(names, lines, strict=True)))
