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

std::string rewrite(const std::vector<Rewriter>& steps, std::string_view text) {
  std::string result(text);
  for (const Rewriter& step : steps) result = step(result);
  return result;
}

Splitter isolating_splitter(Regex regex) {
  return [regex = std::move(regex)](std::string_view piece, bool) {
    const std::vector<std::string_view> words = regex.split(piece);
    return std::vector<std::string>(words.begin(), words.end());
  };
}

Splitter byte_level_splitter(bool add_prefix_space, bool use_regex) {
  return [=, regex = Regex(kGpt2Words)](std::string_view piece, bool) {
    const std::string text = (add_prefix_space && !piece.starts_with(' ') ? " " : "") + std::string(piece);
    const ByteSpelling& spelling = byte_spelling();
    std::vector<std::string> words;
    for (const std::string_view word : use_regex ? regex.split(text) : std::vector<std::string_view>{text}) {
      std::string& spelled = words.emplace_back();
      for (const char byte : word) spelled += spelling.character_of[static_cast<uint8_t>(byte)];
    }
    return words;
  };
}

Splitter metaspace_splitter(const std::string& replacement, PrependScheme scheme, bool split) {
  return [=](std::string_view piece, bool opens_text) {
    std::string text = replace_all(piece, " ", replacement);
    const bool prepends = scheme == PrependScheme::kAlways || (scheme == PrependScheme::kFirst && opens_text);
    if (prepends && !text.starts_with(replacement)) text.insert(0, replacement);
    std::vector<std::string> words;
    for (size_t start = 0; start < text.size(); start += words.back().size()) {
      const size_t end = split ? text.find(replacement, start + 1) : std::string::npos;
      words.push_back(text.substr(start, end - start));
    }
    return words;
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
