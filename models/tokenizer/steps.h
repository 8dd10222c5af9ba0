// The steps that tokenizer.json can put around BPE: normalizers, pre-tokenizers and decoders.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "models/support/regex.h"
#include "models/tokenizer/tainted_text.h"

namespace hardwire {

// Normalizes a text, or decodes one token. What a normalizer makes of tainted bytes is tainted.
using Rewriter = std::function<TaintedText(const TaintedText&)>;

// Puts `prefix` before a text, unless the text is empty.
Rewriter prepending_rewriter(const std::string& prefix);

// These two throw an InputError if the text grows too much (see check_growth). `from` must not be empty.
Rewriter replacing_rewriter(const std::string& from, const std::string& to);
TaintedText rewrite(const std::vector<Rewriter>& steps, TaintedText text);

TaintedText normalize_nfc(const TaintedText& text);

// Cuts a piece of text into words. `opens_text` says that nothing, not even an added token, comes before it.
// An empty word stands for text that was removed.
using TextSink = std::function<void(std::string_view)>;
using Splitter = std::function<void(std::string_view piece, bool opens_text, StepBudget& budget, const TextSink& take)>;

// Cuts at delimiters, which are the matches, or with `invert` the gaps between the matches.
enum class SplitBehavior { kRemoved, kIsolated, kMergedWithPrevious, kMergedWithNext, kContiguous };
Splitter regex_splitter(Regex regex, SplitBehavior behavior, bool invert = false);

// Spells each byte as a printable character. `use_regex` first cuts the piece as GPT-2 does.
Splitter byte_level_splitter(bool add_prefix_space, bool use_regex);

// Spells a space as `replacement`, which is one character. `split` starts a word at each.
enum class PrependScheme { kAlways, kFirst, kNever };
Splitter metaspace_splitter(const std::string& replacement, PrependScheme scheme, bool split);

// The bytes that a token spells. One that is not in the spelling stays as it is.
std::string decode_byte_level(const TaintedText& token);
std::string decode_byte_fallback(const TaintedText& token);

}  // namespace hardwire
