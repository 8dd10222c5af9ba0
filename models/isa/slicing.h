// How a matrix lies on a stage's grid of tiles.
//
// Each cycle a row of tiles takes one block of inputs, and each column of tiles sums one group of outputs. A pass runs
// all the input blocks past one group in every column.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "models/isa/format.h"
#include "models/isa/memory.h"
#include "models/support/integers.h"

namespace hardwire {

struct TileGrid {
  int rows = 1, columns = 1;
  int outputs = 1;  // Of one tile: the size of a group.

  int tiles() const { return rows * columns; }
};

struct MatrixFormat {
  int rows = 0, columns = 0;
  std::vector<int> planes;
  bool has_bias = false;
  int copies = 1;  // Each lies on the tiles in the same way.
  int active = 1;  // The copies that a token runs, one after another.
  Memory memory = Memory::kRom;
  bool trellis = false;

  int bits() const { return stored_bits(planes, trellis); }
  // The lowest bit of a plane's codes that the ROM holds.
  int first_stored_bit(size_t plane) const { return trellis && plane == 0 ? 1 : 0; }
  auto operator<=>(const MatrixFormat&) const = default;
};

// The code bits of each plane of a weight: 8 bits on 3-bit lanes are {3, 3, 2}.
inline std::vector<int> planes_for(int bits, int code_bits) {
  std::vector<int> planes;
  for (; bits > 0; bits -= code_bits) planes.push_back(std::min(bits, code_bits));
  return planes;
}

struct Slicing {
  int passes = 0;
  int steps = 0;  // Cycles of the lanes in one pass: a block for each row of tiles, a plane at a time.
};

inline int group_count(const MatrixFormat& matrix, const TileGrid& grid) {
  return static_cast<int>(ceil_div(matrix.rows, grid.outputs));
}

inline Slicing slice(const MatrixFormat& matrix, const TileGrid& grid) {
  return {matrix.active * static_cast<int>(ceil_div(group_count(matrix, grid), grid.columns)),
          static_cast<int>(ceil_div(block_count(matrix.columns), grid.rows) * std::ssize(matrix.planes))};
}

// How many (output group, input block) pairs tile (row, column) holds. A tile stores nothing for a cycle in which it
// idles.
inline int64_t pairs_on_tile(const MatrixFormat& matrix, const TileGrid& grid, int row, int column) {
  return matrix.copies * ceil_div(group_count(matrix, grid) - column, grid.columns) *
         ceil_div(block_count(matrix.columns) - row, grid.rows);
}

}  // namespace hardwire
