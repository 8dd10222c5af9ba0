#include "tools/validate/published.h"

#include <algorithm>
#include <stdexcept>

#include "models/presets/presets.h"
#include "models/support/text.h"
#include "models/support/yaml.h"

namespace hardwire {
namespace {

void read_field(Published& figure, const std::string& field, const YamlEntry& entry) {
  const auto number = [&] { return parse_number(entry.value).value(); };
  if (field == "name") {
    figure.name = entry.value;
  } else if (field == "value") {
    figure.value = figure.low = figure.high = number();
  } else if (field == "range.0" || field == "range.1") {
    (field == "range.0" ? figure.low : figure.high) = number();
  } else if (field == "tokens.0" || field == "tokens.1") {
    (field == "tokens.0" ? figure.workload.input_tokens : figure.workload.output_tokens) = static_cast<int>(number());
  } else if (field == "users") {
    figure.workload.users = static_cast<int>(number());
  } else if (field == "unit") {
    figure.unit = entry.value;
  } else if (field == "grade") {
    figure.grade = entry.value;
  } else if (field == "source") {
    figure.source = entry.value;
  } else {
    throw std::logic_error(entry.where + ": a published figure has no " + field);
  }
}

}  // namespace

std::vector<Published> published_in(const std::string& file) {
  std::vector<Published> figures;
  for (const YamlEntry& entry : parse_yaml(std::string(preset_text("published", file).value()), file)) {
    const size_t dot = entry.key.find('.');
    const std::string key = file + "." + entry.key.substr(0, dot);
    if (figures.empty() || figures.back().key != key) figures.push_back({.key = key});
    read_field(figures.back(), entry.key.substr(dot + 1), entry);
  }
  return figures;
}

Published published(const std::string& key) {
  const std::vector<Published> figures = published_in(key.substr(0, key.rfind('.')));
  const auto found = std::ranges::find(figures, key, &Published::key);
  if (found == figures.end()) throw std::logic_error("no figure is published as " + key);
  return *found;
}

}  // namespace hardwire
