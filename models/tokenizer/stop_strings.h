// Cuts a streamed text before the first stop string, even if that string spans several chunks.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace hardwire {

// If the strings and the chunks are valid UTF-8, so is every result.
class StopStrings {
 public:
  // No stop string may be empty.
  explicit StopStrings(std::vector<std::string> stops) : stops_(std::move(stops)) {}

  // Returns the text that can no longer be part of a stop string. Do not call it once found() is true.
  // If `may_stop` is false, a stop string that ends in this chunk is treated as plain text.
  std::string push(std::string_view chunk, bool may_stop = true);
  bool found() const { return found_; }

  // At the end of the stream, returns the text that was held back.
  std::string finish() { return std::exchange(held_, {}); }

 private:
  std::vector<std::string> stops_;
  std::string held_;
  bool found_ = false;
};

}  // namespace hardwire
