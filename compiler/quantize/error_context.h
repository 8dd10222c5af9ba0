// Lets an error from code that sees only values say where they came from.
#pragma once

#include <string>

#include "models/support/error.h"

namespace hardwire {

// Gives what `action` does. Its InputError gains "source: " in front.
template <typename Action>
auto naming(const std::string& source, const Action& action) {
  try {
    return action();
  } catch (const InputError& error) {
    throw InputError(source + ": " + error.what(), error.hint());
  }
}

}  // namespace hardwire
