#include "models/tokenizer/steps.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <utility>

#include "models/tokenizer/unicode.h"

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

}  // namespace

Rewriter replacing_rewriter(const std::string& from, const std::string& to) {
  return [=](std::string_view text) {
    size_t bytes = text.size();
    for (size_t at = text.find(from); at != std::string_view::npos; at = text.find(from, at + from.size())) {
      bytes = bytes - from.size() + to.size();
    }
    check_growth(text.size(), bytes);
    return replace_all(text, from, to);
  };
}

std::string rewrite(const std::vector<Rewriter>& steps, std::string_view text) {
  std::string result(text);
  for (const Rewriter& step : steps) {
    result = step(result);
    check_growth(text.size(), result.size());
  }
  return result;
}

Splitter isolating_splitter(Regex regex) {
  return [regex = std::move(regex)](std::string_view piece, bool, EncodingBudget& budget, const TextSink& take) {
    regex.split(piece, budget, take);
  };
}

Splitter byte_level_splitter(bool add_prefix_space, bool use_regex) {
  static const Regex gpt2_words(kGpt2Words);
  return [=](std::string_view piece, bool, EncodingBudget& budget, const TextSink& take) {
    const std::string text = (add_prefix_space && !piece.starts_with(' ') ? " " : "") + std::string(piece);
    const auto spell = [&](std::string_view word) {
      const ByteSpelling& spelling = byte_spelling();
      std::string spelled;
      for (const char byte : word) spelled += spelling.character_of[static_cast<uint8_t>(byte)];
      take(spelled);
    };
    use_regex ? gpt2_words.split(text, budget, spell) : spell(text);
  };
}

Splitter metaspace_splitter(const std::string& replacement, PrependScheme scheme, bool split) {
  return [=, replace_spaces = replacing_rewriter(" ", replacement)](std::string_view piece, bool opens_text,
                                                                    EncodingBudget&, const TextSink& take) {
    std::string text = replace_spaces(piece);
    const bool prepends = scheme == PrependScheme::kAlways || (scheme == PrependScheme::kFirst && opens_text);
    if (prepends && !text.starts_with(replacement)) text.insert(0, replacement);
    for (std::string_view rest = text; !rest.empty();) {
      const std::string_view word = rest.substr(0, split ? rest.find(replacement, 1) : rest.size());
      take(word);
      rest.remove_prefix(word.size());
    }
  };
}

std::string decode_byte_level(std::string_view token) {
  const auto& byte_of = byte_spelling().byte_of;
  std::string bytes;
  bool is_spelled = true;
  for_each_character(token, [&](std::string_view character) {
    const char32_t code = code_point(character);
    is_spelled = is_spelled && code < byte_of.size() && byte_of[code] >= 0;
    if (is_spelled) bytes += static_cast<char>(byte_of[code]);
  });
  return is_spelled ? bytes : std::string(token);
}

std::string decode_byte_fallback(std::string_view token) {
  uint8_t byte = 0;
  const bool is_byte = token.size() == 6 && token.starts_with("<0x") && token.ends_with('>') &&
                       std::from_chars(&token[3], &token[5], byte, 16).ptr == &token[5];
  return is_byte ? std::string(1, static_cast<char>(byte)) : std::string(token);
}

}  // namespace hardwire
