#include "rtl/export/stage_stores.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/support/integers.h"
#include "rtl/export/command.h"
#include "rtl/export/limits.h"
#include "rtl/export/links.h"

namespace hardwire {

StageStores::StageStores(const Design& design, int stage) {
  const int64_t width = design.arch.vector.width;
  block_lanes = int64_t{1} << index_bits(std::max<int64_t>(design.stages[stage].tile_rows, width / kBlockSize));

  // Returns whether the buffer is new.
  const auto place = [&](int index) {
    const Buffer& buffer = design.program.buffers[index];
    const bool blocks = buffer.kind == Buffer::Kind::kBlocks;
    if (!addresses.try_emplace(index, blocks ? block_stride : wide_stride).second) return false;
    if (blocks) {
      block_stride += round_up(ceil_div(buffer.width, kBlockSize), block_lanes);
    } else {
      wide_stride += round_up(buffer.kind == Buffer::Kind::kWide ? buffer.width : 2 * candidate_count(design), width);
    }
    return true;
  };
  for (const Instruction& instruction : design.instructions_of(stage)) {
    for (const int input : instruction.inputs) {
      if (place(input)) received = input;
    }
    if (instruction.output >= 0) place(instruction.output);
  }

  const int64_t values = std::max(wide_stride, block_stride) * design.arch.fabric.wave_tokens;
  check_rtl_limit(fmt::format("the size of stage {}'s buffers times fabric.wave_tokens", stage), values,
                  (int64_t{1} << (design.arch.die.count > 1 ? kFormatLsb : kRtlAddressBits)) - 1,
                  "a smaller fabric.wave_tokens");
}

}  // namespace hardwire
