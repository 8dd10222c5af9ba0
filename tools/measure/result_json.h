// Small steps in building and reading a result's JSON.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "models/support/json.h"

namespace hardwire {

using NamedAmounts = std::vector<std::pair<std::string, double>>;

Json object_of(const NamedAmounts& amounts);

// An object's numbers for a person: the largest first, with spaces in their names.
NamedAmounts largest_first(const Json& amounts);

Json or_null(const std::optional<double>& value);

// The value under a dotted key, such as "chip.area_mm2", which must be there.
const Json& value_at(const Json& json, std::string key);

}  // namespace hardwire
