#include "models/support/step_budget.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <string>

#include "models/support/error.h"
#include "models/support/text.h"

namespace hardwire {
namespace {

constexpr size_t kStepsPerByte = 256, kSpareSteps = size_t{1} << 24, kMaxSteps = size_t{1} << 32;

std::string shown(size_t count) { return with_commas(static_cast<int64_t>(count)); }

}  // namespace

void check_limit(std::string_view subject, size_t found, std::string_view unit, size_t limit) {
  if (found <= limit) return;
  throw InputError(fmt::format("{} has {} {}, and the limit is {}", subject, shown(found), unit, shown(limit)));
}

StepBudget::StepBudget(size_t text_bytes) : limit_(std::min(kStepsPerByte * text_bytes + kSpareSteps, kMaxSteps)) {}

void StepBudget::spend(size_t steps) {
  if (can_spend(steps)) return;
  throw InputError(fmt::format("its patterns and added tokens take more than {} steps", shown(limit_)),
                   "look for a pattern that backtracks");
}

}  // namespace hardwire
