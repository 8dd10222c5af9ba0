"""tools/prove passes on the RTL, and fails on whatever is not a proof.

usage: prove_test.py CLASS
"""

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

from harnesses import read_harnesses  # noqa: E402
from model_checker import find_abc  # noqa: E402
from programs import CannotRun  # noqa: E402

SKIPPED = 77


class InACopy(unittest.TestCase):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for folder in ("rtl", "tests/rtl/proofs", "compiler/rom/check"):
            shutil.copytree(ROOT / folder, self.root / folder)

    def edit(self, file, old, new):
        text = (self.root / file).read_text()
        self.assertIn(old, text)
        (self.root / file).write_text(text.replace(old, new))

    def fails(self, arguments, message, **variables):
        command = [sys.executable, "-B", self.root / "rtl/flow/prove.py", *arguments.split()]
        result = subprocess.run(command, env={**os.environ, **variables}, capture_output=True, text=True)
        self.assertNotEqual(result.returncode, 0)
        self.assertRegex(result.stderr, message)
        self.assertNotIn("Traceback", result.stderr)


class WithoutYosys(InACopy):
    def test_every_assertion_has_a_fault_that_can_still_be_planted(self):
        for harness in read_harnesses().values():
            texts = {path.stem: path.read_text() for path in harness.paths(self.root)}
            self.assertEqual(harness.unchallenged(), [])
            for fault in harness.faults:
                self.assertNotEqual(harness.plant(fault, texts), texts)

    def test_a_missing_or_old_yosys_is_named(self):
        self.fails("", "need Yosys .* is not installed", YOSYS=str(self.root / "yosys"))
        old = self.root / "yosys"
        old.write_text("#!/bin/sh\necho No such command or cell type: read_slang\n")
        old.chmod(0o755)
        self.fails("", "need Yosys .* has no read_slang", YOSYS=str(old))

    def test_bad_arguments_are_refused(self):
        self.fails("stage", "invalid choice: 'stage'")
        self.fails("report_queue Depth=2", "has no parameter Depth; it has Entries")
        self.fails("report_queue Entries=many", "invalid parameter value")
        self.fails("report_queue Entries=-1", "must not be negative")
        self.fails("--timeout 0", "--timeout must be")


class Proofs(unittest.TestCase):
    def test_all_pass(self):
        self.assertEqual(subprocess.call([sys.executable, "-B", ROOT / "tools/prove"]), 0)


class WrongProofs(InACopy):
    def test_a_bug_gives_a_counterexample_that_shows_it(self):
        self.edit("rtl/common/saturate.sv", "= clamp(value_i[i]);", "= value_i[i] == 2 ? 1 : clamp(value_i[i]);")
        self.fails("saturate InBits=5 OutBits=3", "keeps_the_range fails in cycle 0\n  counterexample: .*vcd")
        waves = (self.root / "build/proofs/saturate-InBits=5-OutBits=3.vcd").read_text()
        for name, value in {"value_i": "00010", "value_o": "001"}.items():
            code = re.search(rf"\$var \w+ \d+ (\S+) {name}\b", waves)[1]
            self.assertIn(f"b{value} {code}\n", waves)

    def test_a_register_may_start_at_any_value(self):
        self.edit("rtl/common/command_gate.sv", "if (!rst_ni) busy_q <= 1'b0;\n    else if", "if")
        self.edit("rtl/common/command_gate.sv", " or negedge rst_ni", "")
        self.fails("command_gate", "ready_with_room fails in cycle 0")

    def test_the_rtls_own_assertions_are_checked(self):
        self.edit("rtl/chip/report_queue.sv", "(IndexBits + 1)'(Entries))", "(IndexBits + 1)'(Entries - 1))")
        self.fails("report_queue Entries=2", "never_the_report_queue_overflows fails")

    def test_an_assumption_that_excludes_too_much_is_found(self):
        self.edit("tests/rtl/proofs/report_queue_proof.sv", "level_q != level_t'(Entries)", "1'b0")
        self.fails("report_queue Entries=2", "the cover watched_fills_it cannot be reached")

    def test_a_cover_must_be_reached_in_every_lane(self):
        self.edit("tests/rtl/proofs/saturate_proof.sv", "x < -Limit);", "x < -Limit && lane == 0);")
        self.fails("saturate Lanes=2", "the cover out_of_range cannot be reached")

    def test_an_assertion_that_cannot_fail_is_found(self):
        self.edit("tests/rtl/proofs/report_queue_proof.sv", "report_o == watched_q", "place_q != 0")
        self.fails("report_queue Entries=2", "fault for in_order: the assertion still holds")

    def test_a_timeout_is_a_failure(self):
        self.fails("first_one Bits=2 --timeout 0.0001", "first_one Bits=2: ABC had no answer after")


if __name__ == "__main__":
    try:
        if sys.argv[1:] != ["WithoutYosys"]:
            find_abc()
    except CannotRun as failure:
        print(f"skipped: {failure}")
        sys.exit(SKIPPED)
    unittest.main()
