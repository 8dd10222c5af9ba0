#include "models/physical/die_area.h"

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>

#include "models/physical/gating.h"
#include "models/physical/macro.h"

namespace hardwire {
namespace {

constexpr std::array kOverheadNames = {"clock_tree", "scan",       "bist",          "sram_repair",
                                       "rom_ecc",    "power_grid", "power_switches"};
using Overheads = std::array<double, kOverheadNames.size()>;

// A PHY comes with its own clock tree and scan, so those count only the gates.
Overheads overheads_of(const Technology& technology, const Contents& contents, bool has_switches) {
  const double of_gates_mm2 = gates_mm2(technology, static_cast<double>(contents.gates));
  return {technology.clock_tree_share * of_gates_mm2,
          technology.scan_share * of_gates_mm2,
          technology.bist_share * (contents.rom_mm2 + contents.sram_mm2),
          technology.sram_repair_share * contents.sram_mm2,
          technology.rom_ecc_share * contents.rom_mm2,
          technology.power_grid_share * contents.area_mm2(),
          has_switches ? technology.power_switch_share * contents.area_mm2() : 0};
}

Overheads overheads_of(const Architecture& arch, const Part& part) {
  return overheads_of(arch.technology, part.contents, is_gated(arch) && !part.has_phy());
}

double sum_of(const Overheads& overheads) { return std::accumulate(overheads.begin(), overheads.end(), 0.0); }

}  // namespace

double overhead_mm2(const Architecture& arch, const Part& part) { return sum_of(overheads_of(arch, part)); }

double with_overheads_mm2(const Technology& technology, const Contents& contents) {
  return contents.area_mm2() + sum_of(overheads_of(technology, contents, /*has_switches=*/false));
}

double least_die_mm2(const Architecture& arch, int devices) {
  const MemorySettings& memory = arch.off_die_memory();
  const double height_mm = devices * memory.edge_mm / (2 + kReticleAspect);
  const double covered_mm2 = arch.kv.memory == KvMemory::kStacked ? devices * memory.footprint_mm2 : 0;
  return std::max(kReticleAspect * height_mm * height_mm, covered_mm2);
}

bool is_padded(const Architecture& arch, const Layout& layout) {
  return layout.area_mm2() < least_die_mm2(arch, layout.memory_devices()) * (1 + 1e-9);
}

std::vector<std::pair<std::string, double>> area_by_block_mm2(const Architecture& arch, const Layout& layout) {
  std::array<Contents, std::size(Part::kKindNames)> by_kind;
  Overheads overheads{};
  for (const Part& part : layout.parts) {
    by_kind[static_cast<size_t>(part.kind)] += part.contents;
    std::ranges::transform(overheads, overheads_of(arch, part), overheads.begin(), std::plus());
  }
  const auto of = [&](Part::Kind kind) { return by_kind[static_cast<size_t>(kind)]; };
  const double gaps_mm2 = layout.area_mm2() - layout.contents().area_mm2() - sum_of(overheads);
  const double padding_mm2 = is_padded(arch, layout) ? gaps_mm2 : 0;
  using enum Part::Kind;
  std::vector<std::pair<std::string, double>> blocks = {{"weight_rom", of(kTile).rom_mm2 + of(kTile).sram_mm2},
                                                        {"lanes", of(kTile).logic_mm2},
                                                        {"embedding_rom", of(kEmbedding).area_mm2()},
                                                        {"kv_sram", of(kKvBank).sram_mm2},
                                                        {"attention", of(kKvBank).logic_mm2},
                                                        {"vector", of(kVector).area_mm2()},
                                                        {"sampler", of(kSampler).area_mm2()},
                                                        {"host_interface", of(kHost).area_mm2()},
                                                        {"links", of(kLinks).area_mm2()},
                                                        {"kv_memory", of(kKvMemory).area_mm2() + padding_mm2},
                                                        {"adapters", of(kAdapters).area_mm2()},
                                                        {"wiring", gaps_mm2 - padding_mm2}};
  for (size_t index = 0; index < overheads.size(); ++index)
    blocks.emplace_back(kOverheadNames[index], overheads[index]);
  if (arch.is_gpu()) {  // Its area is quoted whole.
    for (auto& [name, mm2] : blocks) mm2 = 0;
    blocks.emplace_back("gpu", layout.area_mm2());
  }
  return blocks;
}

double spare_tile_mm2(const Technology& technology, const Layout& layout) {
  const double sram_per_rom = technology.rom_mbit_per_mm2 / (technology.sram_mbit_per_mm2 * technology.sram_fill_share);
  double mm2 = 0;
  for (const Part& part : layout.parts) {
    const Contents& tile = part.contents;
    if (part.kind != Part::Kind::kTile || tile.rom_bits == 0) continue;
    const Contents spare{.gates = tile.gates, .sram_mm2 = tile.rom_mm2 * sram_per_rom, .logic_mm2 = tile.logic_mm2};
    mm2 = std::max(mm2, with_overheads_mm2(technology, spare));
  }
  return mm2;
}

double made_area_mm2(const Architecture& arch, const Layout& layout) {
  if (arch.cost.spare_tiles == 0) return layout.area_mm2();
  return layout.area_mm2() + arch.cost.spare_tiles * spare_tile_mm2(arch.technology, layout);
}

}  // namespace hardwire
