#include "tools/cli/completion.h"

#include <algorithm>
#include <string_view>

namespace hardwire {
namespace {

// What the help calls a value that may be a path.
constexpr std::string_view kPathNames[] = {"FILE", "FOLDER", "PATH", "CHIP", "MODEL", "DESIGN"};

// `start` is what stands before the value in its word, as in `--arch=`.
std::string complete_value(const Option& option, const std::string& typed, const std::string& start = "") {
  const bool has_key = typed.find('=') != std::string::npos;
  Words candidates;
  for (const std::string& value : option.suggestions) {
    const bool assigns_value = value.find('=') != std::string::npos && !value.ends_with('=');
    if (assigns_value == has_key) candidates.push_back(start + value);
  }
  const std::string& kind = option.is_argument() ? option.name : option.value_name;
  return complete_word(candidates, start + typed,
                       std::ranges::any_of(kPathNames, [&](std::string_view name) { return kind.ends_with(name); }));
}

}  // namespace

std::string complete_word(const Words& candidates, const std::string& typed, bool with_paths) {
  std::string answer = with_paths ? "paths\n" : "words\n";
  for (const std::string& candidate : candidates) {
    if (candidate.starts_with(typed)) answer += candidate + "\n";
  }
  return answer;
}

std::string complete_options(const std::vector<Option>& options, const Words& words) {
  const std::string& typed = words.back();
  bool has_argument = false;
  for (size_t i = 0; i + 1 < words.size(); ++i) {
    const Option* option = find_option(options, words[i]);
    if (!words[i].starts_with('-')) has_argument = true;
    if (option == nullptr || option->takes == Option::Takes::kNothing) continue;
    ++i;
    if (i + 1 == words.size()) return complete_value(*option, typed);
  }
  if (const size_t equals = typed.find('='); equals != std::string::npos) {
    if (const Option* option = find_option(options, typed.substr(0, equals))) {
      return complete_value(*option, typed.substr(equals + 1), typed.substr(0, equals + 1));
    }
  }
  const auto argument = std::ranges::find_if(options, &Option::is_argument);
  if (argument != options.end() && !has_argument && !typed.starts_with('-')) return complete_value(*argument, typed);
  return complete_word(long_names(options), typed);
}

}  // namespace hardwire
