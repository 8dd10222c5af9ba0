"""The parts of tools/check-rom that need no outside program or data."""

import gzip
import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
sys.path.insert(0, str(ROOT / "compiler/rom/check"))

import bench  # noqa: E402
import liberty  # noqa: E402
import pdk  # noqa: E402
from eda import CannotRun  # noqa: E402
from waveform import Waveform  # noqa: E402


class CheckRom(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def test_measures_between_samples(self):
        wave = Waveform([0, 1, 3, 4], [0, 2, 2, 0])
        self.assertEqual(wave.at(0.25), 0.5)
        self.assertEqual(wave.crossings(0.5, 0, 4), [0.25, 3.75])
        self.assertEqual(wave.crossings(0.5, 0, 4, rising=False), [3.75])
        self.assertEqual(wave.crossings(0.5, 0.5, 3.5), [])
        self.assertEqual(wave.integral(0.5, 2), 2.75)

    def test_resolves_nested_conditions_in_the_rules(self):
        rules = (
            "TECHNAME\n#ifdef (MIM)\na\n#ifdef RERAM\nb\n#else (!RERAM)\nc\n#endif\n#endif\n#ifndef METAL5\nd\n#endif\n"
        )
        (self.folder / "sky130.tech.gz").write_bytes(gzip.compress(rules.encode()))
        self.assertEqual(pdk.magic_rules(self.folder).split(), ["sky130A", "a", "c"])
        with self.assertRaisesRegex(CannotRun, "has no lod.spice"):
            pdk.device_models(self.folder, pdk.CORNERS["tt"], set())

    def test_grounds_small_couplings_and_keeps_each_net_s_load(self):
        elements, _ = bench.flatten("C0 a[0] b 2f\nC1 a[0] c 5e-17\nC2 a[0]\n+ VGND 0.001p\n")
        self.assertEqual(
            [line.split(maxsplit=1)[1] for line in elements], ["a_0 b 2e-15", "a_0 0 1.05e-15", "c 0 5e-17"]
        )

    def test_liberty_replaces_only_its_own_unchanged_file(self):
        file = self.folder / "rom.lib"
        for text in ("first", "second"):
            liberty.write_output(file, text)
        file.write_text(file.read_text() + " and mine")
        with self.assertRaisesRegex(CannotRun, "will not replace"):
            liberty.write_output(file, "third")
        self.assertTrue(file.read_text().endswith("second and mine"))
        self.assertEqual(list(self.folder.iterdir()), [file])

    def test_refuses_bad_input_before_any_work(self):
        def refused(message, *flags):
            command = [ROOT / "tools/check-rom", self.folder, "--pdk-files", self.folder, *flags]
            result = subprocess.run(command, capture_output=True, text=True)
            self.assertEqual(result.returncode, 2)
            self.assertIn(message, result.stderr)

        refused("rom.json is missing or damaged")
        macro = dict(words=2, bits=1, address_bits=5, first_word=0, first_bit=0, width_um=1, height_um=1)
        (self.folder / "rom.json").write_text(json.dumps(macro | {"name": "two words"}))
        refused("rom.json is missing or damaged")
        (self.folder / "rom.json").write_text(json.dumps(macro | {"name": "rom"}))
        (self.folder / "rom.hex").write_text("1\n")
        refused("must hold 2 words")
        refused("--sample is 0", "--sample", "0")
        refused("need the check `read`", "--checks", "drc", "--liberty", self.folder)


if __name__ == "__main__":
    unittest.main()
