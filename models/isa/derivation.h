// How a constant comes from the checkpoint. A family and llm-fold record the recipe, and the quantiser applies it.
#pragma once

#include <string>
#include <vector>

namespace hardwire {

// Which of a tensor's rows a matrix takes, or which of its values a gain takes, if they are not consecutive. The same
// `offsets` repeat every `period` rows. For example, {{0}, 2} takes every other row.
struct RowPattern {
  std::vector<int> offsets;
  int period = 0;
  std::vector<double> scales;  // One for each offset, or none.

  int place_of(int index) const {
    const auto count = static_cast<int>(offsets.size());
    return count == 0 ? index : index / count * period + offsets[index % count];
  }
  double scale_of(int index) const { return scales.empty() ? 1 : scales[index % scales.size()]; }
};

// What is done to the values of a gain's tensor before anything else.
enum class Transform {
  kNone,
  kPlusOne,  // Gemma stores a gain less one.
  kExp,
  kCentered,  // Less their mean, which keeps their differences in fewer bits.
};
inline constexpr const char* kTransformNames[] = {"none", "plus_one", "exp", "centered"};

struct Derivation {
  // Empty for a gain that was folded away, which is all ones. In a matrix with copies, {} stands for the copy's number.
  // Without it, each copy has an equal run of the tensor's rows.
  std::string tensor;
  double scale = 1;  // Multiplies the tensor and its bias.
  // Matrices only:
  std::string bias;             // A tensor, or empty.
  std::string input_gain;       // A norm's gain that multiplies the columns, or empty.
  bool rotate_inputs = false;   // The columns meet the rotated residual stream (also an embedding's columns).
  bool rotate_outputs = false;  // The rows feed the rotated residual stream.
  // Where the constant starts in its tensor, if it is a slice of one, such as `k` in a fused `qkv`. A bias is sliced
  // with the rows, and a gain is one row.
  int first_row = 0, first_column = 0;
  RowPattern pattern;
  Transform transform = Transform::kNone;  // Of a gain's tensor, or of `input_gain`.
  bool transposed = false;                 // The tensor has a column for each of the matrix's rows.
  bool own_bias = false;                   // The bias is this matrix's alone, and is not sliced with the rows.
};

}  // namespace hardwire
