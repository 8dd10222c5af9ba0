#include "models/physical/area.h"

#include <algorithm>
#include <cmath>

#include "models/physical/widths.h"

namespace hardwire {
namespace {

// The depth at which macro densities are quoted. A deeper memory is several macros.
constexpr int64_t kMacroWords = 8192;

// The cells' area follows the depth; each macro's periphery does not. The shallowest memories are built from gates.
double memory_mm2(const Technology& technology, double mbit_per_mm2, double periphery_share, int64_t width_bits,
                  int64_t words) {
  const double paid_words = (1 - periphery_share) * static_cast<double>(words) +
                            periphery_share * static_cast<double>(round_up(words, kMacroWords));
  return std::min(static_cast<double>(width_bits) * paid_words / (mbit_per_mm2 * 1e6),
                  logic(technology, static_cast<double>(width_bits * words) * technology.register_bit_gates).logic_mm2);
}

int64_t level_count(const MatrixFormat& matrix) {
  int64_t levels = 0;
  for (const int bits : matrix.planes) levels += 1 << bits;
  return levels;
}

Contents constants(const Architecture& arch, int64_t width_bits, int64_t words) {
  return arch.uses_hbm() ? Contents{.hbm_bits = width_bits * words} : rom(arch.technology, width_bits, words);
}

}  // namespace

void StageLoad::hold(int number, Buffer buffer) {
  Buffer& held = buffers.try_emplace(number, buffer).first->second;
  held.width = std::max(held.width, buffer.width);
}

StageLoad& StageLoad::operator+=(const StageLoad& more) {
  for (const auto& [matrix, count] : more.matrices) matrices[matrix] += count;
  gain_widths.insert(gain_widths.end(), more.gain_widths.begin(), more.gain_widths.end());
  for (const auto& [number, buffer] : more.buffers) hold(number, buffer);
  kv_layers += more.kv_layers;
  if (more.kv_layers > 0) attention = more.attention;
  if (more.embedding) embedding = more.embedding;
  if (more.head) head = more.head;
  return *this;
}

int64_t position_bits(const Architecture& arch, const AttentionShape& shape) {
  return shape.vectors_cached() *
         (int64_t{shape.kv_width} * arch.kv.bits + shape.kv_width / shape.head_dim * kExponentBits);
}

Contents rom(const Technology& technology, int64_t width_bits, int64_t words) {
  return {.rom_bits = width_bits * words,
          .rom_mm2 =
              memory_mm2(technology, technology.rom_mbit_per_mm2, technology.rom_periphery_share, width_bits, words)};
}

Contents sram(const Technology& technology, int64_t width_bits, int64_t words) {
  return {.sram_bits = width_bits * words,
          .sram_mm2 =
              memory_mm2(technology, technology.sram_mbit_per_mm2, technology.sram_periphery_share, width_bits, words)};
}

Contents logic(const Technology& technology, double gates) {
  Contents contents{.gates = std::llround(gates)};
  contents.logic_mm2 = static_cast<double>(contents.transistors()) / (technology.logic_mtransistors_per_mm2 * 1e6);
  return contents;
}

// A ROM for each bit of the lanes' codes, so that a narrow plane stores no padding, and one for the group scales.
Contents tile_contents(const Architecture& arch, const StageLoad& load, const TileGrid& grid, int row, int column) {
  std::vector<int64_t> code_words(arch.weights.code_bits);
  int64_t scale_words = 0;
  for (const auto& [matrix, count] : load.matrices) {
    const int64_t pairs = count * pairs_on_tile(matrix, grid, row, column);
    scale_words += pairs;
    for (const int bits : matrix.planes) {
      for (int bit = 0; bit < bits; ++bit) code_words[bit] += pairs;
    }
  }
  Contents contents =
      logic(arch.technology, arch.technology.product_bank_gates + arch.tile_lanes() * arch.technology.lane_gates);
  contents += constants(arch, int64_t{grid.outputs} * kGroupScaleBits, scale_words);
  for (const int64_t words : code_words) contents += constants(arch, arch.tile_lanes(), words);
  return contents;
}

// A word is one token's keys, or its values, in one layer. Scores wait between the two passes.
Contents kv_bank_contents(const Architecture& arch, const StageLoad& load, const KvCache& kv) {
  const AttentionShape& shape = load.attention;
  const int64_t rows = int64_t{kv.pages} * kv.page_tokens / kv.banks;
  const int64_t word_bits = position_bits(arch, shape) / shape.vectors_cached();
  const int64_t words = shape.vectors_cached() * rows * load.kv_layers;
  Contents contents = logic(arch.technology, shape.multipliers(arch) * arch.technology.multiplier_gates);
  if (arch.uses_hbm()) return contents += {.hbm_bits = word_bits * words};
  contents += sram(arch.technology, word_bits, words);
  contents += sram(arch.technology, shape.query_width / shape.head_dim * kScoreBits, rows);
  return contents;
}

// With the wave's buffers, and the constants that act on whole vectors: rows' factors and biases, gains and levels.
Contents vector_contents(const Architecture& arch, const StageLoad& load, const TileGrid& grid) {
  const Technology& technology = arch.technology;
  const int64_t width = arch.vector.width;
  Contents contents = logic(technology, static_cast<double>(width) * technology.vector_lane_gates);
  for (const auto& [number, buffer] : load.buffers) {
    const int64_t copies = arch.fabric.wave_tokens;
    if (buffer.kind == Buffer::Kind::kWide) {
      contents +=
          sram(technology, std::min<int64_t>(width, buffer.width) * kWideBits, copies * beats(arch, buffer.width));
    } else if (buffer.kind == Buffer::Kind::kBlocks) {
      const int64_t blocks_at_once =
          std::min<int64_t>(std::max<int64_t>(grid.rows, width / kBlockSize), block_count(buffer.width));
      contents +=
          sram(technology, blocks_at_once * kBlockBits, copies * ceil_div(block_count(buffer.width), blocks_at_once));
    } else {
      contents += sram(technology, kWideBits + kTokenIdBits, copies * arch.sampler.candidates);
    }
  }
  int64_t factors = 0;
  int64_t biases = 0;
  int64_t levels = 0;
  for (const auto& [matrix, count] : load.matrices) {
    const int64_t rows = int64_t{count} * matrix.copies * matrix.rows;
    factors += rows;
    biases += matrix.has_bias ? rows : 0;
    levels += count * level_count(matrix);
  }
  for (const int gain_width : load.gain_widths) factors += gain_width;
  contents += constants(arch, width * kFactorBits, ceil_div(factors, width));
  contents += constants(arch, width * kBiasBits, ceil_div(biases, width));
  contents += constants(arch, kLevelBits, levels);
  contents += constants(arch, kEpsilonBits, std::ssize(load.gain_widths));
  return contents;
}

Contents sampler_contents(const Architecture& arch) {
  const int sorters = std::min(arch.sampler.width, arch.vector.width);
  const Technology& technology = arch.technology;
  return logic(technology,
               technology.sorter_entry_gates * sorters * arch.sampler.candidates + technology.vector_lane_gates);
}

Contents embedding_contents(const Architecture& arch, const MatrixFormat& table) {
  const int64_t blocks_at_once = std::min(arch.vector.width / kBlockSize, block_count(table.columns));
  Contents contents = constants(arch, blocks_at_once * (kBlockSize * weight_bits(table.planes) + kGroupScaleBits),
                                ceil_div(int64_t{table.rows} * block_count(table.columns), blocks_at_once));
  contents += constants(arch, kFactorBits, table.rows);
  contents += constants(arch, kLevelBits, level_count(table));
  return contents;
}

// The PHY, and for each slot a prompt and, for each stage, a page table.
Contents host_contents(const Architecture& arch, const KvCache& kv) {
  Contents contents{.logic_mm2 = arch.pcie.lanes * arch.technology.pcie_lane_mm2};
  contents += sram(arch.technology, kTokenIdBits, int64_t{arch.host.slots} * arch.kv.tokens);
  contents +=
      sram(arch.technology, std::max(ceil_log2(kv.pages), 1), int64_t{arch.host.slots} * kv.pages * arch.fabric.stages);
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
