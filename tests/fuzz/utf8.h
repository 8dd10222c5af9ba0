// The C library's verdict on UTF-8, which shares no code with the tokenizer's.
#pragma once

#include <iconv.h>

#include <string>
#include <string_view>

namespace hardwire::testing {

inline bool is_utf8(std::string_view bytes) {
  static iconv_t converter = iconv_open("UTF-16LE", "UTF-8");  // UTF-16 has no surrogates, nor codes past U+10FFFF.
  std::string from(bytes), to(2 * bytes.size(), '\0');
  char *in = from.data(), *out = to.data();
  size_t in_left = from.size(), out_left = to.size();
  return iconv(converter, &in, &in_left, &out, &out_left) == 0;
}

}  // namespace hardwire::testing
