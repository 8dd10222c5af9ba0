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
namespace {

void add_offset(HexFile& file, Factor offset) {
  file.add(static_cast<uint16_t>(offset.multiplier), kMultiplierBits).add(offset.shift, kShiftBits);
}

void add_sink(HexFile& file, Factor factor) {
  constexpr int kMantissaBits = kQueryBits - 1;
  const auto sink = static_cast<int32_t>(round_shift(int64_t{factor.multiplier} << kScoreFractionBits, factor.shift));
  file.add(exp_mantissa(sink), kMantissaBits).add(exp_whole(sink), kScoreBits - kScoreFractionBits);
}

}  // namespace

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
          {"Sinks", attention->has_sinks()},
          {"Rotates", attention->rotates},
          {"Centers", attention->centers},
          {"WireCycles", attention->timing.wires / kWireCrossings}};
}

void write_attention_unit_roms(const Design& design, const Rom& rom, int stage, const RomSink& sink) {
  if (constants_of_ops(design, stage, {Opcode::kAttention}).empty()) return;
  const bool centers = first_with(design, stage, Opcode::kAttention)->centers;
  HexFile file(sink, fmt::format("stage{}_{}", stage, centers ? "key_offsets" : "sinks"));
  for (const Instruction& step : design.instructions_of(stage)) {
    if (step.opcode != Opcode::kAttention) continue;
    // A word has the factors of the heads in one beat.
    const std::vector<Factor>& factors = rom.gain(step.constant).factors;
    const auto count = static_cast<int>(factors.size());
    const int per_word = std::min(count, design.arch.vector.width / (centers ? 1 : step.head_dim));
    for (int index = 0; index < round_up(count, per_word); ++index) {
      (centers ? add_offset : add_sink)(file, index < count ? factors[index] : Factor{});
      if ((index + 1) % per_word == 0) file.end_word();
    }
  }
  file.finish();
}

}  // namespace hardwire
