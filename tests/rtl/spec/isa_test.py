"""What a new row of the op table does to the SystemVerilog package and to the C++ command word."""

import subprocess
import sys
import tempfile
import tomllib
import unittest
from pathlib import Path

SPEC = Path(__file__).resolve().parents[3] / "rtl/spec"
TABLE = (SPEC / "isa.toml").read_text()
OPS = len(tomllib.loads(TABLE)["ops"])


def generate(*rows):
    """The generator's errors, then the package and the header, for the table with more ops."""
    table = TABLE + "".join(
        f'\n[[ops]]\nname = "new{code}"\ncode = {code}\nunit = "vector"\nabout = "New."\n{row}\n'
        for code, row in enumerate(rows, OPS)
    )
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "isa.toml").write_text(table)
        files = [Path(folder, "isa_pkg.sv"), Path(folder, "command_word.h")]
        command = [sys.executable, "-B", SPEC / "generate_isa.py", "--table", Path(folder, "isa.toml"), *files]
        errors = subprocess.run(command, capture_output=True, text=True).stderr
        return errors, *(file.read_text() if file.exists() else "" for file in files)


class NewOps(unittest.TestCase):
    def test_the_opcode_widens_in_both_languages(self):
        for ops, bits in [(32, 5), (33, 6)]:
            _, package, header = generate(*["inputs = []"] * (ops - OPS))
            self.assertIn(f"typedef enum logic [{bits - 1}:0]", package)
            self.assertIn(f"kOpcodeBits = {bits};", header)

    def test_the_rtl_takes_an_op_only_with_its_flag(self):
        row = 'inputs = ["wide"]\nresult = "blocks"'
        _, package, header = generate(row, row + '\nflags = ["has_rtl"]')
        self.assertRegex(package, rf"writes_blocks.*\n.*OpNew{OPS + 1}}}")
        self.assertNotRegex(package, rf"inside.*OpNew{OPS}\b")
        self.assertIn(f"Opcode::kNew{OPS + 1}", header)
        self.assertNotIn(f"Opcode::kNew{OPS}", header)

    def test_operands_that_a_command_cannot_address_are_refused(self):
        flag = '\nflags = ["has_rtl"]'
        self.assertIn("has 4 inputs, but", generate('inputs = ["wide", "wide", "wide", "wide"]' + flag)[0])
        self.assertIn("has inputs in both stores", generate('inputs = ["wide", "blocks"]' + flag)[0])

    def test_a_forwarded_input_does_not_choose_the_store(self):
        errors, package, _ = generate('inputs = ["blocks", "wide"]\nflags = ["forwards_input", "has_rtl"]')
        self.assertEqual(errors, "")
        self.assertRegex(package, r"reads_blocks.*\n.*{OpLinear, OpHead}")


if __name__ == "__main__":
    unittest.main()
