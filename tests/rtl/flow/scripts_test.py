"""The coverage report's arithmetic, the faults that mutation makes, and synthesis's libraries and retiming."""

import gzip
import random
import sys
import tempfile
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "rtl/flow"))

from coverage import merge  # noqa: E402
from mutations import mutations_of  # noqa: E402
from retime import Point, arrival_times, deepen, fit_curves  # noqa: E402
from synthesize import CannotRun, read_library  # noqa: E402


def line_point(line, count):
    return f"C '\x01f\x02common/delay_line.sv\x01l\x02{line}\x01n\x023\x01o\x02block' {count}\n"


def random_pipeline(seed):
    """Two stages of 40 gates, with four inputs and four outputs."""
    rng = random.Random(seed)
    cells, nets = {}, [3, 4, 5, 6]
    for first in (100, 200):
        for net in range(first, first + 40):
            pins = {"A": [rng.choice(nets[-6:])], "B": [rng.choice(nets)], "Y": [net]}
            cells[f"g{net}"] = {"type": rng.choice(["$_XOR_", "$_NAND_"]), "connections": pins}
            nets.append(net)
        sources, nets = nets[-4:], list(range(first + 40, first + 44))
        for source, net in zip(sources, nets, strict=True):
            cells[f"r{net}"] = {"type": "$_DFF_P_", "connections": {"C": [2], "D": [source], "Q": [net]}}
    ports = {"clk_i": {"bits": [2]}, "in": {"bits": [3, 4, 5, 6]}, "out": {"bits": nets}}
    return {"ports": ports, "netnames": ports, "cells": cells}


def outputs_of(module, inputs):
    """After each clock edge. Gates come before the gates that they drive."""
    cells = [
        (cell["type"], {pin: net for pin, (net,) in cell["connections"].items()}) for cell in module["cells"].values()
    ]
    values = {net: 0 for _, pins in cells for net in pins.values()}
    for word in inputs:
        values.update(zip(module["ports"]["in"]["bits"], word, strict=True))
        for kind, pins in cells:
            if "Y" in pins:
                a, b = values[pins["A"]], values[pins["B"]]
                values[pins["Y"]] = a ^ b if kind == "$_XOR_" else 1 - (a & b)
        values.update({pins["Q"]: values[pins["D"]] for _, pins in cells if "Q" in pins})
        yield [values[net] for net in module["ports"]["out"]["bits"]]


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
        text += "parameter c_t D = '{\n  N: 2\n},\np::c_t [N - 1:0] y;\nassign unused_y = ^(y >> 1);\n"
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

    def test_a_deeper_pipeline_gives_the_same_results_later_from_shorter_paths(self):
        for seed in range(5):
            rng = random.Random(seed)
            inputs = [[rng.getrandbits(1) for _ in range(4)] for _ in range(50)]
            original = random_pipeline(seed)
            expected = list(outputs_of(original, inputs))
            for depth in (1, 2, 3):
                deep = deepen(original, depth)
                self.assertEqual(list(outputs_of(deep, inputs))[2 * depth - 1 :][:40], expected[1:41])
                self.assertLess(max(arrival_times(deep).values()), max(arrival_times(original).values()) / depth + 4)

    def test_the_fit_recovers_the_constants_of_exact_curves(self):
        def curve(ps, gates):
            return [Point(d, 200 + (ps - 200) / d, gates * (0.7 + 0.3 * d), gates * d // 20) for d in (1, 2, 4)]

        fits = fit_curves([curve(800, 1000), curve(1000, 6000)])
        for name, value in {"register_ps": 200, "rank_gate_ratio": 0.3, "rank_flip_flops_per_gate": 0.05}.items():
            self.assertAlmostEqual(fits[name].value, value)
            self.assertAlmostEqual(fits[name].residual, 0)

    def test_a_library_may_be_gzipped_and_in_any_encoding_but_not_cut_short(self):
        cells = b"/* \xa9 */ cell (NAND2) { area : 3; } cell (INV) { area : 2; } cell (DFF) { area : 9; ff (Q, N) {} }"
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "cells.lib.gz")
            file.write_bytes(gzip.compress(cells))
            library = read_library([file], Path(folder))
            self.assertEqual((library.nand2_um2, library.inverter), (3, "INV"))
            file.write_bytes(gzip.compress(cells)[:-20])
            with self.assertRaisesRegex(CannotRun, "cannot read .*cells.lib.gz"):
                read_library([file], Path(folder))


if __name__ == "__main__":
    unittest.main()
