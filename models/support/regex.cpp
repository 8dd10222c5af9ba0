#include "models/support/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/core.h>
#include <pcre2.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "models/support/error.h"
#include "models/support/unicode.h"

namespace hardwire {
namespace {

constexpr size_t kMaxPatternBytes = 8192;
constexpr size_t kMaxCountDigits = 3;  // The budget cannot see how far a{n} gets before it fails.

std::string error_text(int code) {
  std::array<PCRE2_UCHAR, 256> text{};
  pcre2_get_error_message(code, text.data(), text.size());
  return reinterpret_cast<const char*>(text.data());
}

std::string to_pcre2(std::string_view pattern) {
  std::string result;
  bool in_class = false;
  for (size_t at = 0; at < pattern.size();) {
    const std::string_view rest = pattern.substr(at);
    std::string_view item = rest.substr(0, 1);
    const auto refuse = [&](size_t size) {
      throw InputError(
          fmt::format("`{}` in the pattern `{}` is not supported", rest.substr(0, size), shortened(pattern)));
    };
    if (rest.starts_with("\\p{") || rest.starts_with("\\P{") || rest.starts_with("\\x{")) {
      item = rest.substr(0, std::min(rest.find('}'), rest.size()) + 1);
    } else if (item == "\\" && rest.size() > 1) {
      item = rest.substr(0, 2);
      const bool is_shared = std::string_view("sSdDfnrt").find(item[1]) != std::string_view::npos;
      if (std::isalnum(static_cast<unsigned char>(item[1])) && !is_shared) refuse(2);
    } else if (in_class) {
      if (item == "[" || rest.starts_with("&&")) refuse(2);
      in_class = item != "]";
    } else {
      if (rest.starts_with("}+") || rest.starts_with("(*")) refuse(2);
      if (rest.starts_with("(?P") || rest.starts_with("(?C")) refuse(3);
      if (item == "{" && std::min(rest.find_first_not_of("0123456789", 1), rest.size()) > kMaxCountDigits + 1) {
        throw InputError(
            fmt::format("a count in the pattern `{}` has more than {} digits", shortened(pattern), kMaxCountDigits));
      }
      if (rest.starts_with("(?m") || rest.starts_with("(?i)")) refuse(4);
      in_class = item == "[";
    }
    // PCRE2's own \s also takes U+180E, which is no longer white space.
    result += item == "\\s" ? "\\p{White_Space}" : item == "\\S" ? "\\P{White_Space}" : item;
    at += item.size();
  }
  return result;
}

// Finds matches in one text. PCRE2's own match limit restarts at each position, so it cannot bound the total work.
// Instead, a callout before each item of the pattern charges the budget for the item and for the bytes just scanned.
class Search {
 public:
  Search(const pcre2_code* code, std::string_view text, StepBudget& budget)
      : code_(code), text_(text), budget_(budget) {
    pcre2_set_callout(context_.get(), &charge, this);
    pcre2_set_match_limit(context_.get(), UINT32_MAX);
  }
  Search(const Search&) = delete;
  Search& operator=(const Search&) = delete;

  std::optional<std::string_view> from(size_t start) {
    const int status = pcre2_match(code_, reinterpret_cast<PCRE2_SPTR>(text_.data()), text_.size(), start,
                                   PCRE2_NO_UTF_CHECK, data_.get(), context_.get());
    budget_.spend(1);  // Throws if the callout has stopped the match.
    if (status == PCRE2_ERROR_NOMATCH) return std::nullopt;
    if (status < 0) throw InputError("a pattern fails: " + error_text(status));
    const PCRE2_SIZE* ends = pcre2_get_ovector_pointer(data_.get());
    return text_.substr(ends[0], ends[1] - ends[0]);
  }

 private:
  static int charge(pcre2_callout_block* callout, void* self) {
    Search& search = *static_cast<Search*>(self);
    const size_t now = callout->current_position, last = std::exchange(search.position_, now);
    return search.budget_.can_spend(1 + (now > last ? now - last : 0)) ? 0 : PCRE2_ERROR_CALLOUT;
  }

  const pcre2_code* code_;
  std::string_view text_;
  StepBudget& budget_;
  size_t position_ = 0;
  std::unique_ptr<pcre2_match_context, decltype(&pcre2_match_context_free)> context_{
      pcre2_match_context_create(nullptr), &pcre2_match_context_free};
  std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> data_{pcre2_match_data_create(1, nullptr),
                                                                            &pcre2_match_data_free};
};

}  // namespace

Regex::Regex(std::string_view pattern) {
  check_limit("a pattern", pattern.size(), "bytes", kMaxPatternBytes);
  const std::string translated = to_pcre2(pattern);
  int status = 0;
  PCRE2_SIZE offset = 0;
  code_.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(translated.data()), translated.size(),
                            PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE | PCRE2_AUTO_CALLOUT, &status, &offset, nullptr),
              pcre2_code_free);
  if (!code_) {
    throw InputError(fmt::format("the pattern `{}` is not valid: {}", shortened(pattern), error_text(status)));
  }
  pcre2_jit_compile(code_.get(), PCRE2_JIT_COMPLETE);  // Where this fails, PCRE2 interprets the pattern.
}

Regex Regex::literal(std::string_view text) {
  std::string pattern;
  for_each_character(text, [&](std::string_view character) {
    pattern += fmt::format("\\x{{{:x}}}", static_cast<uint32_t>(code_point(character)));
  });
  return Regex(pattern);
}

void Regex::split(std::string_view text, StepBudget& budget, const PartSink& take) const {
  size_t done = 0;
  Search search(code_.get(), text, budget);
  for (size_t start = 0; start < text.size();) {
    const auto match = search.from(start);
    if (!match) break;
    const size_t at = match->data() - text.data();
    if (at > done) take(text.substr(done, at - done), false);
    // Oniguruma skips an empty match that lies at the end of the previous match.
    if (!match->empty() || at > done || start == 0) take(*match, true);
    done = at + match->size();
    start = done + (match->empty() ? first_character(text.substr(done)).size() : 0);
  }
  if (done < text.size()) take(text.substr(done), false);
}

bool Regex::occurs_in(std::string_view text) const {
  StepBudget budget(text.size());
  return !text.empty() && Search(code_.get(), text, budget).from(0).has_value();
}

}  // namespace hardwire
