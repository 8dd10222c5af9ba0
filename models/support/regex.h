// The regular expressions of tokenizer.json, which are written for Oniguruma, run on PCRE2.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "models/support/step_budget.h"

struct pcre2_real_code_8;

namespace hardwire {

class Regex {
 public:
  // A mistake, or syntax that the two engines read differently, is an InputError.
  explicit Regex(std::string_view pattern);
  static Regex literal(std::string_view text);

  // The matches in valid UTF-8 text and the gaps between them, in order. Only a match can be empty.
  using PartSink = std::function<void(std::string_view part, bool is_match)>;
  void split(std::string_view text, StepBudget& budget, const PartSink& take) const;

  bool occurs_in(std::string_view text) const;

 private:
  std::shared_ptr<pcre2_real_code_8> code_;
};

}  // namespace hardwire
