// Parsing JSON under other rules than the usual ones.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "models/support/json.h"

namespace hardwire {

struct JsonRules {
  int max_depth = 100;             // Copying or printing a value recurses.
  int64_t max_values = 5'000'000;  // Two bytes of text can become tens in memory.
  bool unique_keys = false;        // Otherwise the last of two equal keys wins, as in Python.
  bool non_finite = false;         // Infinity, -Infinity and NaN are numbers, as Python's json reads and writes them.
};

Json parse_json(std::string_view text, const std::string& source, const JsonRules& rules);

}  // namespace hardwire
