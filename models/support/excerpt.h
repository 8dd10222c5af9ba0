// Parts of a text that came from outside.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace hardwire {

inline std::string_view trimmed(std::string_view text, std::string_view letters = " \t\r\n") {
  const size_t first = text.find_first_not_of(letters);
  return first == std::string_view::npos ? "" : text.substr(first, text.find_last_not_of(letters) + 1 - first);
}

// For a message: short, and safe for a terminal.
inline std::string excerpt(std::string_view text, size_t most_bytes) {
  std::string shown(text.substr(0, most_bytes));
  for (char& letter : shown) {
    if (letter < ' ' || letter > '~') letter = '?';
  }
  return text.size() > most_bytes ? shown + "..." : shown;
}

}  // namespace hardwire
