// Bounds on what a tokenizer can make of a text. Both come from strangers, and a small one can ask for much.
#pragma once

#include <cstddef>
#include <string_view>

#include "models/support/file.h"

namespace hardwire {

inline constexpr size_t kMaxEncodedBytes = 64 * kMiB;

// Throws the InputError "`subject` has `found` `unit`, and the limit is `limit`", if that is over the limit.
void check_limit(std::string_view subject, size_t found, std::string_view unit, size_t limit);

// Refuses steps that multiply a text.
void check_growth(size_t bytes_before, size_t bytes_after);

// The work that one text may take, in proportion to its size. A step is a byte passed over or an item of a pattern.
class EncodingBudget {
 public:
  explicit EncodingBudget(size_t text_bytes);

  bool can_spend(size_t steps) { return (spent_ += steps) <= limit_; }
  void spend(size_t steps);  // Throws where can_spend is false.

 private:
  size_t limit_, spent_ = 0;
};

}  // namespace hardwire
