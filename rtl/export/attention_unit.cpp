// Fits rtl/units/attention to a design.
#include <fmt/core.h>

#include "models/support/error.h"
#include "rtl/export/command.h"
#include "rtl/export/limits.h"
#include "rtl/export/units.h"

namespace hardwire {

RtlParameters attention_unit_parameters(const Design& design, int stage) {
  check_heads_tile_a_row(design);
  const Instruction* attention = first_with(design, stage, Opcode::kAttention);
  if (attention == nullptr) throw InputError(fmt::format("stage {} has no attention", stage));

  const int head_dim = attention->head_dim;
  constexpr int kWireCrossings = 4;  // The operands, the maxima both ways, and the sums.
  return {{"Width", design.arch.vector.width},
          {"HeadDim", head_dim},
          {"QueryHeads", design.program.buffers[attention->output].width / head_dim},
          {"KvHeads", design.program.states[attention->state].width / head_dim},
          {"KvBits", design.arch.kv.bits},
          {"Banks", design.kv.banks},
          {"PageRows", design.kv.page_tokens / design.kv.banks},
          {"Pages", design.kv.pages},
          {"Layers", std::ssize(stage_states(design, stage))},
          {"WireCycles", attention->timing.wires / kWireCrossings}};
}

}  // namespace hardwire
