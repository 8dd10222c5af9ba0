#include "tests/support/tokenizer.h"

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <vector>

#include "models/support/file.h"
#include "models/support/text.h"

namespace hardwire::testing {
namespace {

constexpr int64_t kFirstMergeId = kTinyEndTurnId + 1;

constexpr std::string_view kTokenizer = R"({{
  "added_tokens": [{}],
  "pre_tokenizer": {{"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false, "use_regex": true}},
  "post_processor": {{
    "type": "TemplateProcessing",
    "single": [{{"SpecialToken": {{"id": "<|bos|>", "type_id": 0}}}}, {{"Sequence": {{"id": "A", "type_id": 0}}}}],
    "pair": [{{"Sequence": {{"id": "A", "type_id": 0}}}}, {{"Sequence": {{"id": "B", "type_id": 1}}}}],
    "special_tokens": {{"<|bos|>": {{"id": "<|bos|>", "ids": [256], "tokens": ["<|bos|>"]}}}}
  }},
  "decoder": {{"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false, "use_regex": true}},
  "model": {{"type": "BPE", "vocab": {{{}}}, "merges": [{}]}}
}})";

constexpr std::string_view kConfig =
    R"({"bos_token": "<|bos|>", "eos_token": "<|eos|>", "chat_template": "{{ bos_token }})"
    R"({% for message in messages %}<|turn|>{{ message.role }}\n{{ message.content }}<|end|>{% endfor %})"
    R"({% if add_generation_prompt %}<|turn|>assistant\n{% endif %}"})";

}  // namespace

void write_tiny_tokenizer(const std::filesystem::path& folder, int64_t vocab_size) {
  if (vocab_size < kFirstMergeId) throw std::invalid_argument("a tiny tokenizer has at least 260 ids");
  std::vector<std::string> vocabulary, added, merges;
  const auto add = [&](const std::string& token) {
    vocabulary.push_back(fmt::format(R"("{}": {})", token, vocabulary.size()));
  };
  for (int byte = 0, spare = 256; byte < 256; ++byte) {
    const bool is_hidden = byte <= ' ' || (byte >= 0x7f && byte <= 0xa0) || byte == 0xad;
    add(fmt::format("\\u{:04x}", is_hidden ? spare++ : byte));
  }
  for (const char* token : {"<|bos|>", "<|eos|>", "<|turn|>", "<|end|>"}) {
    added.push_back(fmt::format(R"({{"id": {}, "content": "{}", "special": true, "normalized": false, )"
                                R"("single_word": false, "lstrip": false, "rstrip": false}})",
                                vocabulary.size(), token));
    add(token);
  }
  // Every word of letters in turn, shortest first, is an earlier word and one more letter.
  std::vector<std::string> words;
  for (char letter = 'a'; letter <= 'z'; ++letter) words.emplace_back(1, letter);
  for (int64_t i = 0; i < vocab_size - kFirstMergeId; ++i) {
    const std::string left = words[i / 26], right = words[i % 26];
    merges.push_back(fmt::format(R"("{} {}")", left, right));
    add(words.emplace_back(left + right));
  }
  std::filesystem::create_directories(folder);
  write_file(folder / "tokenizer.json", fmt::format(kTokenizer, join(added), join(vocabulary), join(merges)));
  write_file(folder / "tokenizer_config.json", kConfig);
}

}  // namespace hardwire::testing
