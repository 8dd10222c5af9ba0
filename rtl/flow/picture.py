"""Draws a routed block's wires as a PNG, in KLayout.

usage: klayout -b -r rtl/flow/picture.py -rd block=OUTPUT/BLOCK -rd png=FILE
"""

from pathlib import Path

import pya

BLOCK, PNG = Path(globals()["block"]).resolve(), globals()["png"]
PIXELS = 900
COLOURS = [0xC6DBEF, 0x6BAED6, 0xFD8D3C, 0x31A354, 0x756BB1, 0xDE2D26]  # From the lowest routing layer up.
LAYERS = [f"M{level}" for level in range(2, 8)], [f"met{level}" for level in range(1, 6)]

options = pya.LoadLayoutOptions()
options.lefdef_config.dbu = 0.00025
options.lefdef_config.lef_files = [
    str(file) for pattern in ("pdk/*lef", "macros/*/rom.lef") for file in BLOCK.parent.glob(pattern)
]
view = pya.LayoutView()
view.load_layout(str(BLOCK / "routed.def"), options, False)
view.clear_layers()
layout = view.active_cellview().layout()
indexes = {layout.get_info(index).name: index for index in layout.layer_indexes()}
for names in LAYERS:
    for name, colour in zip(names, COLOURS, strict=False):
        if name in indexes:
            style = pya.LayerProperties()
            style.source_layer_index = indexes[name]
            style.fill_color = style.frame_color = colour
            style.dither_pattern, style.width = 0, 0
            view.insert_layer(view.end_layers(), style)
for key, value in (("background-color", "#ffffff"), ("grid-visible", "false"), ("text-visible", "false")):
    view.set_config(key, value)
view.min_hier_levels, view.max_hier_levels = 0, 1
view.set_config("inst-visible", "false")
view.zoom_fit()
view.save_image_with_options(PNG, PIXELS, PIXELS, 1, 3, 0, pya.DBox(), False)
