// hardwire presets: lists the built-in models, architectures, technologies and links, or shows one preset.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/api/command.h"

namespace hardwire::api {

struct PresetsOptions {
  std::optional<std::string> name;  // The preset to show. Without it, all presets are listed.
};

CommandResult presets(const PresetsOptions& options = {}, const Observer& observer = {});

// Names that a front end can offer for completion.
std::vector<std::string> all_preset_names();
std::vector<std::string> model_preset_names();
std::vector<std::string> architecture_preset_names();

struct SettingNames {
  std::string key;
  std::vector<std::string> values;  // The values that are words, such as "auto". Numbers are not listed.
};
std::vector<SettingNames> setting_names();

}  // namespace hardwire::api
