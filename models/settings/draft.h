// load_architecture in two steps, for whoever reads the files once and then varies the settings.
#pragma once

#include <string>
#include <vector>

#include "models/settings/architecture.h"
#include "models/support/yaml.h"

namespace hardwire {

// Each setting is checked alone.
Architecture draft_architecture(const std::string& name_or_file, const std::vector<YamlEntry>& changes);

// As load_architecture, but it reads no file, whatever lies in the current folder.
Architecture preset_architecture(const std::string& name, const std::vector<std::string>& overrides = {});

// A compiled chip's settings, with each KEY=VALUE of `overrides`.
Architecture with_overrides(Architecture arch, const std::vector<std::string>& overrides);

// Derives what follows from the settings, and checks them together.
Architecture settled(Architecture draft);

}  // namespace hardwire
