// A chip that has only matrices, on a grid of the test's choosing, for the tile unit's tests.
#pragma once

#include <algorithm>
#include <numeric>
#include <ostream>
#include <string>
#include <vector>

#include "models/image/design.h"
#include "models/isa/trellis.h"
#include "models/numerics/rom.h"
#include "models/support/random.h"
#include "models/timing/latency.h"
#include "rtl/export/units.h"

namespace hardwire::testing {

struct TileGeometry {
  std::string name;
  std::vector<std::string> settings;
  int rows = 1, columns = 1;
  int wires = 0;
  std::vector<MatrixFormat> matrices;
  int vocabulary = 0;  // If it is not 0, the last matrix is the head.
};

inline void PrintTo(const TileGeometry& geometry, std::ostream* stream) { *stream << geometry.name; }

// Between them: idle rows and columns, part-filled blocks, groups and chunks, passes bound by steps and by the drain,
// commands of one cycle, every width of plane, ROMs of one word, and a head with padding rows or with fewer logits than
// candidates. A matrix with copies has one for each expert.
inline std::vector<TileGeometry> awkward_tile_geometries() {
  return {{"OneTile",
           {"tile.outputs=1", "sampler.width=64", "sampler.candidates=5"},
           1,
           1,
           0,
           {{1, 7, {2}}, {5, 70, {2}}, {1, 9, {2}, false, 2, 2}, {1, 32, {2}, false, 2, 2}, {4, 32, {2}}},
           3},
          {"ThreeByThree",
           {"tile.outputs=2", "sampler.width=4", "sampler.candidates=7"},
           3,
           3,
           2,
           {{23, 250, {3}, true},
            {3, 20, {3, 3}},
            {12, 96, {3, 3, 2}},
            {7, 130, {3, 1}, true},
            {9, 64, {2}},
            {13, 130, {3, 2}, true, 5, 3},
            {7, 40, {3}, false, 5, 3},
            {70, 100, {3, 3}}},
           61},
          {"LongDrain",
           {"tile.outputs=8", "weights.code_bits=4", "sampler.width=1", "sampler.candidates=3"},
           2,
           5,
           1,
           {{115, 40, {4}, true}, {33, 512, {4, 4}}, {80, 33, {4, 1}}, {50, 9, {3}, true}, {90, 64, {4, 2}}},
           77},
          {"NoHead", {"tile.outputs=1"}, 5, 2, 3, {{9, 200, {3}}, {4, 161, {3, 2}}, {2, 40, {3}, true}}}};
}

// Instruction i runs matrix i. If i is odd, each copy in use has its own input.
inline Design tile_design(const TileGeometry& geometry) {
  Design design{.arch = load_architecture("mini", geometry.settings)};
  const TileGrid grid{geometry.rows, geometry.columns, design.arch.tile.outputs};
  Program& program = design.program;
  program.vocabulary = geometry.vocabulary;
  for (const MatrixFormat& format : geometry.matrices) {
    const auto index = static_cast<int>(program.matrices.size());
    const std::string name = "matrix" + std::to_string(index);
    const bool is_head = geometry.vocabulary > 0 && &format == &geometry.matrices.back();
    Timing timing = (is_head ? head_timing : linear_timing)(design.arch, grid, slice(format, grid), 0);
    timing.wires = 2 * geometry.wires;
    timing.busy += is_head ? timing.wires : 0;
    program.matrices.push_back({name,
                                format.rows,
                                format.columns,
                                format.planes,
                                {.bias = format.has_bias ? "b" : ""},
                                format.copies,
                                format.active,
                                format.memory,
                                format.trellis});
    program.buffers.push_back({Buffer::Kind::kBlocks, format.columns * (index % 2 == 1 ? format.active : 1)});
    program.buffers.push_back({is_head ? Buffer::Kind::kCandidates : Buffer::Kind::kWide, format.rows * format.active});
    program.instructions.push_back({.opcode = is_head ? Opcode::kHead : Opcode::kLinear,
                                    .unit = Unit::kTiles,
                                    .name = name,
                                    .inputs = {2 * index},
                                    .output = 2 * index + 1,
                                    .constant = index,
                                    .timing = timing,
                                    .experts = format.copies > 1 ? format.copies : 0,
                                    .active_experts = format.copies > 1 ? format.active : 0});
  }
  design.stages = {{0, static_cast<int>(program.instructions.size()), grid.rows, grid.columns}};
  return design;
}

// Every constant uses its whole range. Shifts are such that most results are neither 0 nor saturated.
inline QuantizedMatrix any_weights(Random& random, const Matrix& shape) {
  QuantizedMatrix matrix(shape);
  const auto planes = static_cast<int>(shape.planes.size());
  const int bits = std::reduce(shape.planes.begin(), shape.planes.end());
  for (Levels& levels : matrix.levels) {
    for (int8_t& level : levels) level = static_cast<int8_t>(random.between(-128 / planes, 127 / planes));
  }
  for (uint8_t& code : matrix.codes) code = static_cast<uint8_t>(random.next() >> (64 - bits));
  for (int8_t& scale : matrix.scales) scale = static_cast<int8_t>(random.between(kMinGroupScale, kMaxGroupScale));
  for (Factor& factor : matrix.factors) {
    factor = {static_cast<int16_t>(random.next()), static_cast<int16_t>(random.between(12, 44))};
  }
  for (Wide& bias : matrix.biases) bias = random.between(-kWideMax, kWideMax) / (Wide{1} << random.between(0, 20));
  return matrix;
}

inline std::vector<Block> any_blocks(Random& random, int width) {
  std::vector<Block> blocks(block_count(width));
  for (int i = 0; i < width; ++i) {
    blocks[i / kBlockSize].values[i % kBlockSize] = static_cast<int8_t>(random.between(-127, 127));
  }
  const int64_t top = random.between(0, kMaxExponent);
  for (Block& block : blocks) block.exponent = static_cast<int>(random.between(std::max<int64_t>(top - 9, 0), top));
  return blocks;
}

// Gives each code the lowest bit that goes with the codes' next bits.
inline void follow_trellis(QuantizedMatrix& matrix) {
  for (size_t row = 0; row < matrix.codes.size(); row += matrix.columns) {
    for (int first = 0; first < matrix.columns; first += kBlockSize) {
      const auto group = std::span(matrix.codes).subspan(row + first, std::min(kBlockSize, matrix.columns - first));
      for (uint32_t lowest = trellis_bit_0(trellis_path(group)); uint8_t& code : group) {
        code = (code & ~1) | (lowest & 1);
        lowest >>= 1;
      }
    }
  }
}

// A design with weights: its ROM, and its tile unit's ROM files in `folder`.
struct TileChip {
  using Weights = QuantizedMatrix(Random&, const Matrix&);

  TileChip(const TileGeometry& geometry, Random& random, const std::filesystem::path& folder,
           Weights& weights = any_weights)
      : design(tile_design(geometry)), rom(write_rom(random, weights, folder / "rom.safetensors"), design.program) {
    write_tile_unit_roms(design, rom, 0, folder);
  }

  Design design;
  std::vector<QuantizedMatrix> matrices;
  Rom rom;

 private:
  std::filesystem::path write_rom(Random& random, Weights& weights, std::filesystem::path path) {
    RomWriter writer(path, design.program);
    for (const Matrix& shape : design.program.matrices) {
      matrices.push_back(weights(random, shape));
      if (shape.trellis) follow_trellis(matrices.back());
      writer.write(static_cast<int>(matrices.size()) - 1, matrices.back());
    }
    writer.finish();
    return path;
  }
};

}  // namespace hardwire::testing
