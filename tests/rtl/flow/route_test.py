"""The flow export, tools/route and tools/routed-figures, each on a small case.

usage: route_test.py HARDWIRE CLASS
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
sys.path.insert(0, str(ROOT / "rtl/flow"))

import activity  # noqa: E402
import geometry  # noqa: E402
from block_flow import faults, total  # noqa: E402
from processes import ASAP7, Kit  # noqa: E402
from programs import CannotRun, find, run  # noqa: E402

SKIPPED = 77
HARDWIRE = sys.argv.pop(1)
DATA = Path(os.environ.get("HARDWIRE_TEST_DATA", "/nonexistent"))
TINY = {
    "model_type": "llama",
    "num_hidden_layers": 1,
    "hidden_size": 64,
    "intermediate_size": 64,
    "num_attention_heads": 4,
    "vocab_size": 64,
}


class InAFolder(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.root = ROOT
        (self.folder / "tiny.json").write_text(json.dumps(TINY))

    def call(self, command, status=0):
        program, *arguments = command.split()
        start = [HARDWIRE] if program == "hardwire" else [sys.executable, "-B", self.root / f"rtl/flow/{program}.py"]
        result = subprocess.run([*start, *arguments], cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        return result.stdout + result.stderr

    def edit(self, file, old, new):
        self.assertIn(old, file.read_text())
        file.write_text(file.read_text().replace(old, new))

    def export_for_sky130(self):
        self.call("hardwire compile tiny.json --arch mini --set fabric.lanes=2048 --weights random -o chip")
        self.call("hardwire export chip --format flow --pdk sky130 -o flow")

    def use_a_copy(self):
        self.root = self.folder / "tree"
        for folder in ("rtl", "models/presets/technology", "compiler/rom/check"):
            shutil.copytree(ROOT / folder, self.root / folder)


class WithoutTools(InAFolder):
    def test_the_export_has_the_designs_clock_and_formats(self):
        settings = "--set kv.bits=6 --set weights.code_bits=4 --set technology.rated_clock_mhz=800 --set clock_mhz=800"
        for _ in range(2):
            self.call(f"hardwire export tiny.json --arch mini {settings} --format flow -o flow")
        parameters = {"CodeBits": 4, "KvBits": 6, "Trellis": 0}
        flow = {"pdk": "asap7", "clock_mhz": 800, "parameters": parameters, "macros": []}
        self.assertEqual(json.loads((self.folder / "flow/flow.json").read_text()), flow)
        self.edit(self.folder / "flow/flow.json", "800", "900")
        self.assertIn("flow.json was added or changed", self.call("hardwire export tiny.json --format flow -o flow", 2))

    def test_the_macros_hold_the_low_bits_of_the_tiles_words(self):
        self.export_for_sky130()
        self.call("hardwire export chip --format rom --bits 32 -o alone")
        macros = self.folder / "flow/macros"
        words = (macros / "stage0_tile0_0_code0/rom.hex").read_text()
        self.assertEqual(words, (self.folder / "alone/rom.hex").read_text())
        self.assertGreater(len(set(words.split())), 8)
        parameters = json.loads((self.folder / "flow/flow.json").read_text())["parameters"]
        for rom, depth in (("directory", "Matrices"), ("scales", "ScaleWords"), ("code0", "Code0Words")):
            self.assertEqual(len((macros / f"stage0_tile0_0_{rom}/rom.hex").read_text().split()), parameters[depth])

    def test_what_cannot_be_exported_is_refused(self):
        (self.folder / "deep.json").write_text(json.dumps(TINY | {"num_hidden_layers": 24}))
        self.call("hardwire compile deep.json --arch mini --weights random -o deep")
        for arguments, message in (
            ("tiny.json --format flow --pdk sky130", "a shape alone"),
            ("deep --format flow --pdk sky130", "a macro holds at most 1024"),
            ("deep --format rom --pdk asap7", "only for SKY130"),
            ("deep --format rtl --pdk asap7", "--pdk does not apply"),
        ):
            self.assertIn(message, self.call(f"hardwire export {arguments} -o out", 2))
        self.assertFalse((self.folder / "out").exists())

    def test_bad_input_is_refused_and_nothing_is_lost(self):
        self.call("hardwire export tiny.json --arch mini --format flow -o flow")
        for arguments, message in (
            (". -o out", "flow.json is missing or damaged"),
            ("flow adder -o out", "no block adder for asap7\n  try: one of tile, "),
            ("flow --set Width=2 -o out", "--set needs one BLOCK"),
            ("flow add --period-ps nan -o out", "must be positive"),
            ("flow add -o run[1]", "cannot take the path"),
            ("flow add -o flow", "holds files that tools/route did not write"),
            ("flow add -o out", "has no asap7sc7p5t_AO"),
        ):
            self.assertIn(message, self.call(f"route {arguments} --pdk-files .", 2))

    def test_writing_changes_n7_and_keeps_other_nodes_ratios(self):
        self.use_a_copy()
        part = {"logic": {"cells": 1, "um2": 60, "pj": 6.4}, "flip_flop": {"cells": 10, "um2": 4, "pj": 9}}
        tile = {"parameters": {"Outputs": 2}, "nand2_um2": 0.05, "volts": 0.375}
        tile["parts"] = dict.fromkeys(("u_products", "u_lanes", "u_accumulators"), part)
        (self.root / "rtl/flow/routed.json").write_text(json.dumps({"tile": tile}))
        files = [self.root / f"models/presets/technology/{node}.yaml" for node in ("n7", "n5")]

        def lane_pj():
            return [float(re.search(r"lane_pj:\n  value: (\S+)", file.read_text())[1]) for file in files]

        before = lane_pj()
        self.assertRegex(self.call("routed_figures"), r"`lane_gates` \| \S+ \| 40 \|")
        self.assertEqual(lane_pj(), before)
        self.call("routed_figures --write")
        self.assertEqual(lane_pj()[0], 0.4)
        self.assertAlmostEqual(lane_pj()[1], 0.4 * before[1] / before[0], 3)
        self.assertRegex(files[0].read_text(), r"product_bank_gates:\n  value: 1280\n.*\n.*\n  grade: R\n")


class RoutedFigures(InAFolder):
    NEEDS = ("yosys",)

    def test_no_recorded_block_is_stale(self):
        self.assertIn("up to date", self.call("routed_figures --check"))

    def test_other_logic_or_another_constant_is_stale_but_a_comment_is_not(self):
        self.use_a_copy()
        record = self.root / "rtl/flow/routed.json"
        record.write_text(json.dumps({"add": json.loads(record.read_text())["add"]}))
        technology = self.root / "models/presets/technology/n7.yaml"
        technology.write_text(technology.read_text().replace("grade: R", "grade: A"))
        source = self.root / "rtl/units/vector/vector_add.sv"
        source.write_text("// A comment.\n" + source.read_text())
        self.call("routed_figures --check")
        technology.write_text(technology.read_text().replace("grade: A", "grade: R", 1))
        self.assertIn("is not what the routed blocks give", self.call("routed_figures --check", 1))
        self.edit(self.root / "rtl/common/saturate.sv", "&& |value", "|| |value")
        self.assertIn("the block add has changed", self.call("routed_figures --check", 1))


class Asap7(InAFolder):
    NEEDS = ("yosys", "openroad", "iverilog", DATA / "asap7")

    def test_a_block_is_signed_off_and_its_faults_would_be_found(self):
        self.call("hardwire export tiny.json --arch mini --format flow -o flow")
        route = f"route flow add --set Width=1 --pdk-files {DATA / 'asap7'} --threads 1"
        self.assertRegex(self.call(f"{route} -o out"), r"\| `add` \|.* \| none \|")
        block = self.folder / "out/add"
        result = json.loads((block / "result.json").read_text())
        self.assertEqual(total(result, "cells", ("flip_flop",)), 36 + 1)
        self.assertEqual(result["compared_bits"], (36 + 1) * activity.CYCLES)
        self.assertNotIn("differs from SDC clock period", (block / "power.log").read_text())
        self.assertGreater(total(result, "cells", ("clock",)), 0)

        routed = (block / "routed.odb").stat().st_mtime_ns
        self.use_a_copy()
        self.edit(self.root / "rtl/flow/blocks.toml", 'a_i = "wide", b_i = "wide"', "a_i = 0, b_i = 0")
        self.call(f"{route} -o out")
        idle = json.loads((block / "result.json").read_text())
        self.assertEqual((block / "routed.odb").stat().st_mtime_ns, routed)
        self.assertLess(total(idle, "pj", ("logic",)), total(result, "pj", ("logic",)) / 100)

        self.edit(block / "routed.v", " XNOR2xp5_", " XOR2xp5_")
        kit = Kit.read(ASAP7, DATA / "asap7", self.folder)
        self.assertRegex(activity.simulate("vector_add", {}, 1000, [], kit, block), "wrong_bits [1-9]")
        self.assertEqual(faults(result | {"hold_slack_ps": -0.1}), ["hold slack of -0.1 ps"])
        self.assertIn("a slack of -", self.call(f"{route} -o fast --period-ps 150 --place-only", 1))


class Sky130(InAFolder):
    NEEDS = ("yosys", "openroad", "iverilog", "magic", "netgen-lvs", "ngspice", DATA / "sky130")

    def test_a_rom_with_its_logic_is_signed_off_and_its_faults_would_be_found(self):
        self.export_for_sky130()
        self.assertRegex(self.call(f"route flow rom --pdk-files {DATA / 'sky130'} --threads 1 -o out"), r"\| none \|")
        block, macro = self.folder / "out/rom", self.folder / "out/macros/stage0_tile0_0_scales"
        self.assertEqual(total(json.loads((block / "result.json").read_text()), "cells", ("macro",)), 1)

        # A sliver of met2, and two of the ROM's pins swapped in the netlist.
        self.edit(
            block / "routed.def",
            "END SPECIALNETS",
            "- sliver + ROUTED met2 50 ( 500 500 ) ( 500 3000 ) ;\nEND SPECIALNETS",
        )
        self.edit(block / "cells.cdl", "data_o[0] data_o[1]", "data_o[1] data_o[0]")
        lefs = [*sorted((self.folder / "out/pdk").glob("*lef")), macro / "rom.lef"]
        found = geometry.check(
            "stream_rom", lefs, [block / "sky130_fd_sc_hd.gds", macro / "rom.gds"], DATA / "sky130", block
        )
        self.assertRegex(found, "drc_violations [1-9].*\nfigure lvs_differences 1")

        # OpenROAD drops a second LEF of the same name, and then every instance of its macro, with only warnings.
        other = self.folder / "flow/macros/stage0_tile0_0_directory/rom.lef"
        script = [f"read_lef {file}" for file in (*lefs[:-1], other, lefs[-1])]
        script += ["read_verilog mapped.v", "link_design stream_rom"]
        with self.assertRaisesRegex(CannotRun, "stage0_tile0_0_scales not found"):
            run("openroad", ["-no_init", "-exit"], script, block, "clash")


class DieInOpenroad(InAFolder):
    NEEDS = ("openroad",)
    SCRIPT = """
        set block [ord::get_db_block]
        foreach net [$block getNets] {
          set ends [lmap pin [$net getITerms] {string cat [[$pin getInst] getName] : [$pin getIoType]}]
          puts "net [$net getName] $ends [lmap pin [$net getBTerms] {string cat die: [$pin getIoType]}]"
        }
        foreach pin [$block getITerms] {
          set outline [[$pin getInst] getBBox]
          set inside [expr {[[$pin getBBox] xMax] <= [$outline xMax] && [[$pin getBBox] yMax] <= [$outline yMax]}]
          if {[$pin getNet] eq "NULL" || !$inside} { puts "stray [$pin getName]" }
        }
    """

    def nets(self, settings, die="die0"):
        self.call(f"hardwire export tiny.json --arch mini {settings} --format def -o def")
        log = run(
            "openroad", ["-exit"], ["read_lef def/macros.lef", f"read_def def/{die}.def", self.SCRIPT], self.folder
        )
        self.assertNotRegex(log, "stray|WARNING")
        nets = {name: ends.split() for name, ends in re.findall(r"^net (\S+) (.*)", log, re.MULTILINE)}
        for name, ends in nets.items():
            drivers = [end for end in ends if end.endswith(":OUTPUT") != end.startswith("die:") and "INOUT" not in end]
            self.assertGreater(len(ends), 1, name)
            self.assertEqual(len(drivers), 0 if all("INOUT" in end for end in ends) else 1, name)
        joined = {end.split(":")[0] for name, ends in nets.items() if name not in ("clk_i", "rst_ni") for end in ends}
        self.assertEqual(joined, {end.split(":")[0] for end in nets["clk_i"]})
        return nets

    def test_a_rows_tiles_share_a_block_of_262_bits(self):
        nets = self.nets("--set fabric.lanes=1024")
        tiles = {end.split(":")[0] for end in nets["clk_i"] if "_tile0_" in end}
        row = [ends for name, ends in nets.items() if name.startswith("stage0_vector_row0")]
        self.assertEqual(len(row), 32 * 8 + 6)
        self.assertEqual(set(row[-1]), {"stage0_vector:OUTPUT", *(f"{tile}:INPUT" for tile in tiles)})

    def test_every_pin_of_every_kind_of_die_has_a_driver(self):
        (self.folder / "tiny.json").write_text(json.dumps(TINY | {"num_hidden_layers": 4}))
        self.nets("--set fabric.stages=2 --set lora.rank=2 --set kv.memory=lpddr")
        for die in range(4):
            self.nets("--set die.count=8 --set die.group=2 --set kv.separate_dies=true", f"die{die}")


if __name__ == "__main__":
    try:
        for need in getattr(globals()[sys.argv[1]], "NEEDS", ()):
            if isinstance(need, str):
                find(need)
            elif not need.is_dir():
                raise CannotRun(f"needs {need.name} in $HARDWIRE_TEST_DATA")
    except CannotRun as failure:
        print(f"skipped: {failure}")
        sys.exit(SKIPPED)
    unittest.main()
