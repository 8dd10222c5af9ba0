// JSON in and out. Only sources that look inside a value need the heavy <nlohmann/json.hpp>.
#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace hardwire {

// Keeps keys in the order written. Looking one up takes linear time, so large objects want nlohmann::json.
using Json = nlohmann::ordered_json;

// An InputError names `source` and the line of a mistake.
Json parse_json(std::string_view text, const std::string& source);
Json read_json(const std::filesystem::path& path);

// Indented, with a last newline. Broken UTF-8 becomes U+FFFD.
std::string to_text(const Json& json);

}  // namespace hardwire
