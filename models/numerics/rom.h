// The chip's constants: as the quantiser makes them, and as the image's one ROM file holds them.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "models/isa/format.h"
#include "models/isa/program.h"

namespace hardwire {

// A plane's level for each code. Entries beyond its codes are ignored.
using Levels = std::array<int8_t, 1 << kMaxCodeBits>;

// The sum of the levels that all planes' codes select, and the range of that sum.
int sum_of_levels(std::span<const int> planes, std::span<const Levels> levels, unsigned code);
std::pair<int, int> level_range(std::span<const int> planes, std::span<const Levels> levels);

// Any levels are exact, but this computer multiplies about twice as fast by a matrix whose sums of levels all lie
// within +-kNarrowLevel. That is fine enough for weights of up to 3 bits.
inline constexpr int kNarrowLevel = 16;

// The copies of a matrix are stacked, and share its levels.
struct QuantizedMatrix {
  int rows = 0, columns = 0;
  std::vector<int> planes;      // As in Matrix.
  std::vector<Levels> levels;   // For each plane. Any sum of one level from each must fit int8.
  std::vector<uint8_t> codes;   // [row][column]: all planes' codes side by side, the first plane in the lowest bits.
  std::vector<int8_t> scales;   // [row][group], from kMinGroupScale to kMaxGroupScale.
  std::vector<Factor> factors;  // [row]
  std::vector<Wide> biases;     // [row], or empty where the Matrix has no bias.

  QuantizedMatrix() = default;
  explicit QuantizedMatrix(const Matrix& matrix);  // Of the right sizes, and all zero.
  bool operator==(const QuantizedMatrix&) const = default;

  int groups() const { return block_count(columns); }
  int level(unsigned code) const;                         // The sum of the levels that an entry of `codes` selects.
  void decode_row(int row, std::span<float> real) const;  // The weights that the row stands for.
};

struct QuantizedGain {
  std::vector<Factor> factors;  // [channel]. A norm's are its gain times sqrt(width) / 256.
  int64_t epsilon = 0;          // Times the width, in the units of a wide value squared.
  bool operator==(const QuantizedGain&) const = default;
};

// The nearest constants to real numbers. One that is not finite, or is too large, is an InputError.
Factor encode_factor(double real);  // For a row: the real weight of level 1 in a group of scale 1.
Wide encode_wide(double real);      // For a bias.
QuantizedGain encode_gain(std::span<const float> gain, double epsilon, bool of_norm = true);

double to_real(Factor factor);
std::vector<float> decode_gain(const QuantizedGain& gain, bool of_norm = true);

// One copy of a matrix in the mapped file. packing.h gives the order of its codes and scales.
struct PackedMatrix {
  int rows = 0, columns = 0;
  std::vector<int> planes;
  std::vector<Levels> levels;
  std::span<const uint8_t> codes;
  std::span<const int8_t> scales;
  std::span<const Factor> factors;
  std::span<const Wide> biases;
  bool trellis = false;

  QuantizedMatrix unpack() const { return unpack(0, rows); }
  QuantizedMatrix unpack(int first_row, int row_count) const;
};

// Streams a program's constants into one safetensors file. Indices are those of Program::matrices and ::gains.
// Write each once, in any order, then finish.
class RomWriter {
 public:
  RomWriter(const std::filesystem::path& path, const Program& program);
  ~RomWriter();

  void write(int matrix, const QuantizedMatrix& values);
  void write(int gain, const QuantizedGain& values);
  void finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Maps a ROM file. One that does not match the program, or holds a value out of range, is an InputError.
class Rom {
 public:
  Rom(const std::filesystem::path& path, const Program& program);

  const PackedMatrix& matrix(int index, int copy = 0) const { return matrices_.at(index).at(copy); }
  const QuantizedGain& gain(int index) const { return gains_.at(index); }

 private:
  std::shared_ptr<const void> mapping_;
  std::vector<std::vector<PackedMatrix>> matrices_;
  std::vector<QuantizedGain> gains_;
};

// The bits of mask ROM that hold a constant: codes, scales, levels, factors and biases; factors and epsilon.
inline int64_t rom_bits(const Matrix& matrix) {
  const int64_t group_bits = kGroupScaleBits + matrix.bits() * kBlockSize;
  int64_t level_bits = 0;
  for (const int bits : matrix.planes) level_bits += kLevelBits << bits;
  const int row_bits = kFactorBits + (matrix.from.bias.empty() ? 0 : kBiasBits);
  return int64_t{matrix.rows} * matrix.copies * (block_count(matrix.columns) * group_bits + row_bits) + level_bits;
}
inline int64_t rom_bits(const Gain& gain) { return int64_t{gain.width} * kFactorBits + kEpsilonBits; }

}  // namespace hardwire
