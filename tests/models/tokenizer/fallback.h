// A small byte-fallback tokenizer for tests to vary.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "models/support/file.h"
#include "models/tokenizer/tokenizer.h"
#include "tests/support/files.h"

namespace hardwire::testing {

// In Llama 2's style. It can spell no bytes but those of é.
inline constexpr std::string_view kFallback = R"({
  "added_tokens": [{"id": 1, "content": "<s>", "special": true, "normalized": false}],
  "normalizer": {"type": "Sequence", "normalizers": [
    {"type": "Prepend", "prepend": "▁"}, {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}]},
  "post_processor": {"type": "TemplateProcessing", "single": [{"SpecialToken": {"id": "<s>"}}, {"Sequence": {"id": "A"}}],
                     "special_tokens": {"<s>": {"ids": [1]}}},
  "decoder": {"type": "Sequence", "decoders": [
    {"type": "Replace", "pattern": {"String": "▁"}, "content": " "}, {"type": "ByteFallback"}, {"type": "Fuse"},
    {"type": "Strip", "content": " ", "start": 1, "stop": 0}]},
  "model": {"type": "BPE", "unk_token": "<unk>", "fuse_unk": true, "byte_fallback": true,
    "vocab": {"<unk>": 0, "<s>": 1, "<0xC3>": 2, "<0xA9>": 3, "▁": 4, "a": 5, "b": 6, "ab": 7, "▁a": 8, "aa": 9, "▁b": 10},
    "merges": ["a b", "▁ a", "a a"]}})";

// kFallback, changed by a JSON merge patch.
inline std::string patched(std::string_view patch) {
  nlohmann::json json = nlohmann::json::parse(kFallback);
  json.merge_patch(nlohmann::json::parse(patch));
  return json.dump();
}

inline Tokenizer from_text(std::string_view text) {
  const TempFolder folder;
  write_file(folder / "tokenizer.json", text);
  return Tokenizer(folder.path());
}

inline Tokenizer fallback(std::string_view patch = "{}") { return from_text(patched(patch)); }

}  // namespace hardwire::testing
