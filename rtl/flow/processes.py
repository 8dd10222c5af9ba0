"""The processes that blocks are routed on, and their files."""

import re
from dataclasses import dataclass
from pathlib import Path

from programs import locate, unzipped


@dataclass(frozen=True)
class Process:
    name: str
    libraries: list[str]  # Patterns of file names, as are the next two.
    lefs: list[str]  # The technology's first.
    extraction_rules: str | None
    cell_layouts: str | None  # The GDS, where Magic has rules to check a block against.
    units_per_um: int
    volts: float  # Of the libraries' corner.
    nand2: str  # The unit of a gate count.
    buffer: tuple[str, str, str]  # The cell, its input and its output.
    tie_high: tuple[str, str]  # The cell and its output.
    tie_low: tuple[str, str]
    unused_cells: list[str]
    input_delay_ps: float  # From a register's clock to its output.
    output_delay_ps: float  # A register's set-up time.
    output_load_ff: float


ASAP7 = Process(
    name="asap7",
    libraries=[f"asap7sc7p5t_{kind}_RVT_SS_nldm_*.lib" for kind in ("AO", "INVBUF", "OA", "SEQ", "SIMPLE")],
    lefs=["asap7_tech_1x_*.lef", "asap7sc7p5t_28_R_1x_*.lef"],
    extraction_rules="rcx_patterns.rules",
    cell_layouts=None,
    units_per_um=4000,
    volts=0.63,
    nand2="NAND2xp33_ASAP7_75t_R",
    buffer=("BUFx2_ASAP7_75t_R", "A", "Y"),
    tie_high=("TIEHIx1_ASAP7_75t_R", "H"),
    tie_low=("TIELOx1_ASAP7_75t_R", "L"),
    # The router cannot reach the first two kinds' pins without a violation. The other wide gates are slow, and each
    # kind costs the router time. The rest are for delay, scan and clocks, or larger than a flip-flop need be.
    unused_cells=[
        *("A2O1*", "O2A1*", "*33[123x]*", "*32[12x]*", "*311*", "*31x*", "*5x*", "*x1p5*"),
        *("HB*", "SDF*", "CKINV*", "ICG*", "DFFHQx4*", "DFFL*", "DECAP*"),
    ],
    input_delay_ps=60,
    output_delay_ps=30,
    output_load_ff=1,
)
SKY130 = Process(
    name="sky130",
    libraries=["sky130hd_tt.lib"],
    lefs=["sky130_fd_sc_hd.tlef", "sky130_fd_sc_hd_merged.lef"],
    extraction_rules=None,
    cell_layouts="sky130_fd_sc_hd.gds",
    units_per_um=1000,
    volts=1.8,
    nand2="sky130_fd_sc_hd__nand2_1",
    buffer=("sky130_fd_sc_hd__buf_2", "A", "X"),
    tie_high=("sky130_fd_sc_hd__conb_1", "HI"),
    tie_low=("sky130_fd_sc_hd__conb_1", "LO"),
    unused_cells=[
        f"sky130_fd_sc_hd__{cells}*"  # buf_16 itself breaks a rule of Magic's, licon.8a.
        for cells in ("probe", "lpflow", "dly", "clkdly", "sdf", "sed", "edf", "buf_16")
    ],
    input_delay_ps=300,
    output_delay_ps=100,
    output_load_ff=5,
)
PROCESSES = {process.name: process for process in (ASAP7, SKY130)}


def unpack(pattern: str, pdk_files: Path, folder: Path) -> Path:
    """Copies a file from anywhere below `pdk_files` into the folder."""
    file = locate(pdk_files, pattern)
    copy = folder / file.name.removesuffix(".gz")
    copy.write_bytes(unzipped(file))
    return copy


@dataclass
class Kit:
    """A process with its files."""

    process: Process
    pdk_files: Path
    libraries: list[Path]
    lefs: list[Path]
    extraction_rules: Path | None
    cells: dict[str, str]  # The text of each Liberty cell.

    @staticmethod
    def read(process: Process, pdk_files: Path, folder: Path) -> "Kit":
        libraries = [unpack(pattern, pdk_files, folder) for pattern in process.libraries]
        lefs = [unpack(pattern, pdk_files, folder) for pattern in process.lefs]
        # The router's windows overlap by a fixed number of database units, which is 2 µm if a unit is a nanometre.
        units = f"DATABASE MICRONS {process.units_per_um}"
        lefs[0].write_text(re.sub(r"DATABASE MICRONS \d+", units, lefs[0].read_text()))
        rules = unpack(process.extraction_rules, pdk_files, folder) if process.extraction_rules else None
        cells: dict[str, str] = {}
        for library in libraries:
            _, *pieces = re.split(r'\bcell\s*\("?(\w+)"?\)', library.read_text())
            cells.update(zip(pieces[::2], pieces[1::2], strict=True))
        return Kit(process, pdk_files, libraries, lefs, rules, cells)

    def nand2_um2(self) -> float:
        return float(re.findall(r"\barea\s*:\s*([\d.]+)", self.cells[self.process.nand2])[0])
