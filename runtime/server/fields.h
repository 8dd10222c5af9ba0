// Reads the JSON of a request strictly. Every fault is an ApiError that names its parameter.
#pragma once

#include <limits>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "models/support/error.h"
#include "models/support/json.h"
#include "runtime/server/api_error.h"

namespace hardwire {

inline constexpr int kIntMax = std::numeric_limits<int>::max();

Json parse_body(std::string_view body);

[[noreturn]] void refuse_value(const std::string& param, const Json& value, std::string_view allowed);

int whole_number(const std::string& param, const Json& value, int min, int max = kIntMax);

// Runs `action`, and turns any InputError into a 400 response that names `param`.
template <typename Action>
auto attribute_errors_to(const std::string& param, const Action& action, const char* code = "invalid_value") {
  try {
    return action();
  } catch (const InputError& error) {
    const std::string remedy = error.hint().empty() ? "" : "; try: " + error.hint();
    throw ApiError(400, error.what() + remedy, code, param);
  }
}

// A JSON object of a request. It records which keys were read, so that an unsupported parameter is refused instead of
// ignored. A null value counts as an absent key.
class RequestFields {
 public:
  RequestFields(const Json& object, const std::string& name);

  std::string name(const std::string& key) const { return prefix_ + key; }

  const Json* find(const std::string& key);
  const Json& required(const std::string& key);
  std::string text(const std::string& key);
  bool flag(const std::string& key, bool otherwise = false);
  double real(const std::string& key, double otherwise);
  std::optional<int> count(const std::string& key, int min, int max = kIntMax);

  void refuse_unread_keys() const;

 private:
  const Json& object_;
  std::string prefix_;
  std::set<std::string> read_;
};

}  // namespace hardwire
