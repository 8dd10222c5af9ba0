"""DRC and extraction with Magic, and LVS with netgen."""

import re
import shutil
from pathlib import Path

from eda import Failed, broke, run
from pdk import DEVICES, magic_rules

# Magic's commands.
CHECK_RULES = """
drc style drc(full); drc euclidean on; drc on; drc check; drc catchup
foreach {rule places} [drc listall why] { puts "VIOLATION [llength $places] of $rule, first at [lindex $places 0]" }
drc off
"""
EXTRACT = "extract all; ext2spice lvs; ext2spice -o devices.spice; ext2spice cthresh 0; ext2spice -o extracted.spice"

NETGEN_SETUP = """
foreach circuit {{1 2}} {{
  foreach device {{{devices}}} {{
    permute "-circuit$circuit $device" 1 3
    property "-circuit$circuit $device" tolerance {{w 0.001}} {{l 0.001}}
    property "-circuit$circuit $device" delete as ad ps pd
  }}
}}
"""


def magic(step: str, commands: list[str], pdk: Path, folder: Path) -> str:
    """Runs commands under SKY130's rules. Returns the output, and leaves it and the script under the step's name."""
    (folder / "sky130A.tech").write_text(magic_rules(pdk))
    script = ["drc off", *commands, 'puts "FINISHED [tech name]"', "quit -noprompt\n"]
    (folder / f"{step}.tcl").write_text("\n".join(script))
    (folder / f"{step}.log").unlink(missing_ok=True)
    log = run("magic", ["-dnull", "-noconsole", "-norcfile", "-T", "sky130A.tech", f"{step}.tcl"], folder)
    (folder / f"{step}.log").write_text(log)
    if "FINISHED sky130A" not in log:
        raise broke("magic", log)
    return log


def violations_in(log: str) -> list[str]:
    """For each broken rule, a line that starts with its number of violations."""
    return re.findall(r"^VIOLATION (.*)", log, re.MULTILINE)


def check_rules_and_extract(gds: Path, name: str, pdk: Path, folder: Path, with_rules: bool) -> list[str]:
    """Returns the violations. Leaves devices.spice in the folder, and extracted.spice, which adds the capacitances."""
    shutil.copyfile(gds, folder / "rom.gds")
    load = f"gds read rom.gds; load {name}; select top cell"
    log = magic("check", [load, CHECK_RULES if with_rules else "", EXTRACT], pdk, folder)
    # Magic makes an empty cell for a name that it does not know, and finds no fault in it.
    extracted = folder / "extracted.spice"
    if not extracted.exists() or DEVICES[0] not in extracted.read_text():
        raise broke("magic", log)
    return violations_in(log)


def compare_netlists(schematic: Path, name: str, folder: Path) -> None:
    shutil.copyfile(schematic, folder / "schematic.spice")
    (folder / "setup.tcl").write_text(NETGEN_SETUP.format(devices=" ".join(DEVICES)))
    log = run(
        "netgen-lvs",
        ["-batch", "lvs", f"devices.spice {name}", f"schematic.spice {name}", "setup.tcl", "lvs.txt"],
        folder,
    )
    if "LVS Done" not in log:
        raise broke("netgen-lvs", log)
    report = log + (folder / "lvs.txt").read_text()
    objection = re.search(
        r"(?i).*(do not match|property error|\*\*mismatch|failed pin matching|no matching pin).*", report
    )
    if objection or "Circuits match uniquely" not in report:
        reason = objection[0].strip() if objection else "no unique match"
        raise Failed(f"LVS found that the layout differs from rom.spice: {reason}")
