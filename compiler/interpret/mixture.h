// Experts, and other matrices with several copies, in float.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "compiler/interpret/operations.h"

namespace hardwire {

// Each token's experts in turn, best first. `bias` is empty, or has a value for each expert.
std::vector<int> route_tokens(const Step& step, const Floats& logits, int experts, std::span<const float> bias);

// Adds the weighted outputs of the chosen experts to `sums`.
Floats combine_experts(const Step& step, const Floats& outputs, const Floats& logits, std::span<const int> chosen,
                       Floats sums);

// The gradients by the experts' outputs and by the logits.
std::vector<Floats> combine_gradients(const Step& step, const Floats& outputs, const Floats& logits,
                                      std::span<const int> chosen, const Floats& gradient);

// Which parts of a batch meet each copy of a matrix.
class CopyUses {
 public:
  // `input` has `width` values for each token, and must outlive this object. Without `chosen`, a token uses every copy.
  CopyUses(const Matrix& matrix, const Floats& input, int width, std::span<const int> chosen);

  // Each is the token's index times `active`, plus the copy's place among the token's.
  const std::vector<int64_t>& places(int copy) const { return places_[copy]; }
  Floats inputs(int copy) const;                         // A row for each place.
  Floats outputs(int copy, const Floats& result) const;  // Likewise, from a value as wide as the matrix's result.
  void add_to_inputs(int copy, const Floats& rows, Floats& sums) const;  // `sums` is as large as the input.

 private:
  const Floats& input_;
  int64_t rows_, columns_, places_per_input_;
  std::vector<std::vector<int64_t>> places_;
};

}  // namespace hardwire
