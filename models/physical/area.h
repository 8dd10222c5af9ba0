// What each part of the chip is made of, and the area that this takes.
#pragma once

#include <cstdint>

#include "models/image/design.h"
#include "models/isa/slicing.h"
#include "models/settings/architecture.h"

namespace hardwire {

// A memory that gives `width_bits` each cycle, at each of its ports. The wider it is for the same bits, the shallower
// and less dense its macros are.
Contents rom(const Technology& technology, int64_t width_bits, int64_t words);
Contents sram(const Technology& technology, int64_t width_bits, int64_t words, int ports = 1);
Contents logic(const Technology& technology, double gates);

// One select-add lane at the design's weights.code_bits, before deeper pipelines and fan-out.
double lane_gates(const Architecture& arch);

// What a part of that capacity is made of. `all_tiles` is the sum of the grid's capacities.
Contents tile_contents(const Architecture& arch, const Capacity& tile, const Capacity& all_tiles, const TileGrid& grid);
Contents kv_bank_contents(const Architecture& arch, const Capacity& bank);
Contents vector_contents(const Architecture& arch, const Capacity& unit, const TileGrid& grid);
Contents lora_contents(const Architecture& arch, const Capacity& unit);
Contents sampler_contents(const Architecture& arch);
Contents embedding_contents(const Architecture& arch, const Capacity& table);
Contents host_contents(const Architecture& arch, const KvCache& kv);

// The channels for a stage's long wires, if its parts cover `parts_mm2`.
double wiring_mm2(const Architecture& arch, const TileGrid& grid, double parts_mm2);

}  // namespace hardwire
