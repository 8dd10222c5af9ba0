// Cuts a template into tokens, dropping its comments and the white space that its tags control.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hardwire::jinja {

struct Token {
  // The symbols include the tags' delimiters: {{, }}, {% and %}.
  enum class Kind { kText, kName, kInteger, kString, kSymbol, kEnd };
  Kind kind;
  std::string text;
  int line;
};

// The last token is kEnd.
std::vector<Token> lex(std::string_view text);

// Python's white space: Unicode's, and the four ASCII separators.
bool is_python_space(std::string_view character);

}  // namespace hardwire::jinja
