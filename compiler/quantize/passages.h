// Built-in text, for what must not wait for sampling or ask for a file.
#pragma once

#include <span>

namespace hardwire {

// These two have no sentence in common, so that a chip is never checked on the text that it was balanced on.
extern const char* const kBalancingPassage;
extern const char* const kCheckingPassage;

// Beginnings of many kinds of text, for a model to continue. Left to itself, a model writes few kinds.
std::span<const char* const> openings();

}  // namespace hardwire
