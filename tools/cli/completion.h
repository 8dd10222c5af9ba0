// What a shell's Tab key offers. The scripts in shells/ ask `hardwire --complete WORD...`, and know nothing themselves.
#pragma once

#include <string>
#include <vector>

#include "tools/cli/option.h"

namespace hardwire {

// An answer is lines: "paths" if the shell should add the names of files, or else "words"; then each candidate.

// Offers the candidates that begin with `typed`.
std::string complete_word(const Words& candidates, const std::string& typed, bool with_paths = false);

// Offers completions of the last of a command's words, which is the word at the cursor.
std::string complete_options(const std::vector<Option>& options, const Words& words);

}  // namespace hardwire
