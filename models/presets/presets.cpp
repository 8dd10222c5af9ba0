#include "models/presets/presets.h"

namespace hardwire {
namespace {

struct Preset {
  std::string_view kind, name, text;
};

constexpr Preset kPresets[] = {
#include "models/presets/presets.inc"
};

}  // namespace

std::optional<std::string_view> preset_text(std::string_view kind, std::string_view name) {
  for (const Preset& preset : kPresets) {
    if (preset.kind == kind && preset.name == name) return preset.text;
  }
  return std::nullopt;
}

std::vector<std::string> preset_names(std::string_view kind) {
  std::vector<std::string> names;
  for (const Preset& preset : kPresets) {
    if (preset.kind == kind) names.emplace_back(preset.name);
  }
  return names;
}

}  // namespace hardwire
