// The parameters and the ROM file of rtl/units/attention.
#include <fmt/core.h>

#include <algorithm>

#include "models/numerics/fixed_point.h"
#include "models/numerics/rom.h"
#include "models/numerics/tables.h"
#include "rtl/export/command.h"
#include "rtl/export/hex_file.h"
#include "rtl/export/limits.h"
#include "rtl/export/units.h"

namespace hardwire {

RtlParameters attention_unit_parameters(const Design& design, int stage) {
  check_attention_unit(design, stage);
  const Instruction* attention = first_with(design, stage, Opcode::kAttention);
  const int head_dim = attention->head_dim;
  constexpr int kWireCrossings = 4;  // The operands, the maxima both ways, and the sums.
  return {{"Stage", stage},
          {"Width", design.arch.vector.width},
          {"HeadDim", head_dim},
          {"QueryHeads", design.program.buffers[attention->output].width / head_dim},
          {"KvHeads", design.program.states[attention->state].width / head_dim},
          {"KvBits", design.arch.kv.bits},
          {"Banks", design.kv.banks},
          {"PageRows", design.kv.page_tokens / design.kv.banks},
          {"Pages", design.kv.pages},
          {"Layers", std::ssize(stage_states(design, stage))},
          {"Cap", fixed_limit(design, stage, Opcode::kAttention, kScoreFractionBits)},
          {"Sinks", attention->constant >= 0},
          {"WireCycles", attention->timing.wires / kWireCrossings}};
}

// A word has the sinks of the heads that the unit divides in one cycle.
void write_attention_unit_roms(const Design& design, const Rom& rom, int stage, const std::filesystem::path& folder) {
  constexpr int kMantissaBits = kQueryBits - 1;
  if (constants_of_ops(design, stage, {Opcode::kAttention}).empty()) return;
  HexFile file(folder, fmt::format("stage{}_sinks", stage));
  for (const Instruction& step : design.instructions_of(stage)) {
    if (step.opcode != Opcode::kAttention) continue;
    const std::vector<Factor>& factors = rom.gain(step.constant).factors;
    const auto heads = static_cast<int>(factors.size());
    const int per_word = std::min(heads, design.arch.vector.width / step.head_dim);
    for (int head = 0; head < round_up(heads, per_word); ++head) {
      const Factor factor = head < heads ? factors[head] : Factor{};
      const auto sink =
          static_cast<int32_t>(round_shift(int64_t{factor.multiplier} << kScoreFractionBits, factor.shift));
      file.add(exp_mantissa(sink), kMantissaBits).add(exp_whole(sink), kScoreBits - kScoreFractionBits);
      if ((head + 1) % per_word == 0) file.end_word();
    }
  }
  file.finish();
}

}  // namespace hardwire
