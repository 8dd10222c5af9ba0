#include "models/image/migrate.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>
#include <vector>

#include "models/isa/rules.h"
#include "models/presets/presets.h"
#include "models/settings/draft.h"
#include "models/settings/settings.h"
#include "models/support/error.h"

namespace hardwire {
namespace {

// A setting is stored as a plain value, or as a mapping that holds its evidence too.
Json value_of(const Json& setting) { return setting.is_object() ? setting.at("value") : setting; }

// A value that is copied many times must be small. The design's reader checks the rest.
Json number_at(const Json& object, const char* key) {
  require(object.at(key).is_number(), key, "must be a number");
  return object.at(key);
}

// Version 1 has one head size, one RoPE table and one KV cache for the whole program, and `weights.memory` tells where
// everything lies.
void from_version_1(Json& design) {
  const bool in_hbm = value_of(design.at("arch").at("weights").at("memory")) == "hbm";
  const Json kv = design.at("kv");
  Json& program = design.at("program");
  const Json head_dim = number_at(program, "head_dim");
  const Json table = {{"frequencies", program.at("rope_frequencies")}};

  for (const char* constants : {"matrices", "gains"}) {
    for (Json& constant : program.at(constants)) constant["memory"] = in_hbm ? "off_die" : "rom";
  }
  for (Json& instruction : program.at("instructions")) {
    const Json opcode = instruction.value("opcode", Json());
    if (opcode == "rope") instruction["constant"] = 0;
    if (opcode == "rope" || opcode == "attention") instruction["head_dim"] = head_dim;
    instruction["state"] = instruction.value("kv_layer", Json(-1));
  }

  require(kv.at("layers").is_number_integer(), "kv.layers", "must be a whole number");
  const auto layers = kv.at("layers").get<int64_t>();
  require_within("the KV cache", "layers", layers, 1, std::ssize(program.at("instructions")));
  const Json state = {{"kind", kv.value("latent", false) ? "latent" : "key_value"},
                      {"width", number_at(kv, "width")},
                      {"memory", in_hbm ? "off_die" : "sram"}};
  program["states"] = Json(static_cast<size_t>(layers), state);
  program["rope_tables"] = Json::array({table});
}

bool is_users(const Json& setting) { return setting.is_object() && setting.value("grade", "") == "U"; }

// The preset of a node or a link that the image names. An image does not say which preset a user's own extends, so that
// counts as the one with which it shares the most values.
std::string nearest_preset(const Json& arch, const std::string& key) {
  const std::string section = key.substr(0, key.find('.'));
  std::string name = value_of(arch.at(pointer_to(key)));
  if (preset_text(section, name)) return name;
  const auto shared_values = [&](const std::string& preset) {
    const Json today = to_json_with_evidence(default_architecture({key + "=" + preset}));
    int count = 0;
    for (const auto& [constant, setting] : today.at(section).items())
      count += value_of(arch.at(section).value(constant, Json())) == value_of(setting) ? 1 : 0;
    return count;
  };
  return std::ranges::max(preset_names(section), {}, shared_values);
}

// Today's settings for the image's kind of chip, node and link.
Json todays_settings(const Json& arch) {
  std::vector<std::string> sections;
  for (const std::string key : {kNodeKey, kLinkKindKey}) sections.push_back(key + "=" + nearest_preset(arch, key));
  const bool is_gpu = value_of(arch.at("weights").at("memory")) == "hbm";
  return to_json_with_evidence(preset_architecture(is_gpu ? "h200" : kDefaultArchitecture, sections));
}

void add_missing_settings(Json& arch, const Json& today) {
  for (const Setting& setting : settings()) {
    const Json::json_pointer key = pointer_to(setting.key);
    if (!arch.contains(key)) arch[key] = today.at(key);
  }
}

// Version 2 lacks the settings for heat, packages and macros. Those that would change the chip's cycles are set as the
// chip was built, and the others as they are today.
void from_version_2(Json& design) {
  Json& arch = design.at("arch");
  const Json today = todays_settings(arch);
  arch["power"]["gating"] = false;
  arch["kv"]["window_rings"] = false;
  arch["link"]["switch_ns"] = 0;
  arch["link"]["switch_ports"] = 4096;
  arch["gpu"]["reserved_gbytes"] = 0;
  // The bandwidth was the sustained one. The h200 preset's was fitted, with its launch time, to a model that is gone.
  constexpr double kFittedGbytesPerS = 2450;
  if (Json& hbm = arch.at("hbm");
      value_of(hbm.at("gbytes_per_s")) == kFittedGbytesPerS && !is_users(hbm["gbytes_per_s"])) {
    hbm["gbytes_per_s"] = today.at("hbm").at("gbytes_per_s");
    if (!is_users(hbm["launch_ns"])) hbm["launch_ns"] = today.at("hbm").at("launch_ns");
  } else {
    hbm["sustained_share"] = 1;
  }
  add_missing_settings(arch, today);

  // Presets' values that were right only together with what the model then left out.
  constexpr std::pair<const char*, double> kSuperseded[] = {{"technology.rom_mbit_per_mm2", 57.8},
                                                            {"technology.rom_mbit_per_mm2", 74.3},
                                                            {"technology.rated_clock_mhz", 1000},
                                                            {"power.temperature_c", 80}};
  for (const auto& [name, value] : kSuperseded) {
    const Json::json_pointer key = pointer_to(name);
    if (value_of(arch[key]) == value && !is_users(arch[key])) arch[key] = today.at(key);
  }
}

}  // namespace

void migrate_design(Json& design, int version) {
  try {
    if (version < 2) from_version_1(design);
    if (version < 3) from_version_2(design);
    // The other later settings are for KV memory, LoRA, speculation and trellis codes, which their defaults leave out.
    if (version < 5) {
      add_missing_settings(design.at("arch"), todays_settings(design.at("arch")));
      design["arch"]["weights"]["budget_bits"] = "none";
      design["arch"]["kv"]["rotate_keys"] = false;
      design["arch"]["die"]["base"] = "separate";
    }
  } catch (const Json::exception&) {
    throw InputError(fmt::format("a key of image version {} is missing, or has the wrong type", version));
  }
}

}  // namespace hardwire
