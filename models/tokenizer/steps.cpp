#include "models/tokenizer/steps.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <utility>

#include "models/support/unicode.h"
#include "models/tokenizer/limits.h"

namespace hardwire {
namespace {

constexpr std::string_view kGpt2Words = R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

// A byte that is visible in Latin-1 spells itself. The others take the codes from 256 on, in order.
struct ByteSpelling {
  std::array<std::string, 256> character_of;
  std::array<int, 512> byte_of{};  // Or -1.

  ByteSpelling() {
    std::ranges::fill(byte_of, -1);
    int spare = 256;
    for (int byte = 0; byte < 256; ++byte) {
      const bool visible = (byte > 0x20 && byte < 0x7f) || (byte > 0xa0 && byte != 0xad);
      const int code = visible ? byte : spare++;
      character_of[byte] = to_utf8(code);
      byte_of[code] = byte;
    }
  }
};

const ByteSpelling& byte_spelling() {
  static const ByteSpelling spelling;
  return spelling;
}

// Whether two neighbouring parts of a split stay in one word.
bool joins(SplitBehavior behavior, bool left_delimits, bool right_delimits) {
  switch (behavior) {
    case SplitBehavior::kMergedWithPrevious: return !left_delimits && right_delimits;
    case SplitBehavior::kMergedWithNext: return left_delimits && !right_delimits;
    case SplitBehavior::kContiguous: return left_delimits == right_delimits;
    default: return false;
  }
}

}  // namespace

Rewriter prepending_rewriter(const std::string& prefix) {
  return [=](const TaintedText& text) { return text.size() == 0 ? text : prefix + text; };
}

Rewriter replacing_rewriter(const std::string& from, const std::string& to) {
  return [=](const TaintedText& text) {
    std::string_view rest = text.bytes();
    size_t bytes = rest.size();
    for (size_t at = rest.find(from); at != std::string_view::npos; at = rest.find(from, at + from.size())) {
      bytes = bytes - from.size() + to.size();
    }
    check_growth(text.size(), bytes);
    TaintedText result;
    for (size_t at = rest.find(from); at != std::string_view::npos; at = rest.find(from)) {
      result += text.slice(rest.substr(0, at));
      result += {to, text.is_tainted(rest.substr(at, from.size()))};
      rest.remove_prefix(at + from.size());
    }
    return std::move(result) + text.slice(rest);
  };
}

TaintedText rewrite(const std::vector<Rewriter>& steps, TaintedText text) {
  const size_t bytes_before = text.size();
  for (const Rewriter& step : steps) {
    text = step(text);
    check_growth(bytes_before, text.size());
  }
  return text;
}

// Normalizes each run of equally tainted bytes together with the combining marks that follow it. No character composes
// across such a cut, so the bytes are those of normalizing the whole text.
TaintedText normalize_nfc(const TaintedText& text) {
  TaintedText result;
  for (std::string_view rest = text.bytes(); !rest.empty();) {
    const std::string_view run = text.opening_run(rest), after = strip_front(rest.substr(run.size()), is_combining);
    const std::string_view with_marks = rest.substr(0, rest.size() - after.size());
    const std::string alone = to_nfc(run), joined = with_marks.size() == run.size() ? alone : to_nfc(with_marks);
    // A character that the marks changed or added is tainted if either the run or the marks are.
    size_t same = std::ranges::mismatch(alone, joined).in1 - alone.begin();
    if (same < alone.size()) same -= last_character(std::string_view(alone).substr(0, same + 1)).size() - 1;
    result += {joined.substr(0, same), text.is_tainted(run)};
    result += {joined.substr(same), text.is_tainted(with_marks)};
    rest = after;
  }
  return result;
}

Splitter regex_splitter(Regex regex, SplitBehavior behavior, bool invert) {
  return [=, regex = std::move(regex)](std::string_view piece, bool, StepBudget& budget, const TextSink& take) {
    std::string_view word = piece.substr(0, 0);
    bool word_delimits = false;  // Whether the word's last part is a delimiter.
    const auto finish_word = [&] {
      if (!word.empty()) take(word_delimits && behavior == SplitBehavior::kRemoved ? "" : word);
    };
    regex.split(piece, budget, [&](std::string_view part, bool is_match) {
      if (joins(behavior, word_delimits, is_match != invert)) {
        word = {word.data(), word.size() + part.size()};
      } else {
        finish_word();
        word = part;
      }
      word_delimits = is_match != invert;
    });
    finish_word();
  };
}

Splitter byte_level_splitter(bool add_prefix_space, bool use_regex) {
  static const Regex gpt2_words(kGpt2Words);
  return [=](std::string_view piece, bool, StepBudget& budget, const TextSink& take) {
    const std::string text = (add_prefix_space && !piece.starts_with(' ') ? " " : "") + std::string(piece);
    const auto spell = [&](std::string_view word, bool /*is_match*/) {
      const ByteSpelling& spelling = byte_spelling();
      std::string spelled;
      for (const char byte : word) spelled += spelling.character_of[static_cast<uint8_t>(byte)];
      take(spelled);
    };
    use_regex ? gpt2_words.split(text, budget, spell) : spell(text, true);
  };
}

Splitter metaspace_splitter(const std::string& replacement, PrependScheme scheme, bool split) {
  return [=, replace_spaces = replacing_rewriter(" ", replacement)](std::string_view piece, bool opens_text,
                                                                    StepBudget&, const TextSink& take) {
    std::string text = replace_spaces(std::string(piece)).bytes();
    const bool prepends = scheme == PrependScheme::kAlways || (scheme == PrependScheme::kFirst && opens_text);
    if (prepends && !text.starts_with(replacement)) text.insert(0, replacement);
    for (std::string_view rest = text; !rest.empty();) {
      const std::string_view word = rest.substr(0, split ? rest.find(replacement, 1) : rest.size());
      take(word);
      rest.remove_prefix(word.size());
    }
  };
}

std::string decode_byte_level(const TaintedText& token) {
  const auto& byte_of = byte_spelling().byte_of;
  std::string bytes;
  bool is_spelled = true;
  for_each_character(token.bytes(), [&](std::string_view character) {
    const char32_t code = code_point(character);
    is_spelled = is_spelled && code < byte_of.size() && byte_of[code] >= 0;
    if (is_spelled) bytes += static_cast<char>(byte_of[code]);
  });
  return is_spelled ? bytes : token.bytes();
}

std::string decode_byte_fallback(const TaintedText& text) {
  const std::string_view token = text.bytes();
  uint8_t byte = 0;
  const bool is_byte = token.size() == 6 && token.starts_with("<0x") && token.ends_with('>') &&
                       std::from_chars(&token[3], &token[5], byte, 16).ptr == &token[5];
  return is_byte ? std::string(1, static_cast<char>(byte)) : std::string(token);
}

}  // namespace hardwire
