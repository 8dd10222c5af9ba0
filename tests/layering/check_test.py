"""Each kind of breach, in a tree of two or three files."""

import tempfile
import unittest
from pathlib import Path

from check import faults


def faults_with(allowed, includes):
    with tempfile.TemporaryDirectory() as scratch:
        files = {f"{folder}/file.h": f"#include {header}\n" for folder, header in includes.items()}
        for name, text in {**files, "tests/layering/allowed.toml": allowed}.items():
            Path(scratch, name).parent.mkdir(parents=True)
            Path(scratch, name).write_text(text)
        return "\n".join(faults(Path(scratch)))


class Layering(unittest.TestCase):
    def test_a_listed_include_passes(self):
        self.assertEqual(faults_with('"sim/a" = ["models/b"]', {"sim/a": '"models/b/b.h"'}), "")

    def test_an_unlisted_folder_or_library_fails(self):
        self.assertIn("includes models/b, which sim/a is not allowed", faults_with("", {"sim/a": '"models/b/b.h"'}))
        self.assertIn("includes systemc", faults_with("", {"runtime/a": "<systemc>"}))

    def test_an_unused_entry_fails(self):
        self.assertIn("sim/a no longer includes models/b", faults_with('"sim/a" = ["models/b"]', {}))

    def test_a_cycle_fails_even_if_listed(self):
        allowed = '"sim/a" = ["sim/b"]\n"sim/b" = ["sim/a"]'
        self.assertIn("cycle", faults_with(allowed, {"sim/a": '"sim/b/b.h"', "sim/b": '"sim/a/a.h"'}))

    def test_an_include_of_a_higher_layer_fails_even_if_listed(self):
        self.assertIn("above or beside", faults_with('"models/a" = ["sim/b"]', {"models/a": '"sim/b/b.h"'}))


unittest.main()
