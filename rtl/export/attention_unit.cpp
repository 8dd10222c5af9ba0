// The parameters of rtl/units/attention.
#include "rtl/export/command.h"
#include "rtl/export/limits.h"
#include "rtl/export/units.h"

namespace hardwire {

RtlParameters attention_unit_parameters(const Design& design, int stage) {
  check_attention_unit(design, stage);
  const Instruction* attention = first_with(design, stage, Opcode::kAttention);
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
