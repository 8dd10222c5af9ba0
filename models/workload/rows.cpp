#include "models/workload/rows.h"

#include <fmt/core.h>

#include "models/support/error.h"
#include "models/support/excerpt.h"
#include "models/support/text.h"

namespace hardwire {

bool Rows::next() {
  cells_.clear();
  while (cells_.empty() && at_ < text_.size()) {
    line_ = next_line_;
    start_ = at_;
    open_quote_ = false;
    for (take_cell(); !at_line_end(); take_cell()) ++at_;
    take_line_end();
    while (!cells_.empty() && cells_.back().empty()) cells_.pop_back();
  }
  return !cells_.empty();
}

std::string Rows::where() const { return fmt::format("{}:{}", source_, line_); }

void Rows::take_cell() {
  if (cells_.size() == kMaxCells) {
    throw InputError(fmt::format("{} has more than {} cells", where(), with_commas(kMaxCells)));
  }
  while (at_ < text_.size() && text_[at_] == ' ') ++at_;
  const size_t start = at_;
  // A doubled quote closes one quoted run and opens the next.
  while (at_ < text_.size() && text_[at_] == '"') skip_quoted();
  while (!at_line_end() && text_[at_] != separator_) ++at_;
  const std::string_view cell = trimmed(text_.substr(start, at_ - start));
  const bool is_quoted = cell.size() > 1 && cell.front() == '"' && cell.back() == '"';
  cells_.push_back(is_quoted ? trimmed(cell.substr(1, cell.size() - 2)) : cell);
}

void Rows::skip_quoted() {
  ++at_;
  while (at_ < text_.size() && text_[at_] != '"') {
    if (at_line_end()) {
      take_line_end();
    } else {
      ++at_;
    }
  }
  open_quote_ = at_ == text_.size();
  if (!open_quote_) ++at_;
}

void Rows::take_line_end() {
  if (at_ == text_.size()) return;
  at_ += text_.substr(at_).starts_with("\r\n") ? 2 : 1;
  ++next_line_;
}

}  // namespace hardwire
