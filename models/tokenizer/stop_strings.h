// Cuts a streamed text before the first of some strings, wherever the stream's chunks divide that string.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace hardwire {

// If the strings and the chunks are valid UTF-8, so is every result.
class StopStrings {
 public:
  // None may be empty.
  explicit StopStrings(std::vector<std::string> stops) : stops_(std::move(stops)) {}

  // The text that can no longer be part of a stop string. Call it only until one is found.
  // Unless `may_stop`, a string that ends in this chunk is plain text.
  std::string push(std::string_view chunk, bool may_stop = true);
  bool found() const { return found_; }

  // What was held back, for a stream that ends.
  std::string finish() { return std::exchange(held_, {}); }

 private:
  std::vector<std::string> stops_;
  std::string held_;
  bool found_ = false;
};

}  // namespace hardwire
