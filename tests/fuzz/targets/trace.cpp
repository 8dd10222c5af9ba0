// A request trace: whatever is accepted is in order and in range, and survives being written out and read again.
#include "models/workload/trace.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/support/error.h"
#include "tests/fuzz/fuzz.h"

namespace hardwire::testing {
namespace {

Arrivals arrivals_or_none(std::string_view text) try {
  return parse_trace(text, "trace").arrivals;
} catch (const InputError&) {
  return {};
}

void check(const std::string& text) {
  Arrivals arrivals = arrivals_or_none(text);
  if (arrivals.empty()) return;
  expect(arrivals.front().time == LoadTime(0) && arrivals.back().time <= kMaxLoadSpan, "times are in range");
  expect(std::ranges::is_sorted(arrivals, {}, [](const Arrival& one) { return std::pair(one.time, one.line); }),
         "requests are in order");
  expect(arrivals_or_none(text + "\r\n\n") == arrivals, "blank lines change nothing");

  // As dates, since a double does not hold every nanosecond of ten years.
  std::string table = "timestamp,input_tokens,output_tokens\n";
  arrivals.change_each([&, line = 2](Arrival& arrival) mutable {
    expect(arrival.input_tokens >= 0 && arrival.output_tokens >= 0, "no count is negative");
    const auto days = std::chrono::floor<std::chrono::days>(arrival.time);
    const std::chrono::year_month_day date{std::chrono::sys_days(days)};
    const std::chrono::hh_mm_ss time(arrival.time - days);
    table += fmt::format("{}-{}-{} {}:{}:{}.{:09},{},{}\n", int{date.year()}, unsigned{date.month()},
                         unsigned{date.day()}, time.hours().count(), time.minutes().count(), time.seconds().count(),
                         time.subseconds().count(), arrival.input_tokens, arrival.output_tokens);
    arrival.line = line++;
    arrival.origin = nullptr;
  });
  expect(arrivals_or_none(table) == arrivals, "the trace can be written and read again");
}

}  // namespace
}  // namespace hardwire::testing

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  hardwire::testing::check(std::string(data, data + size));
  return 0;
}
