// What a stage's instructions need of each part of a die.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "models/image/design.h"
#include "models/isa/slicing.h"
#include "models/timing/latency.h"

namespace hardwire {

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
  void store(const MatrixFormat& matrix, bool is_adapted);
  void serve(int count, int active);
  StageResources& operator+=(const StageResources& more);
};

Capacity tile_needs(const StageResources& resources, const TileGrid& grid, int row, int column);
Capacity kv_bank_needs(const Architecture& arch, const StageResources& resources, const KvCache& kv);
Capacity vector_needs(const Architecture& arch, const StageResources& resources, const TileGrid& grid);
Capacity lora_needs(const StageResources& resources);
Capacity embedding_needs(const Architecture& arch, const MatrixFormat& table);

// The blocks of activations in a row of a stage's store.
int64_t block_store_lanes(const Architecture& arch, const TileGrid& grid);

}  // namespace hardwire
