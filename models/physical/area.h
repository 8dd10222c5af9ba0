// What each part of the chip is made of, and the area that this takes.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "models/image/design.h"
#include "models/isa/slicing.h"
#include "models/settings/architecture.h"
#include "models/timing/latency.h"

namespace hardwire {

// A memory that gives `width_bits` each cycle, at each of its ports. The wider it is for the same bits, the shallower
// and less dense its macros are.
Contents rom(const Technology& technology, int64_t width_bits, int64_t words);
Contents sram(const Technology& technology, int64_t width_bits, int64_t words, int ports = 1);
Contents logic(const Technology& technology, double gates);

// A page is whole rows of the banks, and at least this long, which keeps page tables small.
inline constexpr int kMinPageTokens = 16;

struct GainFormat {
  int width = 0;
  Memory memory = Memory::kRom;
  bool of_norm = true;
};

// What a stage holds for its instructions, on one die of its group.
struct StageResources {
  std::map<MatrixFormat, int> matrices;  // How many of each format lie on its tiles.
  std::vector<GainFormat> gains;
  std::map<int, Buffer> buffers;                // By number.
  std::map<AttentionShape, int> caches;         // How many of each shape lie in its KV banks.
  std::optional<MatrixFormat> embedding, head;  // The head is also one of the matrices.
  int instructions = 0;
  int64_t adapted_rows = 0, adapted_columns = 0;  // Over the matrices that a LoRA unit would serve.
  int experts = 0, active_experts = 0;            // That its router is built for.

  void hold(int number, Buffer buffer);
  void serve(int count, int active);
  StageResources& operator+=(const StageResources& more);
};

// One select-add lane at the design's weights.code_bits, before deeper pipelines and fan-out.
double lane_gates(const Architecture& arch);

Contents tile_contents(const Architecture& arch, const StageResources& resources, const TileGrid& grid, int row,
                       int column);
Contents kv_bank_contents(const Architecture& arch, const StageResources& resources, const KvCache& kv);
Contents vector_contents(const Architecture& arch, const StageResources& resources, const TileGrid& grid);
Contents lora_contents(const Architecture& arch, const StageResources& resources);
Contents sampler_contents(const Architecture& arch);
Contents embedding_contents(const Architecture& arch, const MatrixFormat& table);
Contents host_contents(const Architecture& arch, const KvCache& kv);

// The channels for a stage's long wires, if its parts cover `parts_mm2`.
double wiring_mm2(const Architecture& arch, const TileGrid& grid, double parts_mm2);

}  // namespace hardwire
