#include "models/numerics/vector_ops.h"

#include <cmath>
#include <numbers>

#include "models/numerics/fixed_point.h"
#include "models/numerics/tables.h"

namespace hardwire {
namespace {

int bit_width(Int128 value) {
  const auto high = static_cast<uint64_t>(value >> 64);
  return static_cast<int>(high != 0 ? 64 + std::bit_width(high) : std::bit_width(static_cast<uint64_t>(value)));
}

// `phase` is in turns.
int sine(uint32_t phase) {
  const uint32_t quadrant = phase >> (kPhaseBits - 2);
  const int within = static_cast<int>(phase >> (kPhaseBits - 2 - kTableFractionBits)) & (kTableOne - 1);
  const int magnitude = tables().sine(quadrant % 2 == 0 ? within : kTableOne - within);
  return quadrant < 2 ? magnitude : -magnitude;
}

// x f(x), where f(-x) = 1 - f(x) and the table spans f from 0 to 2^range_bits. That is min(x, 0) + |x| f(|x|), which
// needs no branch on the sign.
[[gnu::always_inline]] inline Wide self_gated(Wide value, const Table& table, int range_bits) {
  const Wide magnitude = std::abs(value);
  const int share = table(static_cast<int>(std::min<Wide>(magnitude >> range_bits, kTableOne)));
  return std::min<Wide>(value, 0) + round_shift(magnitude * share, kTableFractionBits);
}

int64_t gate_by(const Table& table, int range_bits, std::span<const Wide> gate, std::span<const Wide> up,
                std::span<Wide> output) {
  Saturator saturate;
  for (size_t i = 0; i < gate.size(); ++i)
    output[i] = saturate.scale(self_gated(gate[i], table, range_bits), up[i], kWideFractionBits);
  return saturate.count();
}

constexpr int kSigmoidRangeBits = 4, kGeluRangeBits = 3;

}  // namespace

void quantize(std::span<const Wide> values, std::span<Block> blocks) {
  for (Block& block : blocks) {
    const size_t count = std::min<size_t>(values.size(), kBlockSize);
    block.values = {};
    block.exponent = share_exponent(values.first(count), kActivationBits, block.values.data());
    values = values.subspan(count);
  }
}

int64_t norm(std::span<const Wide> input, const QuantizedGain& gain, std::span<Wide> output) {
  const size_t width = gain.factors.size();
  Saturator saturate;
  for (size_t first = 0; first < input.size(); first += width) {
    Int128 squares = gain.epsilon;
    for (const Wide value : input.subspan(first, width)) squares += Int128{value} * value;
    // 1 / sqrt(squares) = root / 2^(15 + root_bits)
    const int root_bits = (bit_width(squares) + 1) / 2;
    const int64_t root = tables().rsqrt(static_cast<int>(squares << kTableFractionBits >> 2 * root_bits));
    for (size_t i = 0; i < width; ++i) {
      const Factor factor = gain.factors[i];
      const int64_t multiplier = round_shift(factor.multiplier * root, kTableFractionBits - 1);
      output[first + i] =
          saturate.scale(input[first + i], multiplier, root_bits + factor.shift - kWideFractionBits - kGainShift);
    }
  }
  return saturate.count();
}

uint32_t frequency_word(double radians_per_position) {
  const double turns = radians_per_position / (2 * std::numbers::pi);
  return static_cast<uint32_t>(std::llround(std::ldexp(turns - std::floor(turns), kPhaseBits)));
}

int64_t rope(std::span<const Wide> input, std::span<const uint32_t> frequency_words, int position,
             std::span<Wide> output) {
  constexpr uint32_t kQuarterTurn = 1U << (kPhaseBits - 2);
  const size_t half = frequency_words.size();
  Saturator saturate;
  for (size_t pair = 0; pair < half; ++pair) {
    const uint32_t phase = frequency_words[pair] * static_cast<uint32_t>(position);
    const int sin = sine(phase), cos = sine(phase + kQuarterTurn);
    for (size_t i = pair; i < input.size(); i += 2 * half) {
      const Wide x = input[i], y = input[i + half];
      output[i] = saturate.clamp(round_shift(x * cos - y * sin, kTableFractionBits));
      output[i + half] = saturate.clamp(round_shift(y * cos + x * sin, kTableFractionBits));
    }
  }
  return saturate.count();
}

Wide silu(Wide value) { return self_gated(value, tables().sigmoid, kSigmoidRangeBits); }

int64_t swiglu(std::span<const Wide> gate, std::span<const Wide> up, std::span<Wide> output) {
  return gate_by(tables().sigmoid, kSigmoidRangeBits, gate, up, output);
}

int64_t geglu(std::span<const Wide> gate, std::span<const Wide> up, std::span<Wide> output) {
  return gate_by(tables().gelu, kGeluRangeBits, gate, up, output);
}

int64_t clamped_swiglu(std::span<const Wide> gate, std::span<const Wide> up, double limit, std::span<Wide> output) {
  const Wide most = encode_wide(limit), one = 1 << kWideFractionBits;
  const Table& table = tables().quick_gelu;
  Saturator saturate;
  for (size_t i = 0; i < gate.size(); ++i) {
    output[i] = saturate.scale(self_gated(std::min(gate[i], most), table, kGeluRangeBits),
                               std::clamp(up[i], -most, most) + one, kWideFractionBits);
  }
  return saturate.count();
}

void glu(std::span<const Wide> gate, std::span<const Wide> up, std::span<Wide> output) {
  for (size_t i = 0; i < up.size(); ++i)
    output[i] = round_shift(up[i] * sigmoid(gate[gate.size() == 1 ? 0 : i]), kTableFractionBits);
}

int64_t add(std::span<const Wide> left, std::span<const Wide> right, std::span<Wide> output) {
  Saturator saturate;
  for (size_t i = 0; i < left.size(); ++i) output[i] = saturate.clamp(left[i] + right[i]);
  return saturate.count();
}

}  // namespace hardwire
