// Small chips with extreme constants, for the vector unit's tests.
#pragma once

#include <algorithm>
#include <ostream>

#include "tests/models/numerics/random_values.h"
#include "tests/rtl/units/fixture.h"

namespace hardwire::testing {

struct VectorGeometry {
  std::string name;
  TinyShape shape;
  std::vector<std::string> settings;
  int stage = 0;

  Design design() const { return tiny_chip(shape, settings); }
};

inline void PrintTo(const VectorGeometry& geometry, std::ostream* out) { *out << geometry.name; }

inline const VectorGeometry kHeadsFillRows{
    "HeadsFillRows", {.layers = 4, .width = 200, .ffn_width = 100, .head_dim = 32}, {"weights.high_bits=8"}};
inline const VectorGeometry kHeadNorms{
    "HeadNorms",
    {.layers = 4, .width = 150, .ffn_width = 97, .heads = 18, .vocabulary = 300, .head_norms = true},
    {"vector.width=64", "weights.code_bits=4"}};
inline const VectorGeometry kLaterStage{
    "LaterStage", {.layers = 4, .width = 20, .ffn_width = 33, .head_dim = 2}, {"fabric.stages=2"}, 1};
inline const VectorGeometry kWideRows{
    "WideRows",
    {.layers = 2, .width = 40, .ffn_width = 300, .heads = 6, .head_dim = 32, .head_norms = true},
    {"vector.width=128", "weights.bits=2", "weights.high_bits=2"}};

// One of the two limits half of the time, and otherwise of any magnitude between them.
inline int64_t extreme_value(Random& random, int64_t low, int64_t high) {
  if (random.next() % 2 == 0) return random.next() % 2 == 0 ? low : high;
  return random.between(low, high) >> random.between(0, ceil_log2(high - low));
}

inline Factor extreme_factor(Random& random) {
  return {static_cast<int16_t>(extreme_value(random, -INT16_MAX, INT16_MAX)),
          static_cast<int16_t>(random.between(0, kMaxFactorShift))};
}

// Every field reaches its limits, and many outputs saturate or vanish.
inline QuantizedMatrix extreme_matrix(Random& random, const Matrix& shape) {
  QuantizedMatrix matrix = random_matrix(random, shape, INT8_MAX);
  const int share = INT8_MAX / static_cast<int>(shape.planes.size());
  for (Levels& levels : matrix.levels) {
    for (int8_t& level : levels) level = static_cast<int8_t>(extreme_value(random, -share, share));
  }
  for (int8_t& scale : matrix.scales) {
    scale = static_cast<int8_t>(extreme_value(random, kMinGroupScale, kMaxGroupScale));
  }
  for (Factor& factor : matrix.factors) factor = extreme_factor(random);
  for (Wide& bias : matrix.biases) bias = extreme_value(random, -kWideMax, kWideMax);
  return matrix;
}

// Gains take turns to saturate, to fill a wide value, to leave so few bits that a block keeps them all, and to differ
// as much as they can between channels.
inline QuantizedGain any_gain(int index, int width, Random& random) {
  constexpr std::pair<int, int> kShifts[] = {{0, 3}, {4, 20}, {30, 32}, {0, kMaxFactorShift}, {26, 27}};
  constexpr int64_t kMaxEpsilon = (int64_t{1} << kEpsilonBits) - 1;
  const auto [least, most] = kShifts[index % std::size(kShifts)];
  const int64_t epsilons[] = {0, random.between(0, kMaxEpsilon) >> random.between(0, 40), kMaxEpsilon};
  QuantizedGain gain{.epsilon = epsilons[index % std::size(epsilons)]};
  for (int i = 0; i < width; ++i) {
    const int64_t multiplier = std::clamp<int64_t>(random.between(-36'000, 36'000), INT16_MIN, INT16_MAX);
    gain.factors.push_back({static_cast<int16_t>(multiplier), static_cast<int16_t>(random.between(least, most))});
  }
  return gain;
}

// With constants from the whole of their ranges, which no quantiser would choose.
inline Rom any_rom(const Program& program, const std::filesystem::path& path, Random& random) {
  RomWriter writer(path, program);
  for (int i = 0; i < std::ssize(program.matrices); ++i) {
    writer.write(i, extreme_matrix(random, program.matrices[i]));
  }
  for (int i = 0; i < std::ssize(program.gains); ++i) writer.write(i, any_gain(i, program.gains[i].width, random));
  writer.finish();
  return {path, program};
}

// A geometry's design and ROM, with its vector unit's ROM files in `folder`.
class VectorChipTest : public RtlTest, public ::testing::WithParamInterface<VectorGeometry> {
 protected:
  VectorChipTest() { write_vector_unit_roms(design_, rom_, stage_, folder.path()); }

  const int stage_ = GetParam().stage;
  const Design design_ = GetParam().design();
  const Program& program_ = design_.program;
  const Rom rom_ = any_rom(program_, folder / "rom.safetensors", random);
};

}  // namespace hardwire::testing
