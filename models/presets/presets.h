// The data files in this folder, by kind (the subfolder) and name.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hardwire {

std::optional<std::string_view> preset_text(std::string_view kind, std::string_view name);
std::vector<std::string> preset_names(std::string_view kind);

}  // namespace hardwire
