#include "models/image/design.h"

#include <algorithm>
#include <unordered_set>

namespace hardwire {

const Layout& Design::largest_die() const { return *std::ranges::max_element(layouts, {}, &Layout::area_mm2); }

Contents Design::contents() const {
  Contents total;
  for (const Layout& layout : layouts) {
    const Contents one = layout.contents();
    for (int die = 0; die < layout.dies; ++die) total += one;
  }
  return total;
}

std::span<const Instruction> Design::instructions_of(int stage) const {
  const Stage& range = stages[stage];
  return std::span(program.instructions)
      .subspan(range.first_instruction, range.end_instruction - range.first_instruction);
}

std::vector<int> Design::constants_of(int stage, ConstantKind kind) const {
  std::vector<int> used;
  std::unordered_set<int> seen;
  for (const Instruction& instruction : instructions_of(stage)) {
    if (op_info(instruction.opcode).constant != kind || instruction.opcode == Opcode::kEmbed) continue;
    if (instruction.constant < 0) continue;
    if (seen.insert(instruction.constant).second) used.push_back(instruction.constant);
  }
  return used;
}

TileGrid Design::grid_of(int stage) const {
  return {stages[stage].tile_rows, stages[stage].tile_columns, arch.tile.outputs};
}

}  // namespace hardwire
