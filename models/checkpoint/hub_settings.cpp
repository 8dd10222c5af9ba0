#include "models/checkpoint/hub_settings.h"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <regex>

#include "models/support/environment.h"
#include "models/support/error.h"
#include "models/support/excerpt.h"
#include "models/support/file.h"
#include "models/support/text.h"

namespace hardwire {
namespace fs = std::filesystem;
namespace {

constexpr double kDefaultTimeoutSeconds = 60, kMaxTimeoutSeconds = 86'400;

bool is_true(const std::string& value) {
  return std::ranges::any_of(std::array{"1", "on", "yes", "true"},
                             [&](const char* yes) { return strcasecmp(value.c_str(), yes) == 0; });
}

// With a leading ~, and each $NAME or ${NAME} that is set, expanded.
fs::path path_from(const char* variable, const fs::path& fallback) {
  std::string rest = environment(variable, fallback), path;
  if (rest == "~" || rest.starts_with("~/")) rest.replace(0, 1, environment("HOME", "."));
  const std::regex reference(R"(\$(\w+)|\$\{([^}]*)\})");
  for (std::smatch match; std::regex_search(rest, match, reference); rest = match.suffix()) {
    const char* value = std::getenv((match.str(1) + match.str(2)).c_str());
    path += match.prefix().str() + (value != nullptr ? value : match.str());
  }
  return path + rest;
}

int timeout_from(const char* variable) {
  const std::string value = environment(variable, "0");
  const double seconds = parse_number(value).value_or(-1);
  if (seconds < 0)
    throw InputError(fmt::format("{} is '{}'; it must be a number of seconds", variable, excerpt(value, 80)));
  return static_cast<int>(seconds == 0 ? kDefaultTimeoutSeconds : std::clamp(seconds, 1.0, kMaxTimeoutSeconds));
}

std::string read_token(const fs::path& home) {
  std::string token(trimmed(environment("HF_TOKEN", environment("HUGGING_FACE_HUB_TOKEN"))));
  const fs::path file = path_from("HF_TOKEN_PATH", home / "token");
  std::error_code ignored;
  if (token.empty() && fs::is_regular_file(file, ignored)) token = trimmed(read_text(file, kMiB));
  std::erase_if(token, [](char letter) { return letter == '\r' || letter == '\n'; });
  return token;
}

}  // namespace

HubSettings read_hub_settings() {
  const fs::path home = path_from("HF_HOME", fs::path(environment("XDG_CACHE_HOME", "~/.cache")) / "huggingface");
  const std::string origin = environment("HF_HUB_USER_AGENT_ORIGIN");
  HubSettings settings{.endpoint = std::string(trimmed(environment("HF_ENDPOINT", "https://huggingface.co"), "/ ")),
                       .cache = path_from("HF_HUB_CACHE", environment("HUGGINGFACE_HUB_CACHE", home / "hub")),
                       .withholds_token = is_true(environment("HF_HUB_DISABLE_IMPLICIT_TOKEN")),
                       .offline = is_true(environment("HF_HUB_OFFLINE", environment("TRANSFORMERS_OFFLINE"))),
                       .symlinks = !is_true(environment("HF_HUB_DISABLE_SYMLINKS")),
                       .progress_bars = !is_true(environment("HF_HUB_DISABLE_PROGRESS_BARS")),
                       .metadata_timeout_s = timeout_from("HF_HUB_ETAG_TIMEOUT"),
                       .download_timeout_s = timeout_from("HF_HUB_DOWNLOAD_TIMEOUT"),
                       .user_agent = origin.empty() ? "hardwire" : "hardwire; origin/" + excerpt(origin, 255)};
  if (!settings.offline && !settings.withholds_token) settings.token = read_token(home);
  return settings;
}

}  // namespace hardwire
