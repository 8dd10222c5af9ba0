// The SystemVerilog module and the ROM files of each unit.
#include "rtl/export/limits.h"
#include "sim/verilated/unit_bench.h"

namespace hardwire {

RtlModule unit_module(const Design& design, int stage, Unit unit) {
  if (design.arch.die.group > 1) {
    refuse_rtl("die.group is above 1", "no units in lockstep on a group of dies",
               "--rtl chip, or compile with --set die.group=1");
  }
  check_has_rtl(design);
  switch (unit) {
    case Unit::kTiles: return {"tile_unit", tile_unit_parameters(design, stage)};
    case Unit::kVector: return {"vector_unit", vector_unit_parameters(design, stage)};
    case Unit::kAttention: return {"attention_unit", attention_unit_parameters(design, stage)};
    case Unit::kSampler: break;
  }
  return {"sampler_unit", sampler_unit_parameters(design, stage)};
}

void write_unit_roms(const Design& design, const Rom& rom, int stage, Unit unit, const std::filesystem::path& folder) {
  if (unit == Unit::kTiles) write_tile_unit_roms(design, rom, stage, folder);
  if (unit == Unit::kVector) write_vector_unit_roms(design, rom, stage, folder);
  if (unit == Unit::kAttention) write_attention_unit_roms(design, rom, stage, folder);
}

}  // namespace hardwire
