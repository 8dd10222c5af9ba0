#include "models/physical/area.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "models/image/kv_ring.h"
#include "models/physical/macro.h"
#include "models/physical/widths.h"
#include "models/timing/group_timing.h"
#include "models/timing/pipelining.h"
#include "models/timing/speculation.h"

namespace hardwire {
namespace {

// The gate counts of a product bank and of a lane are for this many levels.
constexpr int kQuotedLevels = 8;

// The channel for `wires` that run to the middle of a square block from all over it.
double gathering_mm2(const Technology& technology, double wires, double block_mm2) {
  return wires / (technology.wire_tracks_per_um * 1e3) * std::sqrt(block_mm2) / 2;
}

// A memory that is far larger than the logic that it feeds, with the wires from its macros to that logic.
double with_port_wires_mm2(const Technology& technology, const MemoryArray& array) {
  const double mm2 = array_mm2(technology, array);
  return mm2 + gathering_mm2(technology, array.width_bits, mm2);
}

Contents pipelined(const Technology& technology, double gates) {
  return logic(technology, gates * pipelining(technology).gates);
}

Contents taking(Memory memory, int64_t bits, double mm2) {
  if (memory == Memory::kOffDie) return {.hbm_bits = bits};
  return memory == Memory::kRom ? Contents{.rom_bits = bits, .rom_mm2 = mm2}
                                : Contents{.sram_bits = bits, .sram_mm2 = mm2};
}

Contents stored_in(Memory memory, const Technology& technology, int64_t width_bits, int64_t words, int ports = 1) {
  const MemoryArray array{memory, static_cast<double>(width_bits), static_cast<double>(words), ports};
  return taking(memory, width_bits * words, array_mm2(technology, array));
}

int64_t level_count(const MatrixFormat& matrix) {
  int64_t levels = 0;
  for (const int bits : matrix.planes) levels += 1 << bits;
  return levels;
}

constexpr Memory kMemories[] = {Memory::kRom, Memory::kSram, Memory::kOffDie};

// One array for each bit of the lanes' codes, so that a narrow plane stores no padding, and one for the group scales.
// A stage's tiles all use the macro that suits their mean depth, so its ROM does not depend on the grid's shape.
void add_tile_weights(Contents& contents, const Architecture& arch, const StageResources& resources, Memory memory,
                      const TileGrid& grid, int row, int column) {
  struct Words {
    int64_t on_tile = 0, on_grid = 0;
  };
  std::array<Words, 1 + kMaxWeightBits> arrays{};
  for (const auto& [matrix, count] : resources.matrices) {
    if (matrix.memory != memory) continue;
    const Words pairs{count * pairs_on_tile(matrix, grid, row, column),
                      count * pairs_on_tile(matrix, {.outputs = grid.outputs}, 0, 0)};
    const auto add = [&](Words& words) { words = {words.on_tile + pairs.on_tile, words.on_grid + pairs.on_grid}; };
    add(arrays[0]);
    for (size_t plane = 0; plane < matrix.planes.size(); ++plane)
      std::for_each(&arrays[1 + matrix.first_stored_bit(plane)], &arrays[matrix.planes[plane]] + 1, add);
  }
  for (size_t index = 0; index < arrays.size(); ++index) {
    if (arrays[index].on_tile == 0) continue;
    const int width_bits = index == 0 ? grid.outputs * kGroupScaleBits : arch.tile_lanes();
    const MemoryArray mean{memory, static_cast<double>(width_bits),
                           static_cast<double>(arrays[index].on_grid) / grid.tiles()};
    const double share = static_cast<double>(arrays[index].on_tile) / mean.words;
    contents += taking(memory, width_bits * arrays[index].on_tile, share * with_port_wires_mm2(arch.technology, mean));
  }
}

// A port that may start in the middle of a row has a rotator.
void add_stores(Contents& contents, const Architecture& arch, const StageResources& resources, const TileGrid& grid) {
  const Technology& technology = arch.technology;
  const int64_t width = arch.vector.width;
  const int64_t block_lanes = std::max<int64_t>(grid.rows, width / kBlockSize);
  int64_t wide_rows = 0, block_rows = 0;
  for (const auto& [number, buffer] : resources.buffers) {
    switch (buffer.kind) {
      case Buffer::Kind::kWide: wide_rows += beats(arch, buffer.width); break;
      case Buffer::Kind::kCandidates: wide_rows += beats(arch, 2 * arch.sampler.candidates); break;
      case Buffer::Kind::kBlocks: block_rows += ceil_div(block_count(buffer.width), block_lanes); break;
    }
  }
  const int wide_reads = kWideWrites + (resources.head ? 1 : 0);
  contents += sram(technology, width * kWideBits, arch.fabric.wave_tokens * wide_rows, wide_reads + kWideWrites);
  contents += sram(technology, block_lanes * kBlockBits, arch.fabric.wave_tokens * block_rows, kBlockPorts);
  const int64_t two_way_choices = kWideWrites * width * kWideBits * ceil_log2(width) +
                                  kBlockPorts * block_lanes * kBlockBits * ceil_log2(block_lanes);
  contents += pipelined(technology, 2 * static_cast<double>(two_way_choices) * technology.mux_bit_gates);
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
void add_caches(Contents& contents, const Architecture& arch, const StageResources& resources, const KvCache& kv,
                int heads) {
  MemoryArray caches{.memory = Memory::kSram};
  MemoryArray scores{Memory::kSram, static_cast<double>(heads * kScoreBits)};
  double built_bits = 0;
  int64_t score_rows = 0;
  for (const auto& [shape, count] : resources.caches) {
    if (shape.kv_width == 0) continue;
    const int64_t rows = positions_held(arch, kv, shape.window) / kv.banks;
    const int64_t row_bits = count * shape.position_bits(arch);
    contents += taking(shape.memory, row_bits * rows, 0);
    if (shape.memory == Memory::kOffDie) continue;
    const double built_rows = rows_to_build(arch, kv.banks, shape.window);
    const int64_t word_bits = shape.position_bits(arch) / shape.vectors_cached();
    built_bits += static_cast<double>(row_bits) * built_rows;
    caches.width_bits = std::max(caches.width_bits, static_cast<double>(word_bits));
    scores.words = std::max(scores.words, built_rows);
    score_rows = std::max(score_rows, rows);
  }
  if (built_bits == 0) return;
  caches.words = built_bits / caches.width_bits;
  contents += taking(Memory::kSram, score_rows * heads * kScoreBits,
                     with_port_wires_mm2(arch.technology, caches) + array_mm2(arch.technology, scores));
}

// For caches that lie beside the die, a bank has its share of the hot positions, and room for scores. The stream goes
// KV head by KV head, so only the scores of one KV head's queries wait for its values, but those of a whole wave do.
void add_hot_positions(Contents& contents, const Architecture& arch, const StageResources& resources,
                       const KvCache& kv) {
  const auto rows_for = [&](int positions) { return static_cast<double>(positions) / kv.banks + 1; };
  MemoryArray hot{.memory = Memory::kSram}, scores{.memory = Memory::kSram};
  double hot_bits = 0;
  for (const auto& [shape, count] : resources.caches) {
    if (shape.kv_width == 0) continue;
    const int visible = shape.window > 0 ? std::min(shape.window, arch.longest_context()) : arch.longest_context();
    const auto position_bits = static_cast<double>(shape.position_bits(arch));
    hot_bits += count * position_bits * rows_for(std::min(arch.kv.hot_tokens, arch.kv.tokens));
    hot.width_bits = std::max(hot.width_bits, position_bits / shape.vectors_cached());
    const int heads = shape.query_width / shape.head_dim;
    scores.width_bits = std::max<double>(scores.width_bits, heads * kScoreBits);
    scores.words =
        std::max(scores.words, rows_for(visible) * arch.fabric.wave_tokens * shape.head_dim / shape.kv_width);
  }
  if (hot_bits == 0) return;
  hot.words = hot_bits / hot.width_bits;
  contents += taking(Memory::kSram, std::llround(hot_bits + scores.width_bits * scores.words),
                     with_port_wires_mm2(arch.technology, hot) + array_mm2(arch.technology, scores));
}

// States that do not grow have an array of their own, with room for every request slot. Its word feeds the multipliers.
void add_slot_states(Contents& contents, const Architecture& arch, const StageResources& resources, const KvCache& kv) {
  MemoryArray states{.memory = Memory::kSram};
  int64_t bits = 0;
  for (const auto& [shape, count] : resources.caches) {
    const int64_t own = ceil_div(count * shape.slot_bits() * arch.host.slots, kv.banks);
    contents += taking(shape.memory, own, 0);
    if (own == 0 || shape.memory == Memory::kOffDie) continue;
    bits += own;
    states.width_bits = std::max<double>(states.width_bits, shape.multipliers(arch) * arch.kv.bits);
  }
  if (bits == 0) return;
  states.words = static_cast<double>(bits) / states.width_bits;
  contents += taking(Memory::kSram, 0, with_port_wires_mm2(arch.technology, states));
}

// The widest and most demanding of a stage's caches. They take turns, so they share a bank's logic.
struct BankNeeds {
  int query_width = 0, multipliers = 0, heads = 0;
  int scored_heads = 0;  // A state that does not grow has no scores.

  BankNeeds(const Architecture& arch, const StageResources& resources) {
    for (const auto& [shape, count] : resources.caches) {
      query_width = std::max(query_width, shape.query_width);
      multipliers = std::max(multipliers, shape.multipliers(arch));
      heads = std::max(heads, shape.query_width / shape.head_dim);
      if (shape.kv_width > 0) scored_heads = std::max(scored_heads, shape.query_width / shape.head_dim);
    }
  }
};

// The constants that act on whole vectors: rows' factors and biases, gains and levels.
void add_vector_constants(Contents& contents, const Architecture& arch, const StageResources& resources,
                          Memory memory) {
  int64_t factors = 0, biases = 0, levels = 0, epsilons = 0;
  for (const auto& [matrix, count] : resources.matrices) {
    if (matrix.memory != memory) continue;
    const int64_t rows = int64_t{count} * matrix.copies * matrix.rows;
    factors += rows;
    biases += matrix.has_bias ? rows : 0;
    levels += count * level_count(matrix);
  }
  for (const GainFormat& gain : resources.gains) {
    if (gain.memory != memory) continue;
    factors += gain.width;
    ++epsilons;
  }
  const int64_t width = arch.vector.width;
  contents += stored_in(memory, arch.technology, width * kFactorBits, ceil_div(factors, width));
  contents += stored_in(memory, arch.technology, width * kBiasBits, ceil_div(biases, width));
  contents += stored_in(memory, arch.technology, kLevelBits, levels);
  contents += stored_in(memory, arch.technology, kEpsilonBits, epsilons);
}

// The router, the route table and combine. A lane of the router makes a softmax's term, as a KV bank's head does. A
// multiplier, with its sum and registers, is a KV bank's, scaled by the product of its operands' widths.
double expert_gates(const Architecture& arch, const StageResources& resources) {
  constexpr int kQuotedProduct = kQueryBits * 8, kTermBits = 24, kWeightBits = kTableFractionBits + 1;
  if (resources.experts == 0) return 0;
  const Technology& technology = arch.technology;
  const double active = resources.active_experts;
  const double multiplied_bits = (active * kTermBits + arch.vector.width * kWideBits) * kWeightBits;
  const double held_bits =
      resources.experts * kWideBits + arch.fabric.wave_tokens * active * (ceil_log2(resources.experts) + kWeightBits);
  return router_lanes(resources.experts) * (technology.kv_head_gates + active * technology.sorter_entry_gates) +
         multiplied_bits / kQuotedProduct * technology.multiplier_gates +
         held_bits * (technology.register_bit_gates + technology.mux_bit_gates);
}

// For each lane of attention's Hadamard transform: its levels of adders, an adder and a shifter for the offset, and
// registers in which a value waits.
double hadamard_lane_gates(const Technology& technology, const StageResources& resources) {
  double gates = 0;
  for (const auto& [shape, count] : resources.caches) {
    if (!shape.rotates) continue;
    const int levels = hadamard_levels(shape.head_dim);
    gates = std::max(gates, (levels + 1) * (kWideBits + levels) * technology.adder_bit_gates +
                                kWideBits * (kShiftBits * technology.mux_bit_gates +
                                             (levels + 1) * technology.register_bit_gates / 2));
  }
  return gates;
}

}  // namespace

void StageResources::hold(int number, Buffer buffer) {
  Buffer& held = buffers.try_emplace(number, buffer).first->second;
  held.width = std::max(held.width, buffer.width);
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

Contents rom(const Technology& technology, int64_t width_bits, int64_t words) {
  return stored_in(Memory::kRom, technology, width_bits, words);
}

Contents sram(const Technology& technology, int64_t width_bits, int64_t words, int ports) {
  return stored_in(Memory::kSram, technology, width_bits, words, ports);
}

Contents logic(const Technology& technology, double gates) {
  return {.gates = std::llround(gates), .logic_mm2 = gates_mm2(technology, std::round(gates))};
}

double lane_gates(const Architecture& arch) {
  const int more_levels = (1 << arch.weights.code_bits) - kQuotedLevels;
  // A trellis decoder has two exclusive ors, and two multiplexers that pass the later planes by.
  const double decoder = arch.weights.trellis ? 6 * arch.technology.mux_bit_gates : 0;
  return arch.technology.lane_gates + more_levels * arch.technology.lane_level_gates + decoder;
}

// Beside the lanes, a register takes each bit from the ROM's wires, and an adder joins each sum to its column's.
Contents tile_contents(const Architecture& arch, const StageResources& resources, const TileGrid& grid, int row,
                       int column) {
  const Technology& technology = arch.technology;
  const double bank = technology.product_bank_gates * (1 << arch.weights.code_bits) / kQuotedLevels;
  const double fanout = 1 + technology.fanout_share * ceil_log2(grid.outputs);
  const int port_bits = arch.tile_lanes() * arch.weights.code_bits + grid.outputs * kGroupScaleBits;
  Contents contents = pipelined(
      technology, (bank + arch.tile_lanes() * lane_gates(arch)) * fanout + port_bits * technology.register_bit_gates +
                      grid.outputs * accumulator_bits(kMaxColumns) * technology.adder_bit_gates);
  for (const Memory memory : kMemories) add_tile_weights(contents, arch, resources, memory, grid, row, column);
  return contents;
}

// A value of the query that has no multiplier of its own still has registers for itself and for its sum. Each bank has
// a branch of the attention unit's bus, and adders in the tree that sums the banks.
Contents kv_bank_contents(const Architecture& arch, const StageResources& resources, const KvCache& kv) {
  const Technology& technology = arch.technology;
  const BankNeeds needs(arch, resources);
  const int bus_bits = std::min(arch.vector.width, needs.query_width) * kWideBits;
  const double waiting_bits = static_cast<double>(needs.query_width - needs.multipliers) * (kQueryBits + kWideBits);
  Contents contents =
      pipelined(technology, needs.multipliers * technology.multiplier_gates + needs.heads * technology.kv_head_gates +
                                waiting_bits * technology.register_bit_gates + bus_bits * technology.adder_bit_gates);
  contents.logic_mm2 += gathering_mm2(technology, bus_bits, contents.logic_mm2);
  add_caches(contents, arch, resources, kv, needs.scored_heads);
  if (arch.has_kv_memory()) add_hot_positions(contents, arch, resources, kv);
  add_slot_states(contents, arch, resources, kv);
  return contents;
}

// With what a stage has only one of: the tiles' drain, attention's quantiser and divider, the sequencer, the stores
// and any router.
Contents vector_contents(const Architecture& arch, const StageResources& resources, const TileGrid& grid) {
  const Technology& technology = arch.technology;
  const int width = arch.vector.width;
  const int attention_lanes = std::min(width, BankNeeds(arch, resources).query_width);
  Contents contents =
      pipelined(technology,
                width * (technology.vector_lane_gates + technology.drain_lane_gates) +
                    attention_lanes * (technology.attention_lane_gates + hadamard_lane_gates(technology, resources)) +
                    technology.sequencer_gates + arch.fabric.wave_tokens * kTokenBits * technology.register_bit_gates +
                    expert_gates(arch, resources));
  contents += stored_in(arch.constant_memory(), technology, kInstructionBits, resources.instructions);
  add_stores(contents, arch, resources, grid);
  for (const Memory memory : kMemories) add_vector_constants(contents, arch, resources, memory);
  return contents;
}

// The weights of all the adapters share one array, whose word feeds every multiplier. A multiplier is a KV bank's.
Contents lora_contents(const Architecture& arch, const StageResources& resources) {
  const auto& [rank, adapters, lanes] = arch.lora;
  const int64_t weights = int64_t{adapters} * rank * (resources.adapted_rows + resources.adapted_columns);
  Contents contents = pipelined(arch.technology, lanes * arch.technology.multiplier_gates);
  contents += sram(arch.technology, int64_t{lanes} * 8, ceil_div(weights, lanes));
  contents +=
      sram(arch.technology, int64_t{arch.vector.width} * kFactorBits,
           ceil_div(adapters * (resources.adapted_rows + int64_t{rank} * resources.instructions), arch.vector.width));
  return contents;
}

Contents sampler_contents(const Architecture& arch) {
  const int sorters = std::min(arch.sampler.width, arch.vector.width);
  const Technology& technology = arch.technology;
  return pipelined(technology,
                   technology.sorter_entry_gates * sorters * arch.sampler.candidates + technology.vector_lane_gates);
}

Contents embedding_contents(const Architecture& arch, const MatrixFormat& table) {
  const int64_t blocks_at_once = std::min(arch.vector.width / kBlockSize, block_count(table.columns));
  Contents contents =
      stored_in(table.memory, arch.technology, blocks_at_once * (kBlockSize * table.bits() + kGroupScaleBits),
                ceil_div(int64_t{table.rows} * block_count(table.columns), blocks_at_once));
  contents += stored_in(table.memory, arch.technology, kFactorBits, table.rows);
  contents += stored_in(table.memory, arch.technology, kLevelBits, level_count(table));
  return contents;
}

// The PHY; a queue for what the credits admit, and a packet each way; and for each slot its registers, a prompt and,
// for each stage, a page table. Prompts and page tables lie with the KV.
Contents host_contents(const Architecture& arch, const KvCache& kv) {
  constexpr int kQuotedGeneration = 5, kCreditBytes = 16;  // A header takes as much room as a data credit.
  const auto& pcie = arch.pcie;
  Contents contents = pipelined(arch.technology, arch.host.slots * arch.technology.slot_gates);
  contents.logic_mm2 += pcie.lanes * arch.technology.pcie_lane_mm2 *
                        std::pow(arch.technology.pcie_generation_share, kQuotedGeneration - pcie.generation);
  contents += sram(arch.technology, int64_t{kCreditBytes} * 8,
                   pcie.header_credits + pcie.data_credits + 2 * pcie.max_payload_bytes / kCreditBytes, /*ports=*/2);
  const bool looks_up = arch.speculation.method == Speculation::kNgram;
  if (looks_up) {
    contents += pipelined(arch.technology,
                          kLookupWidth * arch.speculation.ngram * kTokenIdBits * arch.technology.adder_bit_gates);
  }
  const Memory memory = arch.has_kv_memory() ? Memory::kOffDie : Memory::kSram;
  const int at_once = looks_up ? kLookupWidth : 1;
  const int64_t pages = std::min<int64_t>(kv.pages, ceil_div(arch.longest_context(), kv.page_tokens));
  contents += stored_in(memory, arch.technology, int64_t{at_once} * kTokenIdBits,
                        ceil_div(int64_t{arch.host.slots} * arch.longest_context(), at_once));
  contents += stored_in(memory, arch.technology, std::max(ceil_log2(kv.pages), 1),
                        arch.host.slots * (arch.has_kv_memory() ? pages : kv.pages) * arch.fabric.stages);
  return contents;
}

// Across the stage run a block of activations for each row of tiles, and the attention unit's bus. Along it run the
// sums that leave the tiles each cycle, which then turn towards the middle.
double wiring_mm2(const Architecture& arch, const TileGrid& grid, double parts_mm2) {
  const double sums = std::min(arch.vector.width, grid.columns * grid.outputs) * accumulator_bits(kMaxColumns);
  const double wires = grid.rows * kBlockBits + arch.vector.width * kWideBits + 1.5 * sums;
  return wires / (arch.technology.wire_tracks_per_um * 1e3) * std::sqrt(parts_mm2);
}

}  // namespace hardwire
