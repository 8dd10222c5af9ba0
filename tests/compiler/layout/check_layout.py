"""Checks a chip's DEF and GDS exports against docs/layout.md, inside KLayout.

usage: klayout -b -r check_layout.py -rd chip=IMAGE -rd folder=DEF_EXPORT -rd gds=GDS_EXPORT
"""

import itertools
import json
import struct
from pathlib import Path

import pya

CHIP, FOLDER, GDS = (Path(globals()[name]) for name in ("chip", "folder", "gds"))
DESIGN = json.loads((CHIP / "design.json").read_text())
KINDS = ["tile", "kv_bank", "vector", "sampler", "embedding", "host", "links"]


def shapes(cell, layer):
    return list(cell.shapes(cell.layout().layer(layer, 0)).each())


def labelled_boxes(cell, layer):
    """Each text of a layer, and the box at whose lower left corner it stands."""
    found = shapes(cell, layer)
    boxes = {(shape.bbox().left, shape.bbox().bottom): shape.bbox() for shape in found if not shape.is_text()}
    return {shape.text.string: boxes[shape.text.x, shape.text.y] for shape in found if shape.is_text()}


def read_def(path):
    """The die's outline and its macros' boxes. KLayout finds the LEF file beside the DEF file."""
    options = pya.LoadLayoutOptions()
    options.lefdef_config.dbu = 0.001
    options.lefdef_config.instance_property_name = "name"
    layout = pya.Layout()
    layout.read(str(path), options)
    top = layout.cell(path.stem)
    (layer,) = (index for index in layout.layer_indexes() if layout.get_info(index).name == "OUTLINE")
    (outline,) = (shape.bbox() for shape in top.shapes(layer).each())
    return outline, {instance.property("name"): instance.bbox() for instance in top.each_inst()}


def check_die(cell, floorplan):
    outline, macros = read_def(FOLDER / f"{cell.name}.def")
    assert [shape.bbox() for shape in shapes(cell, 1)] == [outline], "the outlines differ"
    assert abs(outline.width() - floorplan["width_mm"] * 1e6) <= 1, "the die has the wrong width"
    assert abs(outline.height() - floorplan["height_mm"] * 1e6) <= 1, "the die has the wrong height"
    assert all(box.inside(outline) for box in macros.values()), "a macro lies outside the die"
    assert pya.Region([pya.Polygon(box) for box in macros.values()]).merged(False, 2).is_empty(), "macros overlap"

    drawn = {}
    for layer, kind in enumerate(KINDS, 10):
        boxes = labelled_boxes(cell, layer)
        rects = [part["rect"] for part in floorplan["parts"] if part["kind"] == kind]
        wanted_mm2 = sum(rect["width_mm"] * rect["height_mm"] for rect in rects)
        rounding_mm2 = sum(2e-6 * (rect["width_mm"] + rect["height_mm"]) for rect in rects)  # A nanometre on each side.
        assert abs(sum(box.area() for box in boxes.values()) / 1e12 - wanted_mm2) <= rounding_mm2, kind
        drawn |= boxes
    assert drawn == macros, "DEF and GDS place different macros"
    return macros


