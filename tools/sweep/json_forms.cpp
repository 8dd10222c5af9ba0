#include "tools/sweep/json_forms.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "models/settings/evidence.h"
#include "models/settings/settings.h"
#include "tools/measure/result_json.h"

namespace hardwire::sweep {
namespace {

std::string compact(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

void flatten(const Json& json, const std::string& name, Cells& cells) {
  static const std::vector<std::string> left_out = {"schema",
                                                    "version",
                                                    "arch",
                                                    "workload",
                                                    "model.name",
                                                    "chip.weights",
                                                    "chip.method",
                                                    "simulation.fidelity",
                                                    "simulation.wall_s",
                                                    "serving",
                                                    "server.by_card",
                                                    "turns"};
  if (std::ranges::find(left_out, name) != left_out.end()) return;
  if (json.is_structured()) {
    for (const auto& [key, value] : json.items())
      flatten(value, name.empty() ? key : fmt::format("{}.{}", name, key), cells);
  } else if (json.is_number_float()) {
    const double value = json;
    cells.emplace_back(name, std::isfinite(value) ? fmt::format("{}", value) : "");
  } else {
    cells.emplace_back(name, json.is_null() ? "" : json.is_string() ? json.get<std::string>() : json.dump());
  }
}

}  // namespace

Cells result_cells(Result result) {
  Cells cells;
  flatten(result.json(), "", cells);
  return cells;
}

std::vector<std::string> numeric_keys(Result result) {
  std::vector<std::string> keys;
  for (const auto& [name, value] : result_cells(std::move(result))) {
    if (value.empty() || cell_number(value)) keys.push_back(name);
  }
  return keys;
}

Json cell_json(const std::string& cell) {
  constexpr double kLargestExact = 0x1p53;
  if (cell.empty()) return nullptr;
  if (cell == "true" || cell == "false") return cell == "true";
  const std::optional<double> number = cell_number(cell);
  if (!number) return cell;
  const bool is_whole = *number == std::floor(*number) && std::abs(*number) <= kLargestExact;
  return is_whole ? Json(static_cast<int64_t>(*number)) : Json(*number);
}

std::string architecture_text(const Architecture& arch, const Cells& varied) {
  // What a file of plain values would give.
  Architecture plain = default_architecture(
      {fmt::format("{}={}", kNodeKey, arch.technology.node), fmt::format("{}={}", kLinkKindKey, arch.link.kind)});
  const Architecture usual = plain;
  for (const Setting& setting : settings()) apply_to_setting(plain, {setting.key, setting.text(arch)});
  const Json wanted = to_json_with_evidence(arch), given = to_json_with_evidence(plain);

  std::string text =
      fmt::format("{}: {}\n{}: {}\n", kNodeKey, compact(arch.technology.node), kLinkKindKey, compact(arch.link.kind));
  for (const Setting& setting : settings()) {
    if (const Json& own = value_at(wanted, setting.key); own != value_at(given, setting.key)) {
      text += fmt::format("{}: {}\n", setting.key, compact(own));
    } else if (setting.get(arch) != setting.get(usual) || find_cell(varied, setting.key) != nullptr) {
      text += fmt::format("{}: {}\n", setting.key, setting.text(arch));
    }
  }
  return text;
}

}  // namespace hardwire::sweep
