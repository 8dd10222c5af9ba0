#include "models/physical/area.h"

#include <algorithm>
#include <cmath>

#include "models/physical/macro.h"
#include "models/physical/needs.h"
#include "models/physical/widths.h"
#include "models/timing/group_timing.h"
#include "models/timing/pipelining.h"
#include "models/timing/speculation.h"

namespace hardwire {
namespace {

using enum Resource;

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

constexpr Memory kMemories[] = {Memory::kRom, Memory::kSram, Memory::kOffDie};

int64_t whole(double amount) { return std::llround(amount); }

// A stage's tiles all use the macro that suits their mean depth, so its ROM does not depend on the grid's shape.
void add_tile_weights(Contents& contents, const Architecture& arch, const Capacity& tile, const Capacity& all_tiles,
                      Memory memory, const TileGrid& grid) {
  for (int array = 0; array <= kMaxWeightBits; ++array) {
    const double words = tile(tile_words(array), memory);
    if (words == 0) continue;
    const int width_bits = array == 0 ? grid.outputs * kGroupScaleBits : arch.tile_lanes();
    const MemoryArray mean{memory, static_cast<double>(width_bits),
                           all_tiles(tile_words(array), memory) / grid.tiles()};
    contents +=
        taking(memory, width_bits * whole(words), words / mean.words * with_port_wires_mm2(arch.technology, mean));
  }
}

// A port that may start in the middle of a row has a rotator.
void add_stores(Contents& contents, const Architecture& arch, const Capacity& unit, const TileGrid& grid) {
  const Technology& technology = arch.technology;
  const int64_t width = arch.vector.width, block_lanes = block_store_lanes(arch, grid);
  const int wide_reads = kWideWrites + static_cast<int>(unit(kSamplerPorts));
  contents +=
      sram(technology, width * kWideBits, arch.fabric.wave_tokens * whole(unit(kWideRows)), wide_reads + kWideWrites);
  contents +=
      sram(technology, block_lanes * kBlockBits, arch.fabric.wave_tokens * whole(unit(kBlockRows)), kBlockPorts);
  const int64_t two_way_choices = kWideWrites * width * kWideBits * ceil_log2(width) +
                                  kBlockPorts * block_lanes * kBlockBits * ceil_log2(block_lanes);
  contents += pipelined(technology, 2 * static_cast<double>(two_way_choices) * technology.mux_bit_gates);
}

// The arrays of a bank: its caches with their scores, its hot positions with theirs, and its states that do not grow.
void add_bank_arrays(Contents& contents, const Technology& technology, const Capacity& bank) {
  const auto holding_mm2 = [&](double bits, Resource word) {
    return with_port_wires_mm2(technology, {Memory::kSram, bank(word), bits / bank(word)});
  };
  const double score_bits = bank(kScoredHeads) * kScoreBits;
  const auto scores_mm2 = [&](Resource rows) { return array_mm2(technology, {Memory::kSram, score_bits, bank(rows)}); };
  for (const Memory memory : kMemories)
    contents += taking(memory, whole(bank(kKvBits, memory) + bank(kSlotBits, memory)), 0);
  if (bank(kKvBuiltBits) > 0) {
    contents += taking(Memory::kSram, whole(bank(kScoreRows) * score_bits),
                       holding_mm2(bank(kKvBuiltBits), kKvWordBits) + scores_mm2(kScoreBuiltRows));
  }
  if (bank(kHotBits) > 0) {
    contents += taking(Memory::kSram, whole(bank(kHotBits) + score_bits * bank(kHotScoreRows)),
                       holding_mm2(bank(kHotBits), kHotWordBits) + scores_mm2(kHotScoreRows));
  }
  if (const double bits = bank(kSlotBits, Memory::kSram); bits > 0)
    contents += taking(Memory::kSram, 0, holding_mm2(bits, kSlotWordBits));
}

// The constants that act on whole vectors: rows' factors and biases, gains and levels.
void add_vector_constants(Contents& contents, const Architecture& arch, const Capacity& unit, Memory memory) {
  const auto count = [&](Resource resource) { return whole(unit(resource, memory)); };
  const int64_t width = arch.vector.width;
  contents += stored_in(memory, arch.technology, width * kFactorBits, ceil_div(count(kFactors), width));
  contents += stored_in(memory, arch.technology, width * kBiasBits, ceil_div(count(kBiases), width));
  contents += stored_in(memory, arch.technology, kLevelBits, count(kLevels));
  contents += stored_in(memory, arch.technology, kEpsilonBits, count(kEpsilons));
}

// The router, the route table and combine. A lane of the router makes a softmax's term, as a KV bank's head does. A
// multiplier, with its sum and registers, is a KV bank's, scaled by the product of its operands' widths.
double expert_gates(const Architecture& arch, const Capacity& unit) {
  constexpr int kQuotedProduct = kQueryBits * 8, kTermBits = 24, kWeightBits = kTableFractionBits + 1;
  const auto experts = static_cast<int>(unit(kExperts));
  if (experts == 0) return 0;
  const Technology& technology = arch.technology;
  const double active = unit(kActiveExperts);
  const double multiplied_bits = (active * kTermBits + arch.vector.width * kWideBits) * kWeightBits;
  const double held_bits = experts * kWideBits + arch.fabric.wave_tokens * active * (ceil_log2(experts) + kWeightBits);
  return router_lanes(experts) * (technology.kv_head_gates + active * technology.sorter_entry_gates) +
         multiplied_bits / kQuotedProduct * technology.multiplier_gates +
         held_bits * (technology.register_bit_gates + technology.mux_bit_gates);
}

// For each lane of attention's Hadamard transform: its levels of adders, an adder and a shifter for the offset, and
// registers in which a value waits.
double hadamard_lane_gates(const Technology& technology, double stages) {
  if (stages == 0) return 0;
  return stages * (kWideBits + stages - 1) * technology.adder_bit_gates +
         kWideBits * (kShiftBits * technology.mux_bit_gates + stages * technology.register_bit_gates / 2);
}

}  // namespace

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
Contents tile_contents(const Architecture& arch, const Capacity& tile, const Capacity& all_tiles,
                       const TileGrid& grid) {
  const Technology& technology = arch.technology;
  const double bank = technology.product_bank_gates * (1 << arch.weights.code_bits) / kQuotedLevels;
  const double fanout = 1 + technology.fanout_share * ceil_log2(grid.outputs);
  const int port_bits = arch.tile_lanes() * arch.weights.code_bits + grid.outputs * kGroupScaleBits;
  Contents contents = pipelined(
      technology, (bank + arch.tile_lanes() * lane_gates(arch)) * fanout + port_bits * technology.register_bit_gates +
                      grid.outputs * accumulator_bits(kMaxColumns) * technology.adder_bit_gates);
  for (const Memory memory : kMemories) add_tile_weights(contents, arch, tile, all_tiles, memory, grid);
  return contents;
}

// A value of the query that has no multiplier of its own still has registers for itself and for its sum. Each bank has
// a branch of the attention unit's bus, and adders in the tree that sums the banks.
Contents kv_bank_contents(const Architecture& arch, const Capacity& bank) {
  const Technology& technology = arch.technology;
  const double multipliers = std::min<double>(bank(kQueryWidth), arch.kv.multipliers);
  const double bus_bits = std::min<double>(bank(kQueryWidth), arch.vector.width) * kWideBits;
  const double waiting_bits = (bank(kQueryWidth) - multipliers) * (kQueryBits + kWideBits);
  Contents contents =
      pipelined(technology, multipliers * technology.multiplier_gates + bank(kHeads) * technology.kv_head_gates +
                                waiting_bits * technology.register_bit_gates + bus_bits * technology.adder_bit_gates);
  contents.logic_mm2 += gathering_mm2(technology, bus_bits, contents.logic_mm2);
  add_bank_arrays(contents, technology, bank);
  return contents;
}

// With what a stage has only one of: the tiles' drain, attention's quantiser and divider, the sequencer, the stores
// and any router.
Contents vector_contents(const Architecture& arch, const Capacity& unit, const TileGrid& grid) {
  const Technology& technology = arch.technology;
  const int width = arch.vector.width;
  const double attention_lanes = std::min<double>(width, unit(kQueryWidth));
  Contents contents = pipelined(
      technology,
      width * (technology.vector_lane_gates + technology.drain_lane_gates) +
          attention_lanes * (technology.attention_lane_gates + hadamard_lane_gates(technology, unit(kHadamardStages))) +
          technology.sequencer_gates + arch.fabric.wave_tokens * kTokenBits * technology.register_bit_gates +
          expert_gates(arch, unit));
  contents += stored_in(arch.constant_memory(), technology, kInstructionBits, whole(unit(kInstructions)));
  add_stores(contents, arch, unit, grid);
  for (const Memory memory : kMemories) add_vector_constants(contents, arch, unit, memory);
  return contents;
}

// The weights of all the adapters share one array, whose word feeds every multiplier. A multiplier is a KV bank's.
Contents lora_contents(const Architecture& arch, const Capacity& unit) {
  const auto& [rank, adapters, lanes] = arch.lora;
  const int64_t weights = int64_t{adapters} * rank * whole(unit(kAdaptedRows) + unit(kAdaptedColumns));
  Contents contents = pipelined(arch.technology, lanes * arch.technology.multiplier_gates);
  contents += sram(arch.technology, int64_t{lanes} * 8, ceil_div(weights, lanes));
  contents += sram(arch.technology, int64_t{arch.vector.width} * kFactorBits,
                   ceil_div(adapters * whole(unit(kAdaptedRows) + rank * unit(kInstructions)), arch.vector.width));
  return contents;
}

Contents sampler_contents(const Architecture& arch) {
  const int sorters = std::min(arch.sampler.width, arch.vector.width);
  const Technology& technology = arch.technology;
  return pipelined(technology,
                   technology.sorter_entry_gates * sorters * arch.sampler.candidates + technology.vector_lane_gates);
}

Contents embedding_contents(const Architecture& arch, const Capacity& table) {
  Contents contents;
  for (const Memory memory : kMemories) {
    if (table(kWords, memory) == 0) continue;
    contents += stored_in(memory, arch.technology, whole(table(kWordBits, memory)), whole(table(kWords, memory)));
    contents += stored_in(memory, arch.technology, kFactorBits, whole(table(kFactors, memory)));
    contents += stored_in(memory, arch.technology, kLevelBits, whole(table(kLevels, memory)));
  }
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
