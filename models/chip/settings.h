// The one declaration of each architecture setting. Parsing, --set, checks, JSON and the manual all come from it.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "models/chip/architecture.h"
#include "models/support/json.h"

namespace hardwire {

struct Setting {
  enum class Step { kAny, kPowerOfTwo };
  template <typename Value>
  using Field = Value& (*)(Architecture&);

  std::string key;
  std::variant<Field<int>, Field<double>> field;
  double min = 0, max = 0;
  std::string meaning;
  Step step = Step::kAny;

  bool is_whole() const { return std::holds_alternative<Field<int>>(field); }
  double get(const Architecture& arch) const;
  // `where` names the file and line, or the flag, for an error.
  void set(Architecture& arch, const std::string& text, const std::string& where) const;
  // "a whole number from 2 to 8"
  std::string allowed() const;
};

// All but technology.node, which chooses where the technology's defaults come from.
const std::vector<Setting>& settings();
inline constexpr const char* kNodeKey = "technology.node";

// Every setting, nested at its dots.
Json to_json(const Architecture& arch);
// The inverse. A setting that is absent keeps its default.
Architecture architecture_from_json(const Json& json, const std::string& source);

}  // namespace hardwire
