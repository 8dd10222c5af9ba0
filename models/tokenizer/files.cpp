#include "models/tokenizer/files.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "models/support/error.h"
#include "models/support/file.h"
#include "models/support/json_rules.h"
#include "models/support/unicode.h"

namespace hardwire {

bool is_present(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

Json object_or_empty(const std::filesystem::path& path) {
  constexpr size_t kMaxBytes = 64 * kMiB;
  if (!is_present(path)) return Json::object();
  Json json = parse_json(read_text(path, kMaxBytes), path.string(), {.non_finite = true});
  if (!json.is_object()) throw InputError(path.string() + " is not a JSON object");
  return json;
}

const Json& field(const Json& object, const char* key) {
  static const Json absent;
  return object.contains(key) ? object.at(key) : absent;
}

void refuse_damaged(const std::filesystem::path& path, const std::exception& error) {
  std::string_view cause = error.what();
  if (cause.starts_with("[json.")) cause.remove_prefix(cause.find(' ') + 1);
  throw InputError(fmt::format("{} is damaged: {}", path.string(), shortened(cause)), "download or export it again");
}

}  // namespace hardwire
