// The steps that tokenizer.json can put around BPE: normalizers, pre-tokenizers and decoders.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "models/support/regex.h"
#include "models/tokenizer/tainted_text.h"

namespace hardwire {

// Normalizes a text, or decodes one token. Bytes that are derived from tainted bytes are tainted too.
using Rewriter = std::function<TaintedText(const TaintedText&)>;

// Puts `prefix` before a text, unless the text is empty.
Rewriter prepending_rewriter(const std::string& prefix);

// These two throw an InputError if the text grows too much (see check_growth). `from` must not be empty.
Rewriter replacing_rewriter(const std::string& from, const std::string& to);
TaintedText rewrite(const std::vector<Rewriter>& steps, TaintedText text);

TaintedText normalize_nfc(const TaintedText& text);

// A pre-tokenizer: cuts a piece of text into words. `opens_text` is true if not even an added token precedes the piece.
// An empty word stands for text that was removed.
using TextSink = std::function<void(std::string_view)>;
using Splitter = std::function<void(std::string_view piece, bool opens_text, StepBudget& budget, const TextSink& take)>;

// Cuts at delimiters, which are the matches, or with `invert` the gaps between the matches.
enum class SplitBehavior { kRemoved, kIsolated, kMergedWithPrevious, kMergedWithNext, kContiguous };
Splitter regex_splitter(Regex regex, SplitBehavior behavior, bool invert = false);

// Spells each byte as a printable character. `use_regex` first cuts the piece as GPT-2 does.
Splitter byte_level_splitter(bool add_prefix_space, bool use_regex);

// Spells a space as `replacement`, which is one character. With `split`, each replacement starts a new word.
enum class PrependScheme { kAlways, kFirst, kNever };
Splitter metaspace_splitter(const std::string& replacement, PrependScheme scheme, bool split);

// Decoders: the bytes that a token stands for. A token that is not in the decoder's notation is returned unchanged.
std::string decode_byte_level(const TaintedText& token);
std::string decode_byte_fallback(const TaintedText& token);

}  // namespace hardwire
