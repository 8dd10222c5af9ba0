#include "models/image/tile_roms.h"

#include <algorithm>
#include <vector>

#include "models/isa/trellis.h"
#include "models/numerics/packing.h"

namespace hardwire {
namespace {

// The words for one group of outputs and one block of inputs: the scales, then each bit of each plane's codes.
void emit_words(const PackedMatrix& matrix, int first_row, int outputs, int block,
                const std::function<void(int, const Bits&)>& take) {
  Bits scales;
  for (int row = first_row; row < first_row + outputs; ++row) {
    scales.add(row < matrix.rows ? matrix.scales[scale_index(matrix.columns, row, block)] : 0, kGroupScaleBits);
  }
  take(0, scales);

  std::vector<std::array<uint8_t, kBlockSize>> codes(outputs);
  for (int i = 0; i < std::min(outputs, matrix.rows - first_row); ++i) {
    codes[i] = unpack_codes(matrix, first_row + i, block);
  }
  int code_bit = 0;
  for (const int bits : matrix.planes) {
    for (int bit = 0; bit < bits; ++bit, ++code_bit) {
      if (matrix.trellis && code_bit == 0) continue;
      const bool is_path = matrix.trellis && code_bit == 1;
      Bits word;
      for (const auto& row : codes) word.add(is_path ? trellis_path(row) : bit_slice(row, code_bit), kBlockSize);
      take(1 + bit, word);
    }
  }
}

}  // namespace

std::string tile_name(int stage, int row, int column) {
  return "stage" + std::to_string(stage) + "_tile" + std::to_string(row) + "_" + std::to_string(column);
}

std::string tile_rom_name(int rom) { return rom == 0 ? "scales" : "code" + std::to_string(rom - 1); }

void add_tile_words(TileWords& words, const MatrixFormat& matrix, const TileGrid& grid, int row, int column) {
  const int64_t pairs = pairs_on_tile(matrix, grid, row, column);
  words[0] += pairs;
  for (size_t plane = 0; plane < matrix.planes.size(); ++plane) {
    for (int bit = matrix.first_stored_bit(plane); bit < matrix.planes[plane]; ++bit) words[1 + bit] += pairs;
  }
}

void for_each_tile_word(const PackedMatrix& matrix, const TileGrid& grid, int row, int column,
                        const std::function<void(int, const Bits&)>& take) {
  for (int group = column; group * grid.outputs < matrix.rows; group += grid.columns) {
    for (int block = row; block < block_count(matrix.columns); block += grid.rows) {
      emit_words(matrix, group * grid.outputs, grid.outputs, block, take);
    }
  }
}

}  // namespace hardwire
