"""Inspects a ROM export inside KLayout, with no help from the code that drew it.

usage: klayout -b -r inspect_macro.py -rd action=ACTION -rd export=FOLDER [-rd other=FOLDER]
"""

import itertools
from pathlib import Path

import pya

EXPORT = Path(globals()["export"])
DIFF, TAP, POLY, LICON, MCON = (65, 20), (65, 44), (66, 20), (66, 44), (67, 44)
NWELL, NSDM, PSDM, NPC = (64, 20), (93, 44), (94, 20), (95, 20)
METALS = {"li1": 67, "met1": 68, "met2": 69, "met3": 70}


def load(file, options=None):
    layout = pya.Layout()
    layout.read(str(file), options or pya.LoadLayoutOptions())
    return layout


GDS = load(EXPORT / "rom.gds")


def shapes(layer, layout=GDS):
    return layout.top_cell().shapes(layout.layer(*layer))


def region(layer, layout=GDS):
    return pya.Region(shapes(layer, layout)).merged()


def xor():
    """Prints the layers on which two exports differ."""
    other = load(Path(globals()["other"]) / "rom.gds")
    for layer in sorted({(info.layer, info.datatype) for info in GDS.layer_infos() + other.layer_infos()}):
        texts = [
            sorted(str(shape.text) for shape in shapes(layer, one).each() if shape.is_text()) for one in (GDS, other)
        ]
        if not (region(layer) ^ region(layer, other)).is_empty() or texts[0] != texts[1]:
            print("{}/{}".format(*layer))


def implants():
    """Checks the layers that Magic derives for itself, and so does not check as drawn."""
    diff, tap, poly, nwell, nsdm, psdm, npc = map(region, (DIFF, TAP, POLY, NWELL, NSDM, PSDM, NPC))
    n_type, p_type, poly_contacts = (diff - nwell) | (tap & nwell), (diff & nwell) | (tap - nwell), region(LICON) & poly
    assert not (n_type.is_empty() or p_type.is_empty() or poly_contacts.is_empty())
    rules = {
        "implant width": nsdm.width_check(380) + psdm.width_check(380),
        "implant space": nsdm.space_check(380) + psdm.space_check(380),
        "implant enclosure": (n_type.sized(125) - nsdm) | (p_type.sized(125) - psdm),
        "opposite implant": (n_type.sized(130) & psdm) | (p_type.sized(130) & nsdm),
        "npc width and space": npc.width_check(270) + npc.space_check(270),
        "npc enclosure": poly_contacts.sized(100) - npc,
        "npc to gate": (poly & diff).sized(90) & npc,
        "poly contact to psdm": poly_contacts.sized(110) & psdm,
    }
    print("broken:", [name for name, errors in rules.items() if not errors.is_empty()])


def lef():
    """Checks that each LEF pin lies on the GDS's pin of that name, and that pins and obstructions cover all metal."""
    options = pya.LoadLayoutOptions()
    options.lefdef_config.dbu = 0.001
    options.lefdef_config.macro_resolution_mode = 1  # The LEF's own shapes, in spite of FOREIGN.
    abstract = load(EXPORT / "rom.lef", options)
    cell = abstract.top_cell()
    assert cell.name == GDS.top_cell().name
    drawn = {info.name: cell.shapes(abstract.layer(info)) for info in abstract.layer_infos()}
    assert pya.Region(drawn["OUTLINE"]).bbox() == GDS.top_cell().bbox()
    names = set()
    for metal, number in METALS.items():
        pins, blocked = (pya.Region(drawn.get(f"{metal}.{kind}", pya.Shapes())) for kind in ("PIN", "OBS"))
        assert (pins ^ region((number, 16))).is_empty() and (pins - region((number, 20))).is_empty()
        assert (region((number, 20)) - pins - blocked).is_empty(), f"{metal} is not covered"
        assert pins.inside(blocked).is_empty(), "a pin cannot be reached"
        for label in drawn.get(f"{metal}.LABEL", pya.Shapes()).each():
            pin = pins.interacting(pya.Region(label.bbox().enlarged(1, 1))).bbox()
            texts = [shape for shape in shapes((number, 16)).each() if shape.is_text()]
            assert [text.text_string for text in texts if pin.contains(text.text_pos)] == [label.text_string]
            names.add(label.text_string)
    print(*sorted(names))


def columns():
    """Each of the array's columns from the left, as the mcons of its nodes from the bottom."""
    strips = [polygon.bbox() for polygon in region(DIFF).each() if polygon.bbox().width() == 420]
    top = max(strip.top for strip in strips)
    for strip in sorted((strip for strip in strips if strip.top == top), key=lambda strip: strip.left):
        vias = sorted(shapes(MCON).each_overlapping(strip), key=lambda via: via.bbox().bottom)
        yield strip, vias


def words():
    """Prints the words that the mcons spell, as docs/rom.md describes them."""
    values = {}
    for column, (_, vias) in enumerate(columns()):
        for row, (lower, upper) in enumerate(itertools.pairwise(vias)):
            address = 4 * row + column % 4
            values[address] = values.get(address, 0) | (lower.bbox().left != upper.bbox().left) << column // 4
    print(*(f"{values[address]:x}" for address in sorted(values)))


def move_via():
    """Moves the mcon between rows 0 and 1 of column 0 to its other site."""
    strip, vias = next(columns())
    vias[1].transform(pya.Trans(2 * (strip.center().x - vias[1].bbox().center().x), 0))
    GDS.write(str(EXPORT / "rom.gds"))


def narrow_wire():
    """Takes 10 nm from the width of the longest thin wire on met2."""
    wires = [shape for shape in shapes((METALS["met2"], 20)).each() if shape.bbox().height() == 140]
    wire = max(wires, key=lambda shape: shape.bbox().width())
    wire.box = wire.bbox().enlarged(0, -5)
    GDS.write(str(EXPORT / "rom.gds"))


ACTIONS = {action.__name__: action for action in (xor, implants, lef, words, move_via, narrow_wire)}
ACTIONS[globals()["action"]]()
