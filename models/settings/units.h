// The unit of each setting, and numbers that were written in another.
#pragma once

#include <string>
#include <string_view>

#include "models/support/yaml.h"

namespace hardwire {

// As the end of its key names it: "GB/s" for link.gbytes_per_s. Empty for a plain number or a name.
std::string_view unit_of(std::string_view key);

// What turns a number in the unit that the entry's value names into one in the unit of the entry's key. An InputError
// names both units if they do not measure the same thing. An empty value stands for the key's own unit.
double unit_factor(const YamlEntry& unit);

// A number that a person wrote for the entry's key, times such a factor. One whose point may group thousands is
// refused. Any other text stays as it is, for the setting to judge.
std::string in_own_unit(const YamlEntry& number, double factor = 1);

}  // namespace hardwire
