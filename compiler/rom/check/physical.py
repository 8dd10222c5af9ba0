"""DRC and extraction with Magic, and LVS with netgen."""

import re
import shutil
from pathlib import Path

from eda import Failed, broke, run
from pdk import DEVICES, magic_rules

MAGIC_SCRIPT = """
drc off
gds read rom.gds
load {name}
select top cell
if {{{with_rules:d}}} {{
  drc style drc(full)
  drc euclidean on
  drc on
  drc check
  drc catchup
  foreach {{rule places}} [drc listall why] {{ puts "VIOLATION [llength $places] of $rule" }}
  drc off
}}
extract all
ext2spice lvs
ext2spice -o devices.spice
ext2spice cthresh 0
ext2spice -o extracted.spice
puts "FINISHED [tech name]"
quit -noprompt
"""

NETGEN_SETUP = """
foreach circuit {{1 2}} {{
  foreach device {{{devices}}} {{
    permute "-circuit$circuit $device" 1 3
    property "-circuit$circuit $device" tolerance {{w 0.001}} {{l 0.001}}
    property "-circuit$circuit $device" delete as ad ps pd
  }}
}}
"""


def check_rules_and_extract(gds: Path, name: str, pdk: Path, folder: Path, with_rules: bool) -> list[str]:
    """Returns the violations. Leaves devices.spice in the folder, and extracted.spice, which adds the capacitances."""
    shutil.copyfile(gds, folder / "rom.gds")
    (folder / "sky130A.tech").write_text(magic_rules(pdk))
    (folder / "check.tcl").write_text(MAGIC_SCRIPT.format(name=name, with_rules=with_rules))
    log = run("magic", ["-dnull", "-noconsole", "-norcfile", "-T", "sky130A.tech", "check.tcl"], folder)
    # Magic makes an empty cell for a name that it does not know, and finds no fault in it.
    extracted = folder / "extracted.spice"
    if "FINISHED sky130A" not in log or not extracted.exists() or DEVICES[0] not in extracted.read_text():
        raise broke("magic", log)
    return re.findall(r"^VIOLATION (.*)", log, re.MULTILINE)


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