def read_arrays(tile, outline):
    """The words of each of a tile's ROMs, from the vias' positions alone."""
    layout = tile.layout()
    vias = pya.Region(tile.begin_shapes_rec(layout.layer(31, 0)))
    centres = [via.bbox().center() for via in vias.each()]
    roms, decoded = {}, 0
    for text, box in labelled_boxes(tile, 30).items():
        assert box.inside(outline), "an array lies outside its tile"
        name, *fields = text.split()
        count, bits, pitch = (int(field.split("=")[1]) for field in fields)
        words = [0] * count
        for centre in filter(box.contains, centres):
            site = (centre.y - box.bottom) // pitch * (box.width() // pitch) + (centre.x - box.left) // pitch
            words[site // bits] |= 1 << site % bits
        decoded += sum(word.bit_count() for word in words)
        roms[name] = iter(words)
    assert decoded == len(centres), "a via lies outside the arrays, or on another"
    return roms


class RomFile:
    """rom.safetensors, as docs/arithmetic.md lays it out."""

    def __init__(self):
        data = (CHIP / "rom.safetensors").read_bytes()
        (size,) = struct.unpack_from("<Q", data)
        self.header, self.data = json.loads(data[8 : 8 + size]), data[8 + size :]

    def byte(self, tensor, *indices):
        place = 0
        for size, index in zip(self.header[tensor]["shape"], indices, strict=True):
            place = place * size + index
        return self.data[self.header[tensor]["data_offsets"][0] + place]

    def scale(self, matrix, row, block):
        return self.byte(matrix["name"] + ".scales", row // 16, block, row % 16) % 64

    def code(self, matrix, plane, row, column):
        bits, first = matrix["planes"][plane], sum(matrix["planes"][:plane])
        quad, per_line = column % 32 >> 2, 8 // bits

        def line(index):
            tensor = matrix["name"] + ".codes"
            return self.byte(tensor, row // 16, column // 32, first + index, 4 * (row % 16) + column % 4)

        if quad < per_line * bits:
            return line(quad // per_line) >> bits * (quad % per_line) & (1 << bits) - 1
        return line(quad - 6) >> 6 | (line(2) >> quad & 1) << 2


def check_pair(roms, file, matrix, copy, rows, block):
    """Takes the words of one group on one block. Returns how many weights they hold."""
    above = copy * -(-matrix["rows"] // 16) * 16  # Each copy starts a panel.
    scales = next(roms["scales"])
    for i, row in enumerate(rows):
        wanted = file.scale(matrix, above + row, block) if row < matrix["rows"] else 0
        assert scales >> 6 * i & 63 == wanted, f"wrong scale in {matrix['name']}"
    columns = range(32 * block, 32 * block + 32)
    for plane, bits in enumerate(matrix["planes"]):
        words = [next(roms[f"code{bit}"]) for bit in range(bits)]
        for i, row in enumerate(rows):
            for j, column in enumerate(columns):
                code = sum((word >> 32 * i + j & 1) << bit for bit, word in enumerate(words))
                is_weight = row < matrix["rows"] and column < matrix["columns"]
                wanted = file.code(matrix, plane, above + row, column) if is_weight else 0
                assert code == wanted, f"wrong code in {matrix['name']}"
    return sum(row < matrix["rows"] for row in rows) * sum(column < matrix["columns"] for column in columns)


def check_tile(tile, outline, has_headroom):
    number, place = tile.name.removeprefix("stage").split("_tile")
    stage, (r, c) = DESIGN["stages"][int(number)], map(int, place.split("_"))
    program, outputs = DESIGN["program"], DESIGN["arch"]["tile"]["outputs"]
    roms, file, weights = read_arrays(tile, outline), RomFile(), 0
    for instruction in program["instructions"][stage["first_instruction"] : stage["end_instruction"]]:
        if instruction["opcode"] not in ("linear", "head"):
            continue
        matrix = program["matrices"][instruction["constant"]]
        first_rows = range(c * outputs, matrix["rows"], stage["tile_columns"] * outputs)
        blocks = range(r, -(-matrix["columns"] // 32), stage["tile_rows"])
        for copy, first_row, block in itertools.product(range(matrix["copies"]), first_rows, blocks):
            weights += check_pair(roms, file, matrix, copy, range(first_row, first_row + outputs), block)
    spare = [word for words in roms.values() for word in words]
    assert not any(spare), "a spare word has vias"
    assert has_headroom or not spare, "a ROM has words to spare"
    return weights


def main():
    layout = pya.Layout()
    layout.read(str(GDS))
    assert abs(layout.dbu - 0.001) < 1e-12, "the unit is not a nanometre"
    assert len(layout.top_cells()) == len(DESIGN["layouts"]), "there is not a top cell for each floorplan"
    macro_count = tile_count = weights = 0
    for number, floorplan in enumerate(DESIGN["layouts"]):
        die = layout.cell(f"die{number}")
        macros = check_die(die, floorplan)
        macro_count += len(macros)
        has_headroom = any(part["capacity"]["sizes"] for part in floorplan["parts"])
        for instance in die.each_inst():
            assert instance.trans == pya.Trans(), "a tile's cell is moved"
            weights += check_tile(instance.cell, macros[instance.cell.name], has_headroom)
            tile_count += 1
    print(f"checked {macro_count} macros, and {weights} weights in {tile_count} tiles")


main()
