"""The blocks that are placed and routed."""

import re
import tomllib
from pathlib import Path

from block_flow import Block
from sources import FILES


def listed_blocks(pdk: str, design: dict[str, int], period_ps: float) -> dict[str, Block]:
    """Those of blocks.toml. Each takes the design's parameters that its module has, unless its entry sets them."""
    entries = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())[pdk]
    blocks = {name: Block(name, **{"period_ps": period_ps, **entry}) for name, entry in entries.items()}
    for block in blocks.values():
        declared = re.findall(r"^\s*parameter\s.*?(\w+)\s*=", FILES[block.module].read_text(), re.MULTILINE)
        block.parameters = {name: value for name, value in design.items() if name in declared} | block.parameters
    return blocks
