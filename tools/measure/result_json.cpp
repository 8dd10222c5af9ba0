#include "tools/measure/result_json.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <tuple>

namespace hardwire {

Json object_of(const NamedAmounts& amounts) {
  Json json = Json::object();
  for (const auto& [name, value] : amounts) json[name] = value;
  return json;
}

NamedAmounts largest_first(const Json& amounts) {
  NamedAmounts ranked;
  ranked.reserve(amounts.size());
  for (const auto& [name, value] : amounts.items()) ranked.emplace_back(name, value.get<double>());
  std::ranges::sort(ranked, std::greater(), [](const auto& amount) { return std::tie(amount.second, amount.first); });
  for (auto& [name, value] : ranked) std::ranges::replace(name, '_', ' ');
  return ranked;
}

Json or_null(const std::optional<double>& value) { return value ? Json(*value) : Json(); }

const Json& value_at(const Json& json, std::string key) {
  std::ranges::replace(key, '.', '/');
  return json.at(Json::json_pointer("/" + key));
}

}  // namespace hardwire
