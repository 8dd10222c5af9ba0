"""Writes a corner's figures as Liberty."""

import hashlib
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

from bench import SLEW_LEVELS
from characterize import LOADS, SLEWS, Edge, Figures
from eda import CannotRun
from pdk import Corner


def group(head: str, *members: str, **attributes: object) -> str:
    lines = [*(f"{key} : {value};" for key, value in attributes.items()), *"\n".join(members).splitlines()]
    return "\n".join([head + " {", *("  " + line for line in lines), "}"])


def row(numbers: Any) -> str:
    return '"' + ", ".join(f"{number:.4g}" for number in numbers) + '"'


def scalars(value: float, *names: str) -> list[str]:
    return [group(f"{name} (scalar)", f"values ({row([value])});") for name in names]


def table(name: str, edges: list[list[Edge]], field: str) -> str:
    rows = ", ".join(row(getattr(edge, field) for edge in by_load) for by_load in edges)
    return group(f"{name} (slew_by_load)", f"values ({rows});")


def pins(figures: Figures, address_bits: int) -> list[str]:
    limits = figures.limits
    rails = {"related_power_pin": "VPWR", "related_ground_pin": "VGND"}

    def timing(kind: str, *tables: str, **attributes: object) -> str:
        return group("timing ()", *tables, related_pin='"clk_i"', timing_type=kind, **attributes)

    def input_pin(head: str, capacitance: float, *members: str, **attributes: object) -> str:
        electrical = {"capacitance": f"{capacitance:.4g}", "max_transition": SLEWS[-1]}
        return group(head, *members, **attributes, direction="input", **electrical, **rails)

    constraints = [
        timing(kind, *scalars(time or 0, "rise_constraint", "fall_constraint"))
        for kind, time in (("setup_rising", limits.setup), ("hold_rising", limits.hold))
    ]
    pulse = timing("min_pulse_width", *scalars(limits.high, "rise_constraint"), *scalars(limits.low, "fall_constraint"))
    energies = [  # A cycle's energy is shared between the clock's two edges.
        group("internal_power ()", *scalars(energy / 2, "rise_power", "fall_power"), when=f'"{condition}"')
        for condition, energy in (("enable_i", figures.read_energy), ("!enable_i", figures.idle_energy))
    ]
    arc = timing(
        "rising_edge",
        table("cell_rise", figures.rise, "delay"),
        table("cell_fall", figures.fall, "delay"),
        table("rise_transition", figures.rise, "slew"),
        table("fall_transition", figures.fall, "slew"),
        # A read first lowers the outputs, so no change comes before the earliest fall.
        table("retaining_rise", figures.fall, "earliest"),
        table("retaining_fall", figures.fall, "earliest"),
        timing_sense="non_unate",
    )
    address = max(figures.capacitances[f"address_i_{bit}"] for bit in range(address_bits))
    return [
        input_pin("pin (clk_i)", figures.capacitances["clk_i"], pulse, *energies, clock="true"),
        input_pin("pin (enable_i)", figures.capacitances["enable_i"], *constraints),
        input_pin("bus (address_i)", address, *constraints, bus_type="address"),
        group("bus (data_o)", arc, bus_type="data", direction="output", max_capacitance=LOADS[-1], **rails),
    ]


def liberty(macro: dict[str, Any], corner: Corner, figures: Figures, words_read: int) -> str:
    name = macro["name"]
    thresholds: dict[str, int] = {}
    for edge in ("rise", "fall"):
        thresholds |= {f"{side}_threshold_pct_{edge}": 50 for side in ("input", "output")}
        for side, level in zip(("lower", "upper"), SLEW_LEVELS, strict=True):
            thresholds[f"slew_{side}_threshold_pct_{edge}"] = round(100 * level)
    buses = [
        group(f"type ({bus})", base_type="array", data_type="bit", bit_width=bits, bit_from=bits - 1, bit_to=0)
        for bus, bits in (("address", macro["address_bits"]), ("data", macro["bits"]))
    ]
    cell = group(
        f"cell ({name})",
        group("pg_pin (VPWR)", voltage_name="VPWR", pg_type="primary_power"),
        group("pg_pin (VGND)", voltage_name="VGND", pg_type="primary_ground"),
        *pins(figures, macro["address_bits"]),
        area=f"{macro['width_um'] * macro['height_um']:.1f}",
        cell_leakage_power=f"{figures.leakage_nw:.4g}",
        is_macro_cell="true",
        interface_timing="true",
    )
    library = group(
        f"library ({name}_{corner.process})",
        "capacitive_load_unit (1, pf);",
        f"voltage_map (VPWR, {corner.volts});",
        "voltage_map (VGND, 0);",
        group(f"operating_conditions ({corner.process})", process=1, voltage=corner.volts, temperature=corner.celsius),
        f"default_operating_conditions : {corner.process};",
        group(
            "lu_table_template (slew_by_load)",
            f"index_1 ({row(SLEWS)});",
            f"index_2 ({row(LOADS)});",
            variable_1="input_net_transition",
            variable_2="total_output_net_capacitance",
        ),
        *buses,
        cell,
        delay_model="table_lookup",
        time_unit='"1ns"',
        voltage_unit='"1V"',
        current_unit='"1mA"',
        pulling_resistance_unit='"1kohm"',
        leakage_power_unit='"1nW"',
        nom_process=1,
        nom_voltage=corner.volts,
        nom_temperature=corner.celsius,
        **thresholds,
    )
    source = f"Simulated in ngspice from the extracted layout, on {words_read} of its {macro['words']} words"
    return f"/* {source}. Other words have other figures. */\n{library}\n"


def checksum_line(text: bytes) -> bytes:
    return f"/* From tools/check-rom: {hashlib.sha256(text).hexdigest()} */\n".encode()


def check_output(path: Path) -> None:
    """As every output of Hardwire does, a Liberty file replaces only an earlier one that nobody changed."""
    if not path.exists():
        return
    if path.is_file():
        first, newline, rest = path.read_bytes().partition(b"\n")
        if first + newline in (b"", checksum_line(rest)):
            return
    raise CannotRun(
        f"will not replace {path}: it is not from tools/check-rom, or was changed since\n"
        "  try: another folder, or move it away first"
    )


def write_output(path: Path, text: str) -> None:
    check_output(path)
    target = path.resolve()
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=f".{target.name}.") as hidden:
        draft = Path(hidden) / "draft"
        draft.write_bytes(checksum_line(text.encode()) + text.encode())
        if target.exists():
            shutil.copymode(target, draft)
        os.replace(draft, target)
