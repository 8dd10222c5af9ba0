#include "models/image/layout.h"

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

std::vector<std::pair<std::string, double>> Layout::area_by_component_mm2() const {
  const auto of = [&](Part::Kind kind) {
    Contents total;
    for (const Part& part : parts) {
      if (part.kind == kind) total += part.contents;
    }
    return total;
  };
  using enum Part::Kind;
  return {{"weight_rom", of(kTile).rom_mm2},
          {"lanes", of(kTile).logic_mm2},
          {"embedding_rom", of(kEmbedding).area_mm2()},
          {"kv_sram", of(kKvBank).sram_mm2},
          {"attention", of(kKvBank).logic_mm2},
          {"vector", of(kVector).area_mm2()},
          {"sampler", of(kSampler).area_mm2()},
          {"host_interface", of(kHost).area_mm2()},
          {"links", of(kLinks).area_mm2()},
          {"wiring", area_mm2() - contents().area_mm2()}};
}

}  // namespace hardwire
