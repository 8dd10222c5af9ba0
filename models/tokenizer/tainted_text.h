// Text that remembers which of its bytes a user wrote. The taint follows those bytes through a chat template and the
// normalizer, so that only the template's own bytes can spell a special token.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

namespace hardwire {

class TaintedText {
 public:
  TaintedText() = default;
  TaintedText(std::string bytes, bool tainted = false)
      : bytes_(std::move(bytes)), taint_(tainted ? bytes_.size() : 0, kTainted) {}
  TaintedText(const char* bytes) : bytes_(bytes) {}

  const std::string& bytes() const { return bytes_; }
  size_t size() const { return bytes_.size(); }

  // In the next three functions, `part` must be a view into bytes().
  TaintedText slice(std::string_view part) const;
  bool is_tainted(std::string_view part) const;               // Whether any byte is tainted.
  std::string_view opening_run(std::string_view part) const;  // The bytes up to the first change of taint.

  TaintedText& operator+=(const TaintedText& more);
  friend TaintedText operator+(TaintedText left, const TaintedText& right) { return std::move(left += right); }

  // Replaces each byte, in order, by what `change` gives for it.
  template <typename Change>
  void transform(const Change& change) {
    for (char& byte : bytes_) byte = change(byte);
  }

 private:
  static constexpr char kClean = 0, kTainted = 1;

  std::string_view taint_of(std::string_view part) const;

  std::string bytes_;
  std::string taint_;  // One mark for each byte, or empty if all are clean.
};

}  // namespace hardwire
