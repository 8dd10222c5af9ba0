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

inline constexpr int64_t kMaxPoints = 1'000'000;  // That a sweep tries. A search may choose them from a larger grid.

struct Axis {
  std::string key, where;
  std::vector<std::string> values;  // Each spelled one way. Numbers ascend.
  bool is_numeric = false;
  bool is_varied = true;  // Otherwise it has one value, and no column.

  int size() const { return static_cast<int>(values.size()); }
};

// From entries whose keys are a setting, `model`, `arch` or a key of the workload, with a value, a list, or `from`,
// `to` and `step` or `times`. A `unit` beside `value` or the range is converted. Every value is checked.
std::vector<Axis> parse_axes(const std::vector<YamlEntry>& entries);

// An entry's value, which must lie from `min` to `max`.
int64_t whole_number(const YamlEntry& entry, int64_t min, int64_t max);

// Refuses a key that is not `kind`, and suggests the nearest of `known`, or else `hint`.
[[noreturn]] void refuse_key(const YamlEntry& entry, const std::string& kind, const std::vector<std::string>& known,
                             const std::string& hint);

// A point is a number whose digits choose the axes' values. The last axis changes fastest.
struct Grid {
  std::vector<Axis> axes;

  int64_t size() const;
  std::vector<int> digits(int64_t point) const;
  int64_t point(const std::vector<int>& digits) const;
  const Axis* find(const std::string& key) const;
};

}  // namespace hardwire::sweep
