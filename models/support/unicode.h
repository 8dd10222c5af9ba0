// UTF-8 text, a character at a time. Functions take valid UTF-8 unless they say otherwise.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace hardwire {

// An InputError names `source` and the first byte that is not valid UTF-8.
void require_utf8(std::string_view bytes, std::string_view source);

// Removes and returns the complete characters of `bytes`, with U+FFFD for each invalid sequence. An unfinished last
// character stays in `bytes`, so that a stream can complete it later.
std::string take_characters(std::string& bytes);

// Both return an empty view for an empty text.
std::string_view first_character(std::string_view text);
std::string_view last_character(std::string_view text);

char32_t code_point(std::string_view character);
std::string to_utf8(char32_t code);

// Unicode's White_Space property.
bool is_white_space(std::string_view character);

std::string to_nfc(std::string_view text);

// Whether NFC can join a character to the one before it, or move it there: a mark, or a later part of a Hangul
// syllable.
bool is_combining(std::string_view character);

// The first 300 of any bytes, made safe for a terminal. Unlike `excerpt`, this keeps a token such as `Ġa` legible.
std::string shortened(std::string_view bytes);

// As std::string_view::find, but in linear time.
size_t find_text(std::string_view text, std::string_view part);

// `from` must not be empty.
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

template <typename Predicate>
std::string_view strip_front(std::string_view text, const Predicate& unwanted) {
  while (!text.empty() && unwanted(first_character(text))) text.remove_prefix(first_character(text).size());
  return text;
}

template <typename Predicate>
std::string_view strip_back(std::string_view text, const Predicate& unwanted) {
  while (!text.empty() && unwanted(last_character(text))) text.remove_suffix(last_character(text).size());
  return text;
}

template <typename Visitor>
void for_each_character(std::string_view text, const Visitor& visit) {
  while (!text.empty()) {
    const std::string_view character = first_character(text);
    visit(character);
    text.remove_prefix(character.size());
  }
}

}  // namespace hardwire
