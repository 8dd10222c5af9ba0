// Lets an error from code that sees only values say where the values came from.
#pragma once

#include <string>

#include "models/support/error.h"

namespace hardwire {

// Returns the result of `action`. An InputError from the action gains "source: " in front.
template <typename Action>
auto with_error_context(const std::string& source, const Action& action) {
  try {
    return action();
  } catch (const InputError& error) {
    throw InputError(source + ": " + error.what(), error.hint());
  }
}

}  // namespace hardwire
