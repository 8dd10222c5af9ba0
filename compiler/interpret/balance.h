// Changes to the constants that leave a network's function as it is, and make its values easier to round: a channel's
// factor moves from the constant that writes the channel to those that read it. compiler/quantize measures them.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

namespace hardwire {

// What happens to one constant after its Derivation, in this order. An empty list changes nothing. A gain is one row.
struct Rebalance {
  std::vector<float> center;      // Subtracted from every row.
  std::vector<float> bias_shift;  // Added to the bias.
  // Factors, for the copies one after another. A list that is only as long as one copy serves them all.
  std::vector<float> rows, columns;
  int row_head = 0, column_head = 0;  // If not 0, each run of so many rows, or columns, takes a Rotation.

  // For rows of `width` values, which belong to the copy `copy`.
  void apply_to_inputs(std::span<float> values, int width, int copy = 0) const;
  // For rows of `width` values from `first_row` on. With a row_head they are whole heads.
  void apply_to_outputs(std::span<float> values, int width, int first_row = 0) const;
};

struct Balance {
  std::map<std::string, Rebalance> constants;     // By name.
  std::map<int, std::vector<float>> key_offsets;  // By the attention's state, for its rotated keys.

  const Rebalance& of(const std::string& name) const;
};

// For a calibration's work folder. The bytes are trusted.
std::vector<char> to_bytes(const Balance& balance);
Balance balance_from(const std::vector<char>& bytes);

}  // namespace hardwire
