#include "models/support/unicode.h"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <vector>

#include "models/support/error.h"

namespace hardwire {
namespace {

bool is_continuation(char byte) { return (byte & 0xc0) == 0x80; }

const uint8_t* unsigned_bytes(std::string_view text) { return reinterpret_cast<const uint8_t*>(text.data()); }

// The first UTF-8 sequence of some bytes. If it is not whole, `size` covers its longest valid prefix, or one bad byte.
struct Opening {
  size_t size;
  enum { kWhole, kUnfinished, kInvalid } state;
};

Opening opening_of(std::string_view bytes) {
  const uint8_t* byte = unsigned_bytes(bytes);
  const uint8_t lead = byte[0];
  if (lead < 0x80) return {1, Opening::kWhole};
  if (lead < 0xc2 || lead > 0xf4) return {1, Opening::kInvalid};
  const size_t size = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  // The second byte's range rules out overlong forms, surrogates and codes beyond U+10FFFF.
  const int low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  const int high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  for (size_t i = 1; i < size; ++i) {
    if (i == bytes.size()) return {i, Opening::kUnfinished};
    if (i == 1 ? byte[i] < low || byte[i] > high : !is_continuation(bytes[i])) return {i, Opening::kInvalid};
  }
  return {size, Opening::kWhole};
}

}  // namespace

void require_utf8(std::string_view bytes, std::string_view source) {
  for (size_t at = 0; at < bytes.size();) {
    const Opening opening = opening_of(bytes.substr(at));
    if (opening.state != Opening::kWhole) {
      throw InputError(
          fmt::format("{} is not valid UTF-8: byte 0x{:02x} at offset {}", source, unsigned_bytes(bytes)[at], at),
          "convert it to UTF-8, for example with iconv");
    }
    at += opening.size;
  }
}

std::string take_characters(std::string& bytes) {
  std::string text;
  std::string_view rest = bytes;
  while (!rest.empty()) {
    const Opening opening = opening_of(rest);
    if (opening.state == Opening::kUnfinished) break;
    text += opening.state == Opening::kWhole ? rest.substr(0, opening.size) : "\ufffd";
    rest.remove_prefix(opening.size);
  }
  bytes.erase(0, bytes.size() - rest.size());
  return text;
}

std::string_view first_character(std::string_view text) {
  return text.empty() ? text : text.substr(0, opening_of(text).size);
}

std::string_view last_character(std::string_view text) {
  size_t start = text.empty() ? 0 : text.size() - 1;
  while (start > 0 && is_continuation(text[start])) --start;
  return text.substr(start);
}

char32_t code_point(std::string_view character) {
  utf8proc_int32_t code = 0;
  utf8proc_iterate(unsigned_bytes(character), std::ssize(character), &code);
  return code;
}

std::string to_utf8(char32_t code) {
  std::array<uint8_t, 4> bytes{};
  const auto size = utf8proc_encode_char(static_cast<utf8proc_int32_t>(code), bytes.data());
  return {bytes.begin(), bytes.begin() + size};
}

bool is_white_space(std::string_view character) {
  const auto code = static_cast<utf8proc_int32_t>(code_point(character));
  const utf8proc_category_t category = utf8proc_category(code);
  return (code >= '\t' && code <= '\r') || code == 0x85 || category == UTF8PROC_CATEGORY_ZS ||
         category == UTF8PROC_CATEGORY_ZL || category == UTF8PROC_CATEGORY_ZP;
}

bool is_combining(std::string_view character) {
  const utf8proc_property_t* property = utf8proc_get_property(static_cast<utf8proc_int32_t>(code_point(character)));
  return property->category == UTF8PROC_CATEGORY_MN || property->category == UTF8PROC_CATEGORY_MC ||
         property->boundclass == UTF8PROC_BOUNDCLASS_V || property->boundclass == UTF8PROC_BOUNDCLASS_T;
}

// utf8proc_map does the same, but takes quadratic time to order a long run of combining marks.
std::string to_nfc(std::string_view text) {
  constexpr auto kOptions = static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE);
  std::vector<utf8proc_int32_t> codes;
  codes.reserve(text.size() + 1);
  for_each_character(text, [&](std::string_view character) {
    std::array<utf8proc_int32_t, 4> parts{};  // Unicode's longest canonical decomposition.
    const auto count = utf8proc_decompose_char(static_cast<utf8proc_int32_t>(code_point(character)), parts.data(),
                                               parts.size(), kOptions, nullptr);
    codes.insert(codes.end(), parts.begin(), parts.begin() + std::clamp<ptrdiff_t>(count, 0, parts.size()));
  });
  const auto mark_class = [](utf8proc_int32_t code) { return utf8proc_get_property(code)->combining_class; };
  for (auto run = codes.begin(); run != codes.end();) {
    const auto end = std::ranges::find(run + 1, codes.end(), 0, mark_class);
    if (!std::ranges::is_sorted(run, end, {}, mark_class)) std::ranges::stable_sort(run, end, {}, mark_class);
    run = end;
  }
  codes.push_back(0);  // Room for the terminator: the codes become UTF-8 in place.
  const auto size = utf8proc_reencode(codes.data(), std::ssize(codes) - 1, kOptions);
  return {reinterpret_cast<const char*>(codes.data()), static_cast<size_t>(size)};
}

std::string shortened(std::string_view bytes) {
  constexpr size_t kMaxBytes = 300;
  std::string opening(bytes.substr(0, kMaxBytes)), shown;
  for_each_character(take_characters(opening), [&](std::string_view character) {
    const bool controls =
        utf8proc_category(static_cast<utf8proc_int32_t>(code_point(character))) == UTF8PROC_CATEGORY_CC;
    shown += controls ? "?" : character;
  });
  return shown + (bytes.size() > kMaxBytes ? "..." : "");
}

size_t find_text(std::string_view text, std::string_view part) {
  if (part.size() <= 1 || text.empty()) return text.find(part);
  const void* found = memmem(text.data(), text.size(), part.data(), part.size());
  return found ? static_cast<const char*>(found) - text.data() : std::string_view::npos;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

}  // namespace hardwire
