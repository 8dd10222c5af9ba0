// The text of a reply as its tokens come: valid UTF-8, without the stop token, and cut before the first stop string.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "models/tokenizer/stop_strings.h"
#include "models/tokenizer/tokenizer.h"

namespace hardwire {

class ReplyText {
 public:
  // `prompt` is the text that the reply continues; it is empty for a chat. Stop strings are ignored within the reply's
  // first `min_tokens` tokens.
  ReplyText(const Tokenizer& tokenizer, std::span<const int32_t> prompt, std::vector<std::string> stop_strings,
            int min_tokens = 0)
      : stream_(tokenizer, prompt), stops_(std::move(stop_strings)), min_tokens_(min_tokens) {}

  // Returns the text that can be shown now. Do not call it after the last token, or after a stop string is found.
  std::string push(int32_t id, bool is_stop_id, bool is_last) {
    std::string text = is_stop_id ? "" : stream_.push(id);
    if (is_last) text += stream_.finish();
    text = stops_.push(text, ++tokens_ > min_tokens_);
    return is_last ? text + stops_.finish() : text;
  }

  bool found_stop_string() const { return stops_.found(); }

 private:
  TextStream stream_;
  StopStrings stops_;
  int min_tokens_, tokens_ = 0;
};

}  // namespace hardwire
