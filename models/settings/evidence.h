// A setting is written as a plain value, or as a mapping of value, unit, range, grade and source.
#pragma once

#include <string>
#include <vector>

#include "models/settings/architecture.h"
#include "models/support/yaml.h"

namespace hardwire {

// "cost.pue" for "cost.pue.range.0", "cost.pue.value" and itself.
std::string setting_key(const std::string& entry_key);

// Whether the entry gives a unit, range, grade or source. It must be applied after its value.
bool is_evidence(const std::string& entry_key);

// Takes the entries that a person wrote in one file, or with --set, and converts each value and range from the unit
// beside it into the setting's own. The keys lack the `prefix` of their section.
std::vector<YamlEntry> in_own_units(std::vector<YamlEntry> entries, const std::string& prefix = "");

// False if the entry belongs to no setting. A new value gets grade U, and the old range scaled by the same factor.
// Numbers are taken to be in the setting's own unit, whatever unit an entry names.
bool apply_to_setting(Architecture& arch, const YamlEntry& entry);

// Refuses a range that does not hold its value.
void check_evidence(const Architecture& arch);

}  // namespace hardwire
