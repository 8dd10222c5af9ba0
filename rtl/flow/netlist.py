"""Turns a module of the RTL into a netlist of a process's cells, with Yosys."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from processes import Kit
from programs import run
from sources import hollow

# For each goal, the options of `synth` that choose its adders, and ABC's mapping. Choices among equivalent structures
# (&dch) save area, but undo a fast adder's.
GOALS = {
    "area": ("", "&get -n; &dch; &nf; &put"),
    "speed": ("-extra-map +/choices/han-carlson.v", "&get -n; &nf; &put"),
    "top speed": ("-extra-map +/choices/sklansky.v", "balance; map -G 500"),  # Where no placer will size the gates.
}
# ABC's own script adds no buffers, so its delays mean nothing. Without a driver it takes a flip-flop's output to be
# infinitely strong, and leaves it any number of loads.
ABC_SCRIPT = "read_constr {folder}/driver.sdc; strash; {mapping}; topo; buffer -p -c -N 10; upsize -c; dnsize -c"


def elaboration(
    module: str, parameters: Mapping[str, int | str], files: list[Path], folder: Path, parts: Sequence[str] = ()
) -> list[str]:
    """Yosys commands that read a module, and fail on a latch.

    The module is flat but for the instances in `parts`, whose cells keep the instance's name before their own. Memory
    macros' pins become ports, unless `files` has the Verilog models of compiled ROMs, which then stay as cells.
    """
    models = [file for file in files if file.name == "rom.v"]
    files = [hollow(file, folder) if file.stem.endswith("_macro") else file for file in files if file not in models]
    if models:
        files = [etched_rom(models, folder) if file.stem == "rom_macro" else file for file in files]
    options = ["--ignore-assertions", "--keep-hierarchy", "--unroll-limit=10000000", "--top", module]
    options += [f"-G{name}={value}" for name, value in parameters.items()]
    return [
        *(f"read_verilog -lib {model}" for model in models),
        " ".join(["read_slang", *options, *map(str, files)]),
        *([] if models else ["blackbox *_macro$*"]),
        f"hierarchy -top {module}",
        *(f"setattr -set keep_hierarchy 1 {module}/c:*{part}" for part in parts),
        "flatten",
        "expose -evert t:*_macro$*",
        "delete -output o:*.clk_i",
        "opt_clean",
        "select -assert-none t:$*latch* t:$sr",
    ]


def etched_rom(models: list[Path], folder: Path) -> Path:
    """A rom_macro that holds the compiled ROM of its Name. Each model lies in a folder of that name."""
    choices = []
    for model in models:
        address_bits = json.loads(model.with_suffix(".json").read_text())["address_bits"]
        ports = f".clk_i, .enable_i, .address_i({address_bits}'(address_i)), .data_o"
        choices.append(f'if (Name == "{model.parent.name}") {model.parent.name} u_macro ({ports});')
    text = (folder / "rom_macro.sv").read_text().replace("endmodule", "\n".join([*choices, "endmodule"]))
    (folder / "etched_rom.sv").write_text(text)
    return folder / "etched_rom.sv"


def write_abc_script(mapping: str, driver: str, load_ff: float, folder: Path) -> None:
    (folder / "abc.script").write_text(ABC_SCRIPT.format(folder=folder, mapping=mapping).replace("; ", "\n") + "\n")
    (folder / "driver.sdc").write_text(f"set_driving_cell {driver}\nset_load {load_ff}\n")


def use_plain_names(verilog: Path, unsigned: bool = False) -> None:
    """OpenSTA does not take every escaped name, nor the word `signed`, which a netlist of cells does not need."""
    text = re.sub(r"\\(\S+) ", lambda name: re.sub(r"\W", "_", name[1]) + " ", verilog.read_text())
    verilog.write_text(text.replace(" signed ", " ") if unsigned else text)


def write_reference(elaborate: list[str], folder: Path) -> str:
    """Writes reference.v, which is the RTL in plain Verilog. Returns a digest that only a change of logic changes."""
    hide = ["bwmuxmap", "rename -hide w:* x:* %d c:*", "opt_clean -purge"]
    run("yosys", ["-s"], [*elaborate, *hide, "write_verilog -noattr reference.v"], folder, "reference")
    use_plain_names(folder / "reference.v")
    logic = re.sub(r"/\*.*?\*/", "", (folder / "reference.v").read_text())
    return hashlib.sha256(logic.encode()).hexdigest()[:16]


def mapping(module: str, goal: str, booth: Sequence[str], kit: Kit, folder: Path) -> list[str]:
    """Yosys commands that map a module. The parts in `booth` get Booth multipliers, which are smaller and slower."""
    process = kit.process
    adders, covering = GOALS[goal]
    write_abc_script(covering, process.buffer[0], process.output_load_ff, folder)
    cells = " ".join(f"-liberty {file}" for file in kit.libraries)
    cells += "".join(f" -dont_use {cell}" for cell in unused_cells(kit))
    return [
        *(f"{step} {module}/c:*{part} %M" for part in booth for step in ("opt", "wreduce", "opt_clean", "booth")),
        f"synth -top {module} -noabc {adders}",
        "rename -wire t:$_*DFF*",  # For the timing reports.
        f"dfflibmap {cells}",
        f"abc {cells} -script abc.script",
        "setundef -zero",
        "splitnets",
        "opt_clean -purge",
        f"hilomap -singleton -hicell {' '.join(process.tie_high)} -locell {' '.join(process.tie_low)}",
        f"insbuf -buf {' '.join(process.buffer)}",
    ]


def write_mapped(commands: list[str], folder: Path) -> str:
    """Writes mapped.v, and returns Yosys's output."""
    log = run("yosys", ["-s"], [*commands, "write_verilog -noattr -noexpr -simple-lhs mapped.v"], folder, "map")
    use_plain_names(folder / "mapped.v", unsigned=True)
    return log


def unused_cells(kit: Kit) -> list[str]:
    return [cell for cell in kit.cells if any(fnmatchcase(cell, pattern) for pattern in kit.process.unused_cells)]
