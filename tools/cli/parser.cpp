#include "tools/cli/parser.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "models/support/error.h"
#include "models/support/text.h"

namespace hardwire {
namespace {

using enum Option::Takes;

void declare(CLI::App& app, const Option& option) {
  if (option.takes == kNothing) {
    app.add_flag_callback(option.name, [&option] { option.read(""); }, option.help);
    return;
  }
  const auto read = [&option](const CLI::results_t& values) {
    if (option.takes == kOne && values.size() > 1) {
      throw InputError(
          fmt::format("{} is given {} times, and takes one value", split_list(option.name).back(), values.size()));
    }
    for (const std::string& value : values) option.read(value);
    return true;
  };
  app.add_option(option.name, read, option.help)
      ->type_name(option.value_name)
      ->required(option.is_required)
      ->take_all();
}

// CLI11 takes the words in reverse order. It would also mistake the word after `--prompt=` for the option's value.
Words for_cli11(const std::vector<Option>& options, const Words& words) {
  const auto takes_value = [&](const std::string& word) {
    const Option* option = find_option(options, word);
    return option != nullptr && option->takes != kNothing;
  };
  Words result;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::string name = word->substr(0, word->find('='));
    if (*word == name + "=" && takes_value(name)) {
      result.insert(result.end(), {name, ""});
      continue;
    }
    result.push_back(*word);
    if (!takes_value(*word)) continue;
    if (++word == words.end()) {
      throw InputError(name + " needs a value", name + " " + find_option(options, name)->value_name);
    }
    result.push_back(*word);
  }
  std::ranges::reverse(result);
  return result;
}

// A word's name: what stands between its dashes and its value.
std::string bare_name(const std::string& word) {
  const std::string name = word.substr(0, word.find('='));
  return name.substr(std::min(name.find_first_not_of('-'), name.size()));
}

// If `word` names a key that an option assigns, returns the right spelling, such as "--set clock_mhz=VALUE".
std::optional<std::string> as_assignment(const std::vector<Option>& options, const std::string& word) {
  const std::string start = bare_name(word) + "=";
  for (const Option& option : options) {
    if (std::ranges::count(option.suggestions, start) > 0) return fmt::format("{} {}VALUE", option.name, start);
  }
  return std::nullopt;
}

[[noreturn]] void refuse_option(const Usage& usage, const std::vector<Option>& options, const std::string& word,
                                const Owners& owners) {
  const std::string name = word.substr(0, word.find('='));
  const std::string finding = fmt::format("{} has no option {}", usage.name, name);
  const std::string help = fmt::format("hardwire {} --help", usage.name);
  if (const auto assignment = as_assignment(options, word)) throw InputError(finding, *assignment);
  if (const Words others = owners(name); !others.empty()) {
    throw InputError(fmt::format("{}, which belongs to {}", finding, join(others)), help);
  }
  // Compare the names without their dashes, which would make any two short names look alike.
  Words names = long_names(options);
  std::ranges::transform(names, names.begin(), bare_name);
  const std::string nearest = nearest_name(bare_name(word), names);
  throw InputError(finding, nearest.empty() ? help : "--" + nearest);
}

// Report a mistyped option first, because it causes other errors: a leftover value, or a missing required option.
void refuse_leftovers(const Usage& usage, const std::vector<Option>& options, const Words& words, Words leftovers,
                      const Owners& owners) {
  std::erase(leftovers, "--");
  if (leftovers.empty()) return;
  for (const std::string& word : leftovers) {
    if (word.starts_with('-')) refuse_option(usage, options, word, owners);
  }
  // The stray word may be an assignment without its option ("kv.bits=4"), or a value without its "=" ("kv.bits 4").
  std::optional<std::string> hint = as_assignment(options, leftovers.front());
  const auto stray = std::ranges::find(words, leftovers.front());
  if (!hint && stray != words.begin() && stray[-1] == bare_name(stray[-1])) hint = as_assignment(options, stray[-1]);
  throw InputError(fmt::format("{} did not expect '{}'", usage.name, join(leftovers, " ")),
                   hint.value_or(fmt::format("hardwire {} {}", usage.name, usage.examples.front())));
}

}  // namespace

std::optional<std::string> parse_options(const Usage& usage, const std::vector<Option>& options, const Words& words,
                                         const Owners& owners) {
  const std::string command = "hardwire " + usage.name;
  CLI::App app(usage.summary, command);
  std::string examples = "Examples:";
  for (const std::string& example : usage.examples) examples += fmt::format("\n  {} {}", command, example);
  app.footer(examples);
  for (const Option& option : options) declare(app, option);
  try {
    app.parse(for_cli11(options, words));
  } catch (const CLI::CallForHelp&) {
    return app.help();
  } catch (const CLI::ParseError& error) {
    refuse_leftovers(usage, options, words, app.remaining(), owners);
    throw InputError(error.what(), command + " " + usage.examples.front());
  }
  return std::nullopt;
}

}  // namespace hardwire
