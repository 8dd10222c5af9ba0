#include "compiler/floorplan/parts.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <tuple>
#include <utility>

#include "models/physical/area.h"
#include "models/timing/link_format.h"

namespace hardwire {
namespace {

// The count stops once it is past `limit`.
int64_t cycles_on(const TileGrid& grid, const StageResources& resources, const Architecture& arch, int64_t limit) {
  int64_t cycles = 0;
  for (const auto& [matrix, count] : resources.matrices) {
    const Slicing slicing = slice(matrix, grid);
    const int heads = matrix == resources.head ? 1 : 0;
    if (count > heads) cycles += (count - heads) * linear_timing(arch, grid, slicing, 0).fixed_latency();
    if (heads > 0) cycles += head_timing(arch, grid, slicing, 0).fixed_latency();
    if (cycles > limit) break;
  }
  return cycles;
}

// A collective runs at the links' rate, so a wave's whole residual stream waits at the ports as 64-bit sums.
int64_t staged_bits(const Architecture& arch, std::span<const StagePlan> stages) {
  if (arch.die.group <= 1) return 0;
  int64_t width = 0;
  for (const StagePlan& stage : stages) {
    for (const GainFormat& gain : stage.resources.gains) {
      if (gain.of_norm) width = std::max<int64_t>(width, gain.width);
    }
  }
  return kFullSumBits * width * arch.fabric.wave_tokens;
}

// The part's `column` counts the ports that the die uses.
Part ports_part(int stage, int ports, int64_t staging_bits) {
  Part part{.kind = Part::Kind::kLinks, .stage = stage, .column = ports};
  part.capacity.add(Resource::kPorts, ports);
  part.capacity.add(Resource::kStagedBits, static_cast<double>(staging_bits));
  return part;
}

Contents ports_contents(const Architecture& arch, const Capacity& links) {
  const auto ports = static_cast<int>(links(Resource::kPorts));
  const int64_t staging_bits = std::llround(links(Resource::kStagedBits));
  // A buffer takes a cycle's worth of the link at once, in words of at least 64 bytes.
  const int64_t word_bits = std::max<int64_t>(512, std::llround(8e3 * arch.link.gbytes_per_s / arch.clock_mhz));
  const auto buffers = [&](int64_t count, int64_t bits) {
    return sram(arch.technology, count * word_bits, ceil_div(bits, word_bits), /*ports=*/2);
  };
  Contents contents{.logic_mm2 = ports * arch.link.port_mm2 * port_scale(arch.link)};
  // The receiver holds a packet for each credit, and the sender keeps as many in case it must send them again.
  contents += buffers(int64_t{2} * ports, int64_t{arch.link.credits} * arch.link.packet_bytes * 8);
  if (staging_bits > 0) contents += buffers(1, staging_bits);
  return contents;
}

// The part's `column` counts the devices: enough for the bandwidth, and for the bits that the die's parts keep in them.
Part kv_memory_part(const Architecture& arch, int stage, int64_t bits) {
  constexpr double kMostDevices = 4096;  // No die has room for so many.
  const MemorySettings& memory = arch.off_die_memory();
  const double needed = std::max(memory.gbytes_per_s / memory.device_gbytes_per_s,
                                 static_cast<double>(bits) / 8e9 / memory.device_gbytes);
  const double devices = std::min(std::ceil(needed), kMostDevices);
  return {Part::Kind::kKvMemory, stage, 0, static_cast<int>(devices), {.logic_mm2 = devices * memory.phy_mm2}};
}

}  // namespace

TileGrid best_grid(const Architecture& arch, const StageResources& resources) {
  const int tiles = arch.fabric.lanes / arch.fabric.stages / arch.tile_lanes();
  TileGrid best{.outputs = arch.tile.outputs};
  int blocks = 1;
  int groups = 1;
  for (const auto& [matrix, count] : resources.matrices) {
    blocks = std::max(blocks, block_count(matrix.columns));
    groups = std::max(groups, group_count(matrix, best));
  }
  std::pair best_cost(cycles_on(best, resources, arch, INT64_MAX), 1);
  for (TileGrid grid = best; grid.rows <= std::min(tiles, blocks); ++grid.rows) {
    // The widest grid is likely the quickest, and its cycles then cut short the count for each narrower one.
    for (grid.columns = std::min(tiles / grid.rows, groups); grid.columns >= 1; --grid.columns) {
      const std::pair cost(cycles_on(grid, resources, arch, best_cost.first), grid.tiles());
      if (cost < best_cost) std::tie(best, best_cost) = std::tie(grid, cost);
    }
  }
  return best;
}

std::vector<Layout> list_parts(const Architecture& arch, const KvCache& kv, std::span<const StagePlan> stages,
                               const NetworkPlan& network) {
  using enum Part::Kind;
  const int group = std::max(arch.die.group, 1);
  const int dies = arch.die.separate_prefill ? 2 * group : group;
  std::vector<Layout> layouts = {{.dies = dies, .rom_patterns = arch.constant_memory() == Memory::kRom ? group : 0}};
  if (arch.kv.separate_dies) layouts.push_back({.dies = dies, .rom_patterns = 0});
  std::vector<Part>& parts = layouts.front().parts;
  std::vector<Part>& kv_parts = layouts.back().parts;

  const int first = stages.front().index;
  if (first == 0) parts.push_back({kHost});
  const int ports =
      network.ports(first == 0, stages.back().resources.head.has_value()) + (arch.kv.separate_dies ? 1 : 0);
  if (ports > 0) parts.push_back(ports_part(first, ports, staged_bits(arch, stages)));
  if (arch.kv.separate_dies) kv_parts.push_back(ports_part(first, 1, 0));

  std::map<int, TileGrid> grids;
  for (const auto& [index, resources, grid] : stages) {
    const auto part = [stage = index](Part::Kind kind, Capacity needs, int row = 0, int column = 0) {
      return Part{.kind = kind, .stage = stage, .row = row, .column = column, .capacity = std::move(needs)};
    };
    grids[index] = grid;
    if (resources.embedding) parts.push_back(part(kEmbedding, embedding_needs(arch, *resources.embedding)));
    for (int row = 0; row < grid.rows; ++row) {
      for (int column = 0; column < grid.columns; ++column)
        parts.push_back(part(kTile, tile_needs(resources, grid, row, column), row, column));
    }
    if (!resources.caches.empty()) {
      const Capacity needs = kv_bank_needs(arch, resources, kv);
      for (int bank = 0; bank < kv.banks; ++bank) kv_parts.push_back(part(kKvBank, needs, 0, bank));
    }
    parts.push_back(part(kVector, vector_needs(arch, resources, grid)));
    if (resources.head) parts.push_back(part(kSampler, {}));
    if (arch.has_lora() && resources.adapted_rows > 0) parts.push_back(part(kAdapters, lora_needs(resources)));
  }
  for (Layout& layout : layouts) build_parts(arch, kv, grids, layout);
  return layouts;
}

void build_parts(const Architecture& arch, const KvCache& kv, const std::map<int, TileGrid>& grids, Layout& layout) {
  using enum Part::Kind;
  std::erase_if(layout.parts, [](const Part& part) { return part.kind == kKvMemory; });
  std::map<int, Capacity> all_tiles;
  for (const Part& part : layout.parts) {
    if (part.kind != kTile) continue;
    for (const auto& [resource, memory, amount] : part.capacity.sizes)
      all_tiles[part.stage].add(resource, amount, memory);
  }
  for (Part& part : layout.parts) {
    Contents& contents = part.contents;
    switch (part.kind) {
      case kTile: contents = tile_contents(arch, part.capacity, all_tiles[part.stage], grids.at(part.stage)); break;
      case kKvBank: contents = kv_bank_contents(arch, part.capacity); break;
      case kVector: contents = vector_contents(arch, part.capacity, grids.at(part.stage)); break;
      case kSampler: contents = sampler_contents(arch); break;
      case kEmbedding: contents = embedding_contents(arch, part.capacity); break;
      case kHost: contents = host_contents(arch, kv); break;
      case kLinks: contents = ports_contents(arch, part.capacity); break;
      case kAdapters: contents = lora_contents(arch, part.capacity); break;
      case kKvMemory: break;
    }
  }
  if (const int64_t bits = layout.contents().hbm_bits; arch.has_kv_memory() && bits > 0)
    layout.parts.push_back(kv_memory_part(arch, layout.first_stage(), bits));
}

}  // namespace hardwire
