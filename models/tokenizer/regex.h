// The regular expressions of tokenizer.json, which are written for Oniguruma, run on PCRE2.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct pcre2_real_code_8;

namespace hardwire {

class Regex {
 public:
  // A mistake, or syntax that the two engines read differently, is an InputError.
  explicit Regex(std::string_view pattern);
  static Regex literal(std::string_view text);

  // The matches in valid UTF-8 text and the gaps between them, in order. None is empty.
  std::vector<std::string_view> split(std::string_view text) const;

  bool occurs_in(std::string_view text) const;

 private:
  std::shared_ptr<pcre2_real_code_8> code_;
};

}  // namespace hardwire
