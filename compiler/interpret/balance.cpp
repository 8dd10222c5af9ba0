#include "compiler/interpret/balance.h"

#include <nlohmann/json.hpp>

#include "compiler/interpret/rotation.h"

namespace hardwire {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Rebalance, center, bias_shift, rows, columns, row_head, column_head)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Balance, constants, key_offsets)

void Rebalance::apply_to_inputs(std::span<float> values, int width, int copy) const {
  for (size_t first = 0; first < values.size(); first += width) {
    const std::span<float> row = values.subspan(first, width);
    for (size_t i = 0; i < center.size(); ++i) row[i] -= center[i];
    if (columns.empty()) continue;
    const float* factors = &columns[static_cast<size_t>(copy) * width % columns.size()];
    for (int i = 0; i < width; ++i) row[i] *= factors[i];
  }
  if (column_head > 0) Rotation(column_head).apply(values);
}

void Rebalance::apply_to_outputs(std::span<float> values, int width, int first_row) const {
  for (size_t row = 0; !rows.empty() && row < values.size() / width; ++row) {
    const float factor = rows[first_row + row];
    for (float& value : values.subspan(row * width, width)) value *= factor;
  }
  const size_t head_size = static_cast<size_t>(row_head) * width;
  for (size_t first = 0; row_head > 0 && first < values.size(); first += head_size)
    Rotation(row_head).apply_to_columns(values.subspan(first, head_size));
}

const Rebalance& Balance::of(const std::string& name) const {
  static const Rebalance kNone;
  const auto found = constants.find(name);
  return found == constants.end() ? kNone : found->second;
}

std::vector<char> to_bytes(const Balance& balance) {
  std::vector<char> bytes;
  nlohmann::json::to_cbor(balance, bytes);
  return bytes;
}

Balance balance_from(const std::vector<char>& bytes) { return nlohmann::json::from_cbor(bytes); }

}  // namespace hardwire
