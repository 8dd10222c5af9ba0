#include "models/physical/needs.h"

#include <algorithm>

#include "models/image/kv_ring.h"
#include "models/physical/widths.h"

namespace hardwire {
namespace {

using enum Resource;

double level_count(const MatrixFormat& matrix) {
  double levels = 0;
  for (const int bits : matrix.planes) levels += 1 << bits;
  return levels;
}

// A bank's rows for one cache, with room for the most that rounding up to whole pages or rows can add. The rounding
// itself would make some numbers of banks cheaper than fewer.
double rows_to_build(const Architecture& arch, int banks, int window) {
  const KvCache unrounded{.banks = 1, .page_tokens = 1, .pages = arch.kv.tokens + kMinPageTokens};
  const auto rows_for = [&](int positions) { return static_cast<double>(positions) / banks + 1; };
  const int ring = ring_positions(arch, unrounded, window);
  const double paged = rows_for(unrounded.pages);
  return ring > 0 ? std::min(paged, arch.host.slots * rows_for(ring)) : paged;
}

// The caches on the die share one array, whose word is one token's keys, or its values, in one cache. In another array,
// scores wait between the two passes.
void add_cache(Capacity& needs, const Architecture& arch, const KvCache& kv, const AttentionShape& shape, int count) {
  const int64_t rows = positions_held(arch, kv, shape.window) / kv.banks;
  const auto row_bits = static_cast<double>(count * shape.position_bits(arch));
  needs.add(kKvBits, row_bits * static_cast<double>(rows), shape.memory);
  if (shape.memory == Memory::kOffDie) return;
  const double built_rows = rows_to_build(arch, kv.banks, shape.window);
  needs.add(kKvBuiltBits, row_bits * built_rows);
  needs.raise(kKvWordBits, static_cast<double>(shape.position_bits(arch)) / shape.vectors_cached());
  needs.raise(kScoreBuiltRows, built_rows);
  needs.raise(kScoreRows, static_cast<double>(rows));
}

// For caches that lie beside the die, a bank has its share of the hot positions, and room for scores. The stream goes
// KV head by KV head, so only the scores of one KV head's queries wait for its values, but those of a whole wave do.
void add_hot_positions(Capacity& needs, const Architecture& arch, const KvCache& kv, const AttentionShape& shape,
                       int count) {
  const auto rows_for = [&](int positions) { return static_cast<double>(positions) / kv.banks + 1; };
  const int visible = shape.window > 0 ? std::min(shape.window, arch.longest_context()) : arch.longest_context();
  const auto position_bits = static_cast<double>(shape.position_bits(arch));
  needs.add(kHotBits, count * position_bits * rows_for(std::min(arch.kv.hot_tokens, arch.kv.tokens)));
  needs.raise(kHotWordBits, position_bits / shape.vectors_cached());
  needs.raise(kHotScoreRows, rows_for(visible) * arch.fabric.wave_tokens * shape.head_dim / shape.kv_width);
}

// States that do not grow have an array of their own, with room for every request slot. Its word feeds the multipliers.
void add_slot_state(Capacity& needs, const Architecture& arch, const KvCache& kv, const AttentionShape& shape,
                    int count) {
  const int64_t bits = ceil_div(count * shape.slot_bits() * arch.host.slots, kv.banks);
  needs.add(kSlotBits, static_cast<double>(bits), shape.memory);
  if (shape.memory != Memory::kOffDie) needs.raise(kSlotWordBits, shape.multipliers(arch) * arch.kv.bits);
}

}  // namespace

void StageResources::hold(int number, Buffer buffer) {
  Buffer& held = buffers.try_emplace(number, buffer).first->second;
  held.width = std::max(held.width, buffer.width);
}

void StageResources::store(const MatrixFormat& matrix, bool is_adapted) {
  ++matrices[matrix];
  if (!is_adapted) return;
  adapted_rows += matrix.rows;
  adapted_columns += matrix.columns;
}

void StageResources::serve(int count, int active) {
  experts = std::max(experts, count);
  active_experts = std::max(active_experts, active);
}

StageResources& StageResources::operator+=(const StageResources& more) {
  serve(more.experts, more.active_experts);
  for (const auto& [matrix, count] : more.matrices) matrices[matrix] += count;
  gains.insert(gains.end(), more.gains.begin(), more.gains.end());
  for (const auto& [number, buffer] : more.buffers) hold(number, buffer);
  for (const auto& [shape, count] : more.caches) caches[shape] += count;
  if (more.embedding) embedding = more.embedding;
  if (more.head) head = more.head;
  instructions += more.instructions;
  adapted_rows += more.adapted_rows;
  adapted_columns += more.adapted_columns;
  return *this;
}

int64_t block_store_lanes(const Architecture& arch, const TileGrid& grid) {
  return std::max<int64_t>(grid.rows, arch.vector.width / kBlockSize);
}

// One array for each bit of the lanes' codes, so that a narrow plane stores no padding, and one for the group scales.
Capacity tile_needs(const StageResources& resources, const TileGrid& grid, int row, int column) {
  Capacity needs;
  for (const auto& [matrix, count] : resources.matrices) {
    const auto pairs = static_cast<double>(count * pairs_on_tile(matrix, grid, row, column));
    needs.add(kScaleWords, pairs, matrix.memory);
    for (size_t plane = 0; plane < matrix.planes.size(); ++plane) {
      for (int bit = matrix.first_stored_bit(plane); bit < matrix.planes[plane]; ++bit)
        needs.add(tile_words(1 + bit), pairs, matrix.memory);
    }
  }
  return needs;
}

// A stage's caches take turns, so they share a bank's logic.
Capacity kv_bank_needs(const Architecture& arch, const StageResources& resources, const KvCache& kv) {
  Capacity needs;
  for (const auto& [shape, count] : resources.caches) {
    const int heads = shape.query_width / shape.head_dim;
    needs.raise(kQueryWidth, shape.query_width);
    needs.raise(kHeads, heads);
    if (shape.slot_bits() > 0) add_slot_state(needs, arch, kv, shape, count);
    if (shape.kv_width == 0) continue;
    needs.raise(kScoredHeads, heads);
    add_cache(needs, arch, kv, shape, count);
    if (arch.has_kv_memory()) add_hot_positions(needs, arch, kv, shape, count);
  }
  return needs;
}

Capacity vector_needs(const Architecture& arch, const StageResources& resources, const TileGrid& grid) {
  Capacity needs;
  needs.add(kInstructions, resources.instructions);
  needs.add(kSamplerPorts, resources.head ? 1 : 0);
  needs.add(kExperts, resources.experts);
  needs.add(kActiveExperts, resources.active_experts);
  for (const auto& [shape, count] : resources.caches) {
    needs.raise(kQueryWidth, shape.query_width);
    if (shape.rotates) needs.raise(kHadamardStages, hadamard_levels(shape.head_dim) + 1);
  }
  for (const auto& [number, buffer] : resources.buffers) {
    switch (buffer.kind) {
      case Buffer::Kind::kWide: needs.add(kWideRows, beats(arch, buffer.width)); break;
      case Buffer::Kind::kCandidates: needs.add(kWideRows, beats(arch, 2 * arch.sampler.candidates)); break;
      case Buffer::Kind::kBlocks:
        needs.add(kBlockRows, static_cast<double>(ceil_div(block_count(buffer.width), block_store_lanes(arch, grid))));
        break;
    }
  }
  for (const auto& [matrix, count] : resources.matrices) {
    const double rows = static_cast<double>(count) * matrix.copies * matrix.rows;
    needs.add(kFactors, rows, matrix.memory);
    needs.add(kBiases, matrix.has_bias ? rows : 0, matrix.memory);
    needs.add(kLevels, count * level_count(matrix), matrix.memory);
  }
  for (const GainFormat& gain : resources.gains) {
    needs.add(kFactors, gain.width, gain.memory);
    needs.add(kEpsilons, 1, gain.memory);
  }
  return needs;
}

Capacity lora_needs(const StageResources& resources) {
  Capacity needs;
  needs.add(kAdaptedRows, static_cast<double>(resources.adapted_rows));
  needs.add(kAdaptedColumns, static_cast<double>(resources.adapted_columns));
  needs.add(kInstructions, resources.instructions);
  return needs;
}

Capacity embedding_needs(const Architecture& arch, const MatrixFormat& table) {
  const int blocks_at_once = std::min(arch.vector.width / kBlockSize, block_count(table.columns));
  const int64_t words = ceil_div(int64_t{table.rows} * block_count(table.columns), blocks_at_once);
  Capacity needs;
  needs.add(kWordBits, blocks_at_once * (kBlockSize * table.bits() + kGroupScaleBits), table.memory);
  needs.add(kWords, static_cast<double>(words), table.memory);
  needs.add(kFactors, table.rows, table.memory);
  needs.add(kLevels, level_count(table), table.memory);
  return needs;
}

}  // namespace hardwire
