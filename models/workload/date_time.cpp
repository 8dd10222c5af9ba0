#include "models/workload/date_time.h"

#include <cstdint>

namespace hardwire {
namespace {

// Takes fields from the front of a text, and remembers whether any was wrong.
class Fields {
 public:
  explicit Fields(std::string_view text) : rest_(text) {}

  bool at_digit() const { return !rest_.empty() && rest_.front() >= '0' && rest_.front() <= '9'; }
  bool all_right() const { return right_ && rest_.empty(); }

  bool take(std::string_view any_of) {
    const bool found = !rest_.empty() && any_of.find(rest_.front()) != std::string_view::npos;
    if (found) rest_.remove_prefix(1);
    return found;
  }

  void expect(std::string_view any_of) { right_ = take(any_of) && right_; }

  int number(int most_digits, int min, int max) {
    right_ = right_ && at_digit();
    int value = 0;
    for (; most_digits > 0 && at_digit(); --most_digits, rest_.remove_prefix(1)) {
      value = 10 * value + rest_.front() - '0';
    }
    right_ = right_ && value >= min && value <= max;
    return right_ ? value : min;
  }

 private:
  std::string_view rest_;
  bool right_ = true;
};

}  // namespace

std::optional<std::chrono::nanoseconds> parse_date_time(std::string_view text) {
  using namespace std::chrono;
  Fields fields(text);
  const year in_year(fields.number(4, 1970, 2200));
  fields.expect("-/");
  const month in_month(fields.number(2, 1, 12));
  fields.expect("-/");
  const year_month_day date(in_year, in_month, day(fields.number(2, 1, 31)));
  fields.expect(" T");
  nanoseconds time = hours(fields.number(2, 0, 23));
  fields.expect(":");
  time += minutes(fields.number(2, 0, 59));
  fields.expect(":");
  time += seconds(fields.number(2, 0, 60));
  if (fields.take(".,")) {
    for (int64_t ns = 100'000'000; fields.at_digit(); ns /= 10) time += nanoseconds(ns * fields.number(1, 0, 9));
  }
  if (const bool ahead = fields.take("+"); ahead || fields.take("-")) {
    minutes offset = hours(fields.number(2, 0, 23));
    if (fields.take(":") || fields.at_digit()) offset += minutes(fields.number(2, 0, 59));
    time += ahead ? -offset : offset;
  } else {
    fields.take("Z");
  }
  if (!fields.all_right() || !date.ok()) return std::nullopt;
  return sys_days(date).time_since_epoch() + time;
}

}  // namespace hardwire
