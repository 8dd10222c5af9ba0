"""Prints the layers on which two GDS files differ, inside KLayout.

usage: klayout -b -r xor_layers.py -rd one=GDS -rd other=GDS
"""

import pya


def flattened(path):
    """The polygons and texts of each top cell, by layer."""
    layout = pya.Layout()
    layout.read(path)
    found = {}
    for top in layout.top_cells():
        for index in layout.layer_indexes():
            polygons, texts = pya.Region(), pya.Texts(top.begin_shapes_rec(index))
            polygons.insert(top.begin_shapes_rec(index))
            found[top.name, layout.get_info(index).layer] = polygons, {str(text) for text in texts.each()}
    return found


ONE, OTHER = (flattened(globals()[name]) for name in ("one", "other"))
layers = set()
for key in ONE.keys() | OTHER.keys():
    (polygons, texts), (other_polygons, other_texts) = (side.get(key, (pya.Region(), set())) for side in (ONE, OTHER))
    if not (polygons ^ other_polygons).is_empty() or texts != other_texts:
        layers.add(key[1])
print("differ on", *sorted(layers))
