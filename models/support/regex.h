// Regular expressions in Oniguruma's syntax, which tokenizer.json uses, run on PCRE2 with a bound on their work.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "models/support/step_budget.h"

struct pcre2_real_code_8;

namespace hardwire {

class Regex {
 public:
  // Throws an InputError for an invalid pattern, and for syntax that the two engines read differently, such as \w.
  explicit Regex(std::string_view pattern);
  static Regex literal(std::string_view text);

  // Passes the matches in valid UTF-8 text, and the gaps between them, to `take` in order. Only a match can be empty.
  using PartSink = std::function<void(std::string_view part, bool is_match)>;
  void split(std::string_view text, StepBudget& budget, const PartSink& take) const;

  bool occurs_in(std::string_view text) const;

 private:
  std::shared_ptr<pcre2_real_code_8> code_;
};

}  // namespace hardwire
