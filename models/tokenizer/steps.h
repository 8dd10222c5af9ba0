// The steps that tokenizer.json can put around BPE: normalizers, pre-tokenizers and decoders.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "models/tokenizer/regex.h"

namespace hardwire {

// Normalizes a text, or decodes one token.
using Rewriter = std::function<std::string(std::string_view)>;

// Both refuse to multiply a text. `from` is not empty.
Rewriter replacing_rewriter(const std::string& from, const std::string& to);
std::string rewrite(const std::vector<Rewriter>& steps, std::string_view text);

// Cuts a piece of text into words. `opens_text` says that nothing, not even an added token, comes before it.
using Splitter =
    std::function<void(std::string_view piece, bool opens_text, EncodingBudget& budget, const TextSink& take)>;

// Each match is a word, and so is each gap.
Splitter isolating_splitter(Regex regex);

// Spells each byte as a printable character. `use_regex` first cuts the piece as GPT-2 does.
Splitter byte_level_splitter(bool add_prefix_space, bool use_regex);

// Spells a space as `replacement`, which is one character. `split` starts a word at each.
enum class PrependScheme { kAlways, kFirst, kNever };
Splitter metaspace_splitter(const std::string& replacement, PrependScheme scheme, bool split);

// The bytes that a token spells. One that is not in the spelling stays as it is.
std::string decode_byte_level(std::string_view token);
std::string decode_byte_fallback(std::string_view token);

}  // namespace hardwire
