// Checks on the way that bad input is refused.
#pragma once

#include <string>

#include "models/support/error.h"

namespace hardwire::testing {

// The message and hint of the error that `action` throws, or "accepted".
//   EXPECT_THAT(refusal([] { parse("?"); }), HasSubstr("line 1"));
template <typename Kind = InputError, typename Action>
std::string refusal(const Action& action) {
  try {
    action();
  } catch (const Kind& error) {
    return std::string(error.what()) + "\n" + error.hint();
  }
  return "accepted";
}

}  // namespace hardwire::testing
