// The keys of a config, each checked as it is read.
#pragma once

#include <fmt/core.h>
#include <strings.h>

#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "models/support/error.h"
#include "models/support/excerpt.h"
#include "models/support/json_rules.h"
#include "models/support/text.h"

namespace hardwire {

// `kind` is what the file should be, such as "a model's config".
inline Json parse_object(std::string_view text, const std::string& source,
                         const std::string& kind = "a model's config") {
  Json json = parse_json(text, source, {.max_values = 1'000'000, .non_finite = true});
  if (!json.is_object()) throw InputError(fmt::format("{} is not {}: it must hold a JSON object", source, kind));
  return json;
}

// Checked reads from a JSON object. A null value counts as none.
class Fields {
 public:
  // `where` goes before a key in an error.
  Fields(const Json& object, std::string where) : object_(object), where_(std::move(where)) {}

  bool mentions(const char* key) const { return object_.contains(key); }
  // Whether Python would take the value for true: it is not null, false, zero or empty.
  bool is_set(const char* key) const {
    const Json* value = find(key);
    return value != nullptr && *value != Json(value->type());
  }
  const Json* find(const char* key) const {
    const size_t length = std::strlen(key);
    const Json* found = nullptr;
    for (const auto& [name, value] : object_.get_ref<const Json::object_t&>()) {
      if (name.size() != length || strcasecmp(name.c_str(), key) != 0) continue;
      // Were it passed over as unknown, a default would silently take its place.
      if (name != key) throw InputError(fmt::format("{}{} is in the wrong letter case", where_, name), key);
      if (!value.is_null()) found = &value;
    }
    return found;
  }

  [[noreturn]] void refuse(const char* key, const std::string& reason, const std::string& hint = {}) const {
    const std::string value = find(key) ? excerpt(spelling(*find(key)), 80) : "missing";
    throw InputError(fmt::format("{}{} is {}; {}", where_, excerpt(key, 80), value, reason), hint);
  }

  int integer(const char* key, int low, int high, std::optional<int> fallback = {}) const {
    if (!find(key) && fallback) return *fallback;
    if (!find(key) || !is_integer(*find(key), low, high)) {
      refuse(key, fmt::format("it must be a whole number from {} to {}", low, with_commas(high)));
    }
    return find(key)->get<int>();
  }

  double positive(const char* key, std::optional<double> fallback = {}) const {
    if (!find(key) && fallback) return *fallback;
    if (!find(key) || !is_within(*find(key), 1e-30, 1e30)) {
      refuse(key, "it must be a positive number, from 1e-30 to 1e30");
    }
    return find(key)->get<double>();
  }

  bool flag(const char* key, bool fallback = false) const {
    if (find(key) && !find(key)->is_boolean()) refuse(key, "it must be true or false");
    return find(key) ? find(key)->get<bool>() : fallback;
  }

  std::string text(const char* key, const std::string& fallback = {}) const {
    if (find(key) && !find(key)->is_string()) refuse(key, "it must be a string");
    return find(key) ? find(key)->get<std::string>() : fallback;
  }

  // One id or a list. Ids that the model cannot give, such as the -1 that some exporters write, are dropped.
  std::vector<int> token_ids(const char* key, int vocabulary) const {
    constexpr size_t kMaxIds = 1024;
    std::vector<int> ids;
    if (!find(key)) return ids;
    if (find(key)->size() > kMaxIds) refuse(key, fmt::format("it may list {} ids", with_commas(kMaxIds)));
    for (const Json& id : find(key)->is_array() ? *find(key) : Json::array({*find(key)})) {
      if (!is_whole(id)) refuse(key, "it must be a token id, or a list of them");
      if (is_integer(id, 0, vocabulary - 1)) ids.push_back(id.get<int>());
    }
    return ids;
  }

  Fields section(const char* key) const {
    static const Json kEmpty = Json::object();
    if (find(key) && !find(key)->is_object()) refuse(key, "it must be an object");
    return {find(key) ? *find(key) : kEmpty, where_ + key + "."};
  }

  const Json& object() const { return object_; }

 private:
  static std::string spelling(const Json& value) {
    if (!value.is_number() || std::isfinite(value.get<double>())) return value.dump(-1, ' ', true);
    return value > 0 ? "Infinity" : value < 0 ? "-Infinity" : "NaN";
  }
  static bool is_within(const Json& value, double low, double high) {
    return value.is_number() && value.get<double>() >= low && value.get<double>() <= high;
  }
  static bool is_whole(const Json& value) { return value.is_number() && std::fmod(value.get<double>(), 1) == 0; }
  static bool is_integer(const Json& value, int low, int high) {
    return is_whole(value) && is_within(value, low, high);
  }

  const Json& object_;
  std::string where_;
};

}  // namespace hardwire
