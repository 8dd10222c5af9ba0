// Limits on the size of an untrusted text and on the work of matching it.
#pragma once

#include <cstddef>
#include <string_view>

namespace hardwire {

// If `found` is over `limit`, throws an InputError such as "a pattern has 8,193 bytes, and the limit is 8,192".
void check_limit(std::string_view subject, size_t found, std::string_view unit, size_t limit);

// The matching work allowed for one text, in proportion to its size, so that a backtracking pattern cannot hang the
// program. A step is one byte scanned, or one item of a pattern tried.
class StepBudget {
 public:
  explicit StepBudget(size_t text_bytes);

  bool can_spend(size_t steps) { return (spent_ += steps) <= limit_; }
  void spend(size_t steps);  // Throws an InputError where can_spend would return false.

 private:
  size_t limit_, spent_ = 0;
};

}  // namespace hardwire
