// YAML files as a flat list of dotted keys, each knowing where it was written.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "models/support/file.h"

namespace hardwire {

inline constexpr size_t kMaxYamlBytes = kMiB;

struct YamlEntry {
  std::string key;    // "fabric.lanes", whether it was nested or dotted. A list's items end in ".0", ".1" and so on.
  std::string value;  // Empty for null.
  std::string where;  // "chip.yaml:12"
  // An item of a list that only a comma parts from the digits before it, as 144 in [262,144].
  bool follows_bare_comma = false;
};

// The scalars of a mapping, in order. Anchors and `<<` are merged; a repeated key is an InputError.
std::vector<YamlEntry> parse_yaml(const std::string& text, const std::string& source);
std::vector<YamlEntry> read_yaml(const std::filesystem::path& path);

}  // namespace hardwire
