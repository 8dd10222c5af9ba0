// The values that a sweep gives each key, and their combinations.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "models/support/yaml.h"

namespace hardwire::sweep {

inline constexpr const char* kModelKey = "model";
inline constexpr const char* kArchKey = "arch";
inline constexpr const char* kInputTokensKey = "workload.input_tokens";
inline constexpr const char* kOutputTokensKey = "workload.output_tokens";
inline constexpr const char* kUsersKey = "workload.users";

inline constexpr int64_t kMaxPoints = 1'000'000;  // Tried in one sweep. A search may draw from a larger grid.

struct Axis {
  std::string key, where;
  std::vector<std::string> values;  // In canonical spelling. Numbers are in ascending order.
  bool is_numeric = false;
  bool is_varied = true;  // An axis that is not varied has one value, and no column in the table.

  int size() const { return static_cast<int>(values.size()); }
};

// Parses and checks the axes. A key is a setting, `model`, `arch` or a workload key. Its values are one value, a list,
// or a range (`from`, `to`, and `step` or `times`), and are converted if a `unit` is given.
std::vector<Axis> parse_axes(const std::vector<YamlEntry>& entries);

// An entry's value, which must lie from `min` to `max`.
int64_t whole_number(const YamlEntry& entry, int64_t min, int64_t max);

// Throws "KEY is not KIND". The hint is the nearest name in `known`, or `hint` if no name is close.
[[noreturn]] void refuse_key(const YamlEntry& entry, const std::string& kind, const std::vector<std::string>& known,
                             const std::string& hint);

// A point is a mixed-radix number whose digits, its coordinates, index the axes' values. The last axis changes fastest.
struct Grid {
  std::vector<Axis> axes;

  int64_t size() const;
  std::vector<int> coordinates(int64_t point) const;
  int64_t point(const std::vector<int>& coordinates) const;
  const Axis* find(const std::string& key) const;
};

}  // namespace hardwire::sweep
