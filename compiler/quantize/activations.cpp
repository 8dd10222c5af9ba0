#include "compiler/quantize/activations.h"

#include <algorithm>
#include <cmath>

#include "models/numerics/fixed_point.h"

namespace hardwire {

std::vector<Wide> to_wide(std::span<const float> values) {
  std::vector<Wide> wide(values.size());
  std::ranges::transform(values, wide.begin(), [](double value) {
    constexpr auto kLimit = static_cast<double>(kWideMax);
    const double scaled = std::clamp(value / to_real(Wide{1}), -kLimit, kLimit);
    return static_cast<Wide>(scaled + std::copysign(0.5, scaled));
  });
  return wide;
}

void to_floats(std::span<const Wide> values, std::span<float> floats) {
  std::ranges::transform(values, floats.begin(), [](Wide value) { return static_cast<float>(to_real(value)); });
}

void round_activations(std::span<float> rows, int width, int run, int bits, bool clips) {
  for (; !rows.empty(); rows = rows.subspan(width)) {
    std::vector<Wide> row = to_wide(rows.first(width));
    for (int start = 0; start < width; start += run) {
      const std::span<Wide> values = std::span(row).subspan(start, std::min(run, width - start));
      const int exponent = share_exponent(values, bits, values.data(), clips);
      for (Wide& value : values) value <<= exponent;
    }
    to_floats(row, rows);
  }
}

std::optional<Floats> round_matrix_inputs(const Step& step, Operands& operands) {
  if (step.opcode != Opcode::kQuantize) return std::nullopt;
  Floats values = operands.take(0);
  round_activations(values, step.run > 0 ? step.run : step.width);
  return values;
}

}  // namespace hardwire
