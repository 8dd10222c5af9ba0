// The one declaration of an option. Parsing, help and completion all come from it.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace hardwire {

struct Faults;
struct OutputKind;

using Words = std::vector<std::string>;

struct Option {
  enum class Takes { kNothing, kOne, kMany };
  // What the command does with the value, if that is a path. No output may replace an input, or another output.
  enum class Use { kNone, kInput, kOutput };

  std::string name;  // "--seed", "-o,--output", or "MODEL" for an argument.
  std::string value_name;
  std::string help;
  Takes takes = Takes::kOne;
  std::function<void(const std::string&)> read;
  bool is_required = false;
  Words suggestions;  // For completion. An assignment is "KEY=", and "KEY=VALUE" for each value that has a name.
  Use use = Use::kNone;
  OutputKind (*kind)() = nullptr;  // An output that has one is checked before the command runs.

  Option required() && {
    is_required = true;
    return std::move(*this);
  }
  Option input() && {
    use = Use::kInput;
    return std::move(*this);
  }
  Option output(OutputKind (*its_kind)() = nullptr) && {
    use = Use::kOutput;
    kind = its_kind;
    return std::move(*this);
  }
  Option suggesting(Words values) && {
    suggestions = std::move(values);
    return std::move(*this);
  }

  bool is_argument() const { return !name.starts_with('-'); }
};

// The option that `word` spells, or null.
const Option* find_option(const std::vector<Option>& options, const std::string& word);
// Those that begin with two dashes, and --help.
Words long_names(const std::vector<Option>& options);

// Each reads into `value`, which keeps its default otherwise. A bad value is an InputError that gives the limits.
Option flag(const std::string& name, bool& value, const std::string& help);
Option text(const std::string& name, const std::string& value_name, std::optional<std::string>& value,
            const std::string& help);
Option output_file(const std::string& name, OutputKind (*kind)(), std::optional<std::string>& value,
                   const std::string& help);
Option argument(const std::string& name, std::string& value, const std::string& help);
Option choice(const std::string& name, const Words& choices, std::string& value, const std::string& help);
Option count(const std::string& name, int& value, int min, int max, const std::string& help);
Option real(const std::string& name, double& value, const std::string& help);
Option real(const std::string& name, double& value, double min, double max, const std::string& help);

// Those that several commands have.
Option seed(uint64_t& value, const std::string& help);
Option threads(int& value);
Option faults(std::optional<Faults>& value);
Option timeline_file(std::optional<std::string>& value);

inline constexpr int kNoLimit = std::numeric_limits<int>::max();
int parse_count(const std::string& name, const std::string& text, int min, int max);
double parse_real(const std::string& name, const std::string& text, double min, double max);

// What lies between commas, without the spaces around it. An empty item is kept, so that it can be refused.
Words split_list(const std::string& list);

}  // namespace hardwire
