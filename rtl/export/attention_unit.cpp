// Fits rtl/blocks/attention to a design.
#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "models/support/error.h"
#include "rtl/export/command.h"
#include "rtl/export/units.h"

namespace hardwire {

RtlParameters attention_unit_parameters(const Design& design, int stage) {
  const Program& program = design.program;
  const int head_dim = program.head_dim;
  if (head_dim < 2 || !std::has_single_bit(static_cast<unsigned>(head_dim))) {
    throw InputError(fmt::format("the model's head_dim is {}, and the RTL needs a power of two from 2 up", head_dim));
  }
  if (head_dim > design.arch.vector.width) {
    throw InputError(fmt::format("vector.width is {}, and the RTL needs at least the model's head_dim, {}",
                                 design.arch.vector.width, head_dim),
                     fmt::format("--set vector.width={}", head_dim));
  }

  const auto first = program.instructions.begin() + design.stages.at(stage).first_instruction;
  const auto end = program.instructions.begin() + design.stages.at(stage).end_instruction;
  const auto attention = std::ranges::find(first, end, Opcode::kAttention, &Instruction::opcode);
  if (attention == end) throw InputError(fmt::format("stage {} has no attention", stage));

  constexpr int kWireCrossings = 4;  // The operands, the maxima both ways, and the sums.
  return {{"Width", design.arch.vector.width},
          {"HeadDim", head_dim},
          {"QueryHeads", program.buffers[attention->output].width / head_dim},
          {"KvHeads", design.kv.width / head_dim},
          {"KvBits", design.arch.kv.bits},
          {"Banks", design.kv.banks},
          {"PageRows", design.kv.page_tokens / design.kv.banks},
          {"Pages", design.kv.pages},
          {"Layers", std::ssize(stage_kv_layers(design, stage))},
          {"WireCycles", attention->timing.wires / kWireCrossings}};
}

}  // namespace hardwire
