#include "models/tokenizer/tainted_text.h"

namespace hardwire {

std::string_view TaintedText::taint_of(std::string_view part) const {
  if (taint_.empty() || part.empty()) return {};
  return std::string_view(taint_).substr(part.data() - bytes_.data(), part.size());
}

TaintedText TaintedText::slice(std::string_view part) const {
  TaintedText result{std::string(part)};
  result.taint_ = taint_of(part);
  return result;
}

bool TaintedText::is_tainted(std::string_view part) const {
  return taint_of(part).find(kTainted) != std::string_view::npos;
}

std::string_view TaintedText::opening_run(std::string_view part) const {
  const std::string_view taint = taint_of(part);
  return taint.empty() ? part : part.substr(0, taint.find(taint[0] == kClean ? kTainted : kClean));
}

TaintedText& TaintedText::operator+=(const TaintedText& more) {
  if (!more.taint_.empty()) {
    taint_.resize(bytes_.size(), kClean);
    taint_ += more.taint_;
  }
  bytes_ += more.bytes_;
  if (!taint_.empty()) taint_.resize(bytes_.size(), kClean);
  return *this;
}

}  // namespace hardwire
