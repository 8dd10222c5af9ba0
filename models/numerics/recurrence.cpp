#include "models/numerics/recurrence.h"

#include <algorithm>
#include <array>
#include <vector>

#include "models/numerics/fixed_point.h"
#include "models/numerics/tables.h"
#include "models/numerics/vector_ops.h"

namespace hardwire {
namespace {

constexpr int kGuardBits = 8;  // A slow head's decay rests on a tiny softplus.

// e^(-value) for a value that is not negative, with kGuardBits more than a table's fraction.
int64_t falling(Wide value) {
  const int64_t power = -round_shift(value * kLog2E, kTableFractionBits);
  const int64_t mantissa = tables().exp2(static_cast<int>(power & (kTableOne - 1)));
  return round_shift(mantissa << (kGuardBits + 1), static_cast<int>(-(power >> kTableFractionBits)));
}

// softplus(x) = max(x, 0) + ln(1 + e^-|x|)
int64_t decay_of(const DeltaHead& head) {
  const int64_t tail = falling(std::abs(head.step));
  const int64_t softplus = (std::max<Wide>(head.step, 0) << kGuardBits) +
                           round_shift(tail * tables().log1p(static_cast<int>(tail >> kGuardBits)), kTableFractionBits);
  const Wide exponent = Saturator().scale(softplus, head.rate.multiplier, head.rate.shift + kGuardBits);
  return round_shift(falling(std::max<Wide>(exponent, 0)), kGuardBits);
}

}  // namespace

int64_t convolve(std::span<const Wide> input, std::span<const Factor> taps, std::span<int64_t> recent,
                 std::span<Wide> output) {
  const size_t kept = recent.size() / input.size();
  Saturator saturate;
  for (size_t channel = 0; channel < input.size(); ++channel) {
    const std::span<int64_t> own = recent.subspan(channel * kept, kept);
    Int128 sum = 0;  // A term has up to 51 bits, and there may be 65,536.
    for (size_t tap = 0; tap <= kept; ++tap) {
      const Factor factor = taps[channel * (kept + 1) + tap];
      sum += round_shift((tap < kept ? own[tap] : input[channel]) * factor.multiplier, factor.shift);
    }
    output[channel] = silu(saturate.clamp(sum));
    std::shift_left(own.begin(), own.end(), 1);
    own.back() = input[channel];
  }
  return saturate.count();
}

int64_t gated_delta(const DeltaHead& head, std::span<int64_t> state, std::span<Wide> output) {
  std::array<int16_t, kMaxHeadDim> query, key;
  const int query_shift = kStateFractionBits - share_exponent(head.query, kQueryBits, query.data());
  const int key_shift = kWideFractionBits - share_exponent(head.key, kQueryBits, key.data());
  const int64_t decay = decay_of(head), strength = sigmoid(head.strength);
  const size_t columns = head.value.size();
  Saturator in_state((int64_t{1} << (kStateBits - 1)) - 1), in_output;

  std::vector<int64_t> deltas(columns), sums(columns);
  for (size_t row = 0; row < head.key.size(); ++row) {
    for (size_t column = 0; column < columns; ++column) {
      int64_t& entry = state[row * columns + column];
      entry = round_shift(entry * decay, kTableFractionBits);
      deltas[column] += entry * key[row];
    }
  }
  for (size_t column = 0; column < columns; ++column) {
    const int64_t recalled = Saturator(INT64_MAX).scale(deltas[column], 1, key_shift);
    const int64_t wanted = head.value[column] << (kStateFractionBits - kWideFractionBits);
    deltas[column] = in_state.scale(wanted - recalled, strength, kTableFractionBits);
  }
  for (size_t row = 0; row < head.key.size(); ++row) {
    for (size_t column = 0; column < columns; ++column) {
      int64_t& entry = state[row * columns + column];
      entry = in_state.scale(deltas[column], key[row], key_shift, entry);
      sums[column] += entry * query[row];
    }
  }
  for (size_t column = 0; column < columns; ++column) output[column] = in_output.scale(sums[column], 1, query_shift);
  return in_state.count() + in_output.count();
}

}  // namespace hardwire
