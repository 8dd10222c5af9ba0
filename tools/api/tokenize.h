// hardwire tokenize: turns text into token ids. docs/text.md is the manual.
#pragma once

#include <string>

#include "tools/api/command.h"

namespace hardwire::api {

struct TokenizeOptions {
  std::string model;  // A checkpoint folder, a hub id or a chip image.
  std::string text;
  bool no_special = false;  // Leave out the tokens that the tokenizer adds, such as BOS.
};

CommandResult tokenize(const TokenizeOptions& options, const Observer& observer = {});

}  // namespace hardwire::api
