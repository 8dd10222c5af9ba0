#include "models/workload/date_time.h"

#include <cstdint>

namespace hardwire {
namespace {

// Reads fields from the front of a text, and remembers whether any field was invalid.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  bool at_digit() const { return !rest_.empty() && rest_.front() >= '0' && rest_.front() <= '9'; }
  bool is_valid() const { return valid_ && rest_.empty(); }

  bool take(std::string_view any_of) {
    const bool found = !rest_.empty() && any_of.find(rest_.front()) != std::string_view::npos;
    if (found) rest_.remove_prefix(1);
    return found;
  }

  void expect(std::string_view any_of) { valid_ = take(any_of) && valid_; }

  int number(int most_digits, int min, int max) {
    valid_ = valid_ && at_digit();
    int value = 0;
    for (; most_digits > 0 && at_digit(); --most_digits, rest_.remove_prefix(1)) {
      value = 10 * value + rest_.front() - '0';
    }
    valid_ = valid_ && value >= min && value <= max;
    return valid_ ? value : min;
  }

 private:
  std::string_view rest_;
  bool valid_ = true;
};

}  // namespace

std::optional<std::chrono::nanoseconds> parse_date_time(std::string_view text) {
  using namespace std::chrono;
  Scanner scanner(text);
  const year in_year(scanner.number(4, 1970, 2200));
  scanner.expect("-/");
  const month in_month(scanner.number(2, 1, 12));
  scanner.expect("-/");
  const year_month_day date(in_year, in_month, day(scanner.number(2, 1, 31)));
  scanner.expect(" T");
  nanoseconds time = hours(scanner.number(2, 0, 23));
  scanner.expect(":");
  time += minutes(scanner.number(2, 0, 59));
  scanner.expect(":");
  time += seconds(scanner.number(2, 0, 60));
  if (scanner.take(".,")) {
    for (int64_t ns = 100'000'000; scanner.at_digit(); ns /= 10) time += nanoseconds(ns * scanner.number(1, 0, 9));
  }
  if (const bool ahead = scanner.take("+"); ahead || scanner.take("-")) {
    minutes offset = hours(scanner.number(2, 0, 23));
    if (scanner.take(":") || scanner.at_digit()) offset += minutes(scanner.number(2, 0, 59));
    time += ahead ? -offset : offset;
  } else {
    scanner.take("Z");
  }
  if (!scanner.is_valid() || !date.ok()) return std::nullopt;
  return sys_days(date).time_since_epoch() + time;
}

}  // namespace hardwire
