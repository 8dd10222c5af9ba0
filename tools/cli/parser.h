// Reads a command's words into its options. Only parser.cpp includes CLI11.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tools/cli/option.h"

namespace hardwire {

struct Usage {
  std::string name;
  std::string summary;
  Words examples;  // The words after the name. The first is the simplest, and a test runs them all.
};

// Returns the names of the commands that accept `option`.
using Owners = std::function<Words(const std::string& option)>;

// Returns the command's help if the words ask for it. Bad usage is an InputError.
std::optional<std::string> parse_options(const Usage& usage, const std::vector<Option>& options, const Words& words,
                                         const Owners& owners);

}  // namespace hardwire
