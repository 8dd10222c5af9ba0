"""The coverage report's arithmetic, the faults that mutation makes, and the cell libraries that synthesis reads."""

import gzip
import sys
import tempfile
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "rtl/flow"))

from coverage import merge  # noqa: E402
from mutations import mutations_of  # noqa: E402
from synthesize import Failure, read_library  # noqa: E402


def line_point(line, count):
    return f"C '\x01f\x02common/delay_line.sv\x01l\x02{line}\x01n\x023\x01o\x02block' {count}\n"


class Scripts(unittest.TestCase):
    def test_points_merge_over_builds_and_instances(self):
        files = {
            "a.lines": line_point(1, 5) + line_point(2, 0),
            "b.lines": line_point(1, 0) + line_point(2, 0),
            "a.toggles": "TOP.delay_line data_i 4 3\nTOP.TOP data_i 4 f\n",
            "b.toggles": "TOP.hardwire_chip.g_stage[0].u_stage_top.u_stage.u_beat_wire data_i 8 82\n",
        }
        with tempfile.TemporaryDirectory() as folder:
            for name, text in files.items():
                Path(folder, name).write_text(text)
            modules = merge(Path(folder))
        self.assertEqual({name: module.counts() for name, module in modules.items()}, {"delay_line": (1, 2, 3, 8)})

    def test_mutations_change_logic_and_nothing_else(self):
        text = "logic [N - 1:0] x;  // a + b\nassert (a && b);\nlocalparam c_t C = /* example */ '{\n  N: 2\n};\n"
        text += "always_ff @(posedge clk_i) x <= !a + 2;"
        self.assertCountEqual(
            [mutation.apply(text).splitlines()[-1] for mutation in mutations_of("delay_line", text)],
            [
                "always_ff @(posedge clk_i) x <= !a - 2;",
                "always_ff @(posedge clk_i) x <= a + 2;",
                "always_ff @(posedge clk_i) x <= !a + 3;",
                "assign x = !a + 2;",
            ],
        )

    def test_a_library_may_be_gzipped_and_in_any_encoding_but_not_cut_short(self):
        cells = b"/* \xa9 */ cell (NAND2) { area : 3; } cell (INV) { area : 2; } cell (DFF) { area : 9; ff (Q, N) {} }"
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "cells.lib.gz")
            file.write_bytes(gzip.compress(cells))
            library = read_library([file], Path(folder))
            self.assertEqual((library.nand2_um2, library.inverter), (3, "INV"))
            file.write_bytes(gzip.compress(cells)[:-20])
            with self.assertRaisesRegex(Failure, "cannot unpack .*cells.lib.gz"):
                read_library([file], Path(folder))


if __name__ == "__main__":
    unittest.main()
