"""Shows that the manual's checks pass a right page, and fail each kind of wrong one.

usage: wrong_pages_test.py BUILD_FOLDER
"""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).parent
BUILD = sys.argv.pop(1)


def script(name, *arguments):
    variables = {key: value for key, value in os.environ.items() if not key.startswith("HARDWIRE_TEST_")}
    command = [sys.executable, "-B", HERE / name, BUILD, *arguments]
    done = subprocess.run(command, env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return done.returncode, done.stdout


def fence(info, *lines):
    return "\n".join([f"```{info}", *lines, "```\n"])


class Checks(unittest.TestCase):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.root / "docs").mkdir()
        self.page = self.root / "docs/page.md"

    def run_page(self, text, *options):
        self.page.write_text(text)
        return script("run.py", self.page, *options)

    def references(self, text, contents="[Page](docs/page.md)"):
        self.page.write_text(f"# A `page`, of text\n\n{text}\n")
        (self.root / "README.md").write_text(f"# Title\n\n## Manual\n\n{contents}\n")
        return script("references.py", self.root)

    def assert_ends(self, outcome, status, message=""):
        self.assertEqual(outcome[0], status, outcome[1])
        self.assertIn(message, outcome[1])

    def test_a_right_page_passes(self):
        text = fence("yaml", "# saved.yaml", "a: 1") + fence("sh", "cp saved.yaml copy")
        text += fence("console", "$ cat \\", "  copy", "# saved...", "a: 1", "$ seq 9", "1", "...", "8", "9", "$ seq 2")
        text += fence("console", "$ hardwire sim no-such-model", "error: ...", "...")
        text += fence('sh unrun="it fails"', "false") + fence("sh needs=hub", "false")
        self.assert_ends(self.run_page(text), 0, "$ seq 2")

    def test_a_stale_figure_fails(self):
        text = fence("console", "$ hardwire sim llama-3.1-8b --fidelity estimate", "...", "Area     1 mm...", "...")
        self.assert_ends(self.run_page(text), 1, "page.md:2: its output is not as shown\nabsent: Area     1 mm")

    def test_lines_that_are_left_out_or_out_of_order_fail(self):
        for shown in (["1", "3"], ["1", "2"], ["2", "3"], ["...", "3", "...", "1", "..."], ["1", "2", "."]):
            self.assert_ends(self.run_page(fence("console", "$ seq 3", *shown)), 1, "not as shown")

    def test_a_wrong_status_fails(self):
        self.assert_ends(self.run_page(fence("sh", "hardwire sim --no-such-flag | cat", "true")), 1, "status 2")
        self.assert_ends(self.run_page(fence("console", "$ echo error: no", "error: no")), 1, "status 0")
        self.assert_ends(self.run_page(fence("console", "$ echo error: no; kill $$", "error: no")), 1, "status -15")
        self.assert_ends(self.run_page(fence("sh", "hardwire serve no-such.chip")), 1, "status 2")

    def test_a_missing_need_skips_and_hides_no_failure(self):
        for need in ("hub", "smol.chip", "python", "data:text", "no-such-program"):
            self.assert_ends(self.run_page(fence(f"sh needs={need}", "true"), "--outside"), 77, "skipped")
        text = fence("sh needs=hub", "true") + fence("sh needs=bash", "false")
        self.assert_ends(self.run_page(text, "--outside"), 1, "status 1")

    def test_right_references_pass(self):
        text = "[a](#a-page-of-text) [b](../README.md#manual) `docs/page.md` `docs/NAME` `hardwire sim --users 2`"
        self.assert_ends(self.references(text), 0)

    def test_each_wrong_reference_fails(self):
        for text, message in (
            ("[a](gone.md)", "page.md:3: no file"),
            ("[a](page.md#gone)", "no heading #gone"),
            ("`tools/gone`", "no file tools/gone"),
            ("`hardwire gone`", "no command hardwire gone"),
            (fence('sh unrun="slow"', "mpirun -np 2 hardwire sweep a.yaml \\", "  --job 1"), "sweep has no --job"),
            (fence("", "hardwire validate"), "commands run only in"),
            (fence("sh unrun", "true"), "with a value"),
            (fence("sh need=hub", "true"), "no mark need"),
        ):
            self.assert_ends(self.references(text), 1, message)
        self.assert_ends(self.references("", contents=""), 1, "the table of pages lacks page.md")


if __name__ == "__main__":
    unittest.main()
