#include "models/support/json.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "models/support/error.h"
#include "models/support/file.h"

namespace hardwire {

Json parse_json(std::string_view text, const std::string& source) {
  // Copying or printing a value recurses, so unbounded nesting would overflow the stack.
  constexpr int kMaxDepth = 100;
  const auto limit_depth = [&](int depth, Json::parse_event_t, const Json&) {
    if (depth > kMaxDepth) throw InputError(fmt::format("{} nests more than {} levels deep", source, kMaxDepth));
    return true;
  };
  try {
    return Json::parse(text, limit_depth);
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    throw InputError(fmt::format("{} is not valid JSON: {}", source, what.substr(what.find("] ") + 2, 200)));
  }
}

Json read_json(const std::filesystem::path& path) { return parse_json(read_text(path), path.string()); }

std::string to_text(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"; }

}  // namespace hardwire
