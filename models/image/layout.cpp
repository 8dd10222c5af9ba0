#include "models/image/layout.h"

#include <algorithm>

namespace hardwire {

Contents& Contents::operator+=(const Contents& more) {
  rom_bits += more.rom_bits;
  sram_bits += more.sram_bits;
  gates += more.gates;
  rom_mm2 += more.rom_mm2;
  sram_mm2 += more.sram_mm2;
  logic_mm2 += more.logic_mm2;
  hbm_bits += more.hbm_bits;
  return *this;
}

Contents Layout::contents() const {
  Contents total;
  for (const Part& part : parts) total += part.contents;
  return total;
}

int Layout::first_stage() const { return std::ranges::min_element(parts, {}, &Part::stage)->stage; }

int Layout::memory_devices() const {
  const auto phys = std::ranges::find(parts, Part::Kind::kKvMemory, &Part::kind);
  return phys == parts.end() ? 0 : phys->column;
}

}  // namespace hardwire
