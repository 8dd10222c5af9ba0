#include "models/workload/time_unit.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "models/support/excerpt.h"

namespace hardwire {
namespace {

using enum TimeUnit;

constexpr size_t kMaxNameBytes = 1024;

struct Format {
  std::set<std::string> names;
  TimeUnit unit;
  bool allows_other_columns = true;
};

// Other traces, such as Bailian's, use Mooncake's column names with another unit, so Mooncake needs an exact match.
const Format kFormats[] = {
    {{"timestamp", "inputlength", "outputlength", "hashids"}, kMilliseconds, false},     // Mooncake.
    {{"timestamp", "inputlength", "outputlength", "chatid", "parentchatid"}, kSeconds},  // Qwen-Bailian.
    {{"timestamp", "requesttokens", "responsetokens"}, kSeconds},                        // BurstGPT.
    {{"arrivedat", "numprefilltokens", "numdecodetokens"}, kSeconds},                    // Vidur.
};

constexpr std::pair<const char*, TimeUnit> kSuffixes[] = {{"s", kSeconds},
                                                          {"sec", kSeconds},
                                                          {"seconds", kSeconds},
                                                          {"ms", kMilliseconds},
                                                          {"milliseconds", kMilliseconds},
                                                          {"us", kMicroseconds},
                                                          {"microseconds", kMicroseconds}};

}  // namespace

std::string fold_name(std::string_view name) {
  std::string letters;
  for (name = name.substr(0, kMaxNameBytes); !name.empty(); name.remove_prefix(1)) {
    const auto letter = static_cast<unsigned char>(name.front());
    if (std::isalnum(letter) != 0) letters += static_cast<char>(std::tolower(letter));
    if (name.starts_with("µ") || name.starts_with("μ")) letters += 'u';  // Otherwise "µs" would fold to "s".
  }
  return letters;
}

std::optional<TimeUnit> unit_in_name(std::string_view name) {
  const std::string letters = fold_name(name);
  // The unit "s" needs a separator before it, because "timestamps" is only a plural.
  const std::string_view bare = trimmed(name, " )]");
  const bool ends_apart = bare.size() > 1 && bare.find_last_of(" _-.([/") == bare.size() - 2;
  for (const std::string stem : {"timestamp", "arrivedat", "arrival", "arrivaltime"}) {
    for (const auto& [suffix, unit] : kSuffixes) {
      if (letters == stem + suffix && (ends_apart || letters != stem + "s")) return unit;
    }
  }
  return std::nullopt;
}

std::optional<TimeUnit> unit_of_format(std::span<const std::string_view> names) {
  std::set<std::string> found;
  for (const std::string_view name : names) found.insert(fold_name(name));
  found.erase("");  // The index that pandas writes.
  for (const Format& format : kFormats) {
    if (format.allows_other_columns ? std::ranges::includes(found, format.names) : found == format.names)
      return format.unit;
  }
  return std::nullopt;
}

}  // namespace hardwire
