#include "rtl/export/limits.h"

#include <fmt/core.h>

#include <bit>
#include <string>

#include "models/support/error.h"
#include "rtl/export/command.h"

namespace hardwire {

void check_has_rtl(const Design& design) {
  constexpr int kMaxWaveTokens = 1 << kRtlTagBits;
  const auto refuse_if = [](bool lacks, const std::string& what, const std::string& hint = "") {
    if (lacks) throw InputError("there is no RTL for " + what, hint);
  };
  const Architecture& arch = design.arch;
  refuse_if(arch.die.count > 1, "links between dies", "--set die.count=1");
  refuse_if(arch.constant_memory() == Memory::kOffDie, "weights in HBM", "--set weights.memory=rom");
  refuse_if(arch.fabric.wave_tokens > kMaxWaveTokens, "so long a wave",
            "--set fabric.wave_tokens=" + std::to_string(kMaxWaveTokens));
  for (const Instruction& instruction : design.program.instructions) {
    refuse_if(instruction.opcode == Opcode::kLatentAttention, "latent attention");
    refuse_if(instruction.experts > 0, "experts");
    if (instruction.opcode != Opcode::kAttention) continue;
    const int width = design.program.buffers[instruction.output].width;
    refuse_if(width > arch.kv.multipliers, "a query wider than kv.multipliers",
              "--set kv.multipliers=" + std::to_string(width));
  }
}

void check_heads_tile_a_row(const Design& design) {
  const int head_dim = design.program.largest_head_dim(), width = design.arch.vector.width;
  if (head_dim < 2 || !std::has_single_bit(static_cast<unsigned>(head_dim))) {
    throw InputError(fmt::format("the model's head_dim is {}, and the RTL needs a power of two from 2 up", head_dim));
  }
  if (head_dim > width) {
    throw InputError(
        fmt::format("vector.width is {}, and the RTL needs at least the model's head_dim, {}", width, head_dim),
        fmt::format("--set vector.width={}", head_dim));
  }
}

}  // namespace hardwire
