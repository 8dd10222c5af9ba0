#include "models/workload/trace_builder.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <utility>

#include "models/support/error.h"
#include "models/support/excerpt.h"
#include "models/support/separators.h"
#include "models/support/text.h"
#include "models/workload/date_time.h"

namespace hardwire {
namespace {

constexpr size_t kMaxNumberBytes = 1024;
constexpr double kMaxSeconds = 4e9;  // Keeps the difference of two times within 64 bits of nanoseconds.

// The column names of Azure, BurstGPT, Mooncake, Vidur and Hardwire's own CSV. A time's name may also end in its unit.
const std::array<std::vector<std::string>, TraceBuilder::kFieldCount> kNames = {{
    {"timestamp", "arrived_at", "arrival_s"},
    {"ContextTokens", "Request tokens", "input_length", "num_prefill_tokens", "input_tokens"},
    {"GeneratedTokens", "Response tokens", "output_length", "num_decode_tokens", "output_tokens"},
}};
constexpr std::array<const char*, TraceBuilder::kFieldCount> kMeanings = {"the arrival time", "input tokens",
                                                                          "output tokens"};

std::string shown(std::string_view cell) { return cell.empty() ? "empty" : '"' + excerpt(cell, 40) + '"'; }

// Whether `mark` could separate thousands, as in 1,024.
bool may_be_thousands(std::string_view cell, char mark) {
  const size_t at = cell.find(mark);
  return at != std::string_view::npos && may_group_thousands(cell.substr(0, at), cell.substr(at + 1));
}

}  // namespace

std::optional<TraceBuilder::Field> TraceBuilder::field_named(std::string_view name) {
  static const std::map<std::string, Field> kFields = [] {
    std::map<std::string, Field> fields;
    for (const Field field : {kTime, kInput, kOutput}) {
      for (const std::string& known : kNames[field]) {
        if (!unit_in_name(known)) fields[fold_name(known)] = field;
      }
    }
    return fields;
  }();
  if (unit_in_name(name)) return kTime;
  const auto found = kFields.find(fold_name(name));
  return found == kFields.end() ? std::nullopt : std::optional(found->second);
}

std::string TraceBuilder::where(int line) const { return fmt::format("{}:{}", source_, line); }

void TraceBuilder::name_columns(Cells names, int line) {
  origins_.name_columns(names);
  std::array<std::optional<size_t>, kFieldCount> found;
  for (size_t index = 0; index < names.size(); ++index) {
    const std::optional<Field> field = field_named(names[index]);
    if (!field) continue;
    if (found[*field]) {
      throw InputError(fmt::format("{}: {} and {} both give {}", where(line), shown(names[*found[*field]]),
                                   shown(names[index]), kMeanings[*field]),
                       "remove or rename one");
    }
    found[*field] = index;
  }
  if (options_.lengths_alone && found[kTime]) {
    throw InputError(
        fmt::format("{}: {} gives the arrival times, so --rate cannot", where(line), shown(names[*found[kTime]])),
        "--time-scale in place of --rate, or remove the column");
  }
  for (const Field field : {kTime, kInput, kOutput}) {
    if (field == kTime && options_.lengths_alone) continue;
    if (!found[field]) {
      throw InputError(fmt::format("{}: no column gives {}", where(line), kMeanings[field]),
                       fmt::format("name it one of {}{}", join(kNames[field]),
                                   field == kTime ? "; or --rate, to draw the times" : ""));
    }
    columns_[field].index = *found[field];
    columns_[field].name = shown(names[*found[field]]);
  }
  if (!options_.lengths_alone) choose_unit(names, line);
}

// The user's unit overrules a format's, since a published trace may have been rescaled.
void TraceBuilder::choose_unit(Cells names, int line) {
  const std::optional<TimeUnit> named = unit_in_name(names[columns_[kTime].index]), given = options_.time_unit;
  if (named && given && named != given) {
    throw InputError(fmt::format("{}: {} is in {}, and --time-unit is {}", where(line), columns_[kTime].name,
                                 name_of(*named), name_of(*given)),
                     "no --time-unit, or rename the column");
  }
  const std::optional<TimeUnit> unit = named ? named : given ? given : unit_of_format(names);
  if (unit && trace_.time_unit && unit != trace_.time_unit) {
    throw InputError(fmt::format("{}: these keys mean times in {}, and those of earlier lines mean {}", where(line),
                                 name_of(*unit), name_of(*trace_.time_unit)),
                     "one format in a file");
  }
  unit_is_stated_ = named || given;
  if (unit) trace_.time_unit = unit;
}

void TraceBuilder::check_unit(double ticks) const {
  // Mooncake counts whole milliseconds from the start. A fraction, or what may be a Unix time, suggests seconds.
  const bool is_doubtful = !unit_is_stated_ && trace_.time_unit == TimeUnit::kMilliseconds &&
                           (ticks != std::floor(ticks) || (ticks >= 1e9 && ticks <= kMaxSeconds));
  if (trace_.time_unit && !is_doubtful) return;
  throw InputError(
      fmt::format("{}, and {}", describe_cell(kTime),
                  is_doubtful ? "its unit is in doubt: the keys are Mooncake's, which counts whole ms from 0"
                              : "neither its name nor a known format gives its unit"),
      "--time-unit s, ms or us");
}

bool TraceBuilder::has_token_counts(Cells cells) const {
  return parse_number(columns_[kInput].in(cells)) && parse_number(columns_[kOutput].in(cells));
}

void TraceBuilder::add(Cells cells, int line) {
  // Without a time column, a spreadsheet's row of totals would parse as a request.
  constexpr std::string_view kSummaries[] = {"total", "grandtotal", "sum", "mean", "average"};
  if (options_.lengths_alone && std::ranges::count(kSummaries, fold_name(cells.front())) > 0) {
    throw InputError(
        fmt::format("{} starts with {}, and looks like a summary of the other rows", where(line), shown(cells.front())),
        "remove that row");
  }
  cells_ = cells;
  line_ = line;
  trace_.arrivals.push_back({options_.lengths_alone ? LoadTime() : time(), tokens(kInput), tokens(kOutput), line});
  origins_.add(cells, line);
}

void TraceBuilder::Ambiguity::refuse_if_unresolved(char mark) const {
  if (first_cell.empty() || is_resolved) return;
  throw InputError(fmt::format("{}, in which {:c} could mark decimals or thousands", first_cell, mark),
                   "write counts as plain digits, and times with decimal points in a comma-separated file");
}

Trace TraceBuilder::finish() && {
  for (const Column& column : columns_) column.other_mark.refuse_if_unresolved(other_mark_);
  usual_mark_ambiguity_.refuse_if_unresolved(usual_mark_);
  Arrivals& arrivals = trace_.arrivals;
  if (arrivals.empty()) throw InputError(source_ + " holds no requests");
  arrivals.sort(&Arrival::time);
  if (has_dates_) trace_.time_unit = TimeUnit::kSeconds;
  const LoadTime first = arrivals.front().time;
  arrivals.change_each([&](Arrival& arrival) { arrival.time -= first; });
  if (arrivals.back().time > kMaxLoadSpan) {
    throw InputError(fmt::format("{}: this request comes more than {} days after that of line {}",
                                 where(arrivals.back().line), with_commas(kMaxLoadSpan.count()), arrivals.front().line),
                     "check both times, and their unit");
  }
  std::move(origins_).attach(arrivals, source_);
  return std::move(trace_);
}

std::string TraceBuilder::describe_cell(Field field) const {
  return fmt::format("{}: {} is {}", where(line_), columns_[field].name, shown(cell(field)));
}

void TraceBuilder::note_mark(Field field, char mark, Ambiguity& ambiguity) const {
  if (cell(field).find(mark) == std::string_view::npos) return;
  // A time is expected to have decimals, and a count is not.
  const bool is_expected = field == kTime && mark == usual_mark_;
  if (!may_be_thousands(cell(field), mark)) {
    ambiguity.is_resolved = true;
  } else if (!is_expected && ambiguity.first_cell.empty()) {
    ambiguity.first_cell = describe_cell(field);
  }
}

std::optional<double> TraceBuilder::number(Field field) {
  if (cell(field).size() > kMaxNumberBytes) return std::nullopt;
  note_mark(field, usual_mark_, usual_mark_ambiguity_);
  note_mark(field, other_mark_, columns_[field].other_mark);
  std::string text(cell(field));
  std::ranges::replace(text, ',', '.');
  return parse_number(text);
}

int TraceBuilder::tokens(Field field) {
  constexpr int kMaxTokens = std::numeric_limits<int>::max();
  const std::optional<double> value = number(field);
  if (!value || *value != std::floor(*value) || *value < 0 || *value > kMaxTokens) {
    throw InputError(
        fmt::format("{}, and must be a whole number from 0 to {}", describe_cell(field), with_commas(kMaxTokens)),
        "plain digits, with no thousands separator; 0 skips the row");
  }
  return static_cast<int>(*value);
}

LoadTime TraceBuilder::time() {
  const std::optional<LoadTime> date = parse_date_time(cell(kTime));
  const std::optional<double> ticks = date ? std::nullopt : number(kTime);
  if (!date && !ticks) {
    throw InputError(describe_cell(kTime) + ", and must be a date and time, or a number",
                     "dates with the year first, as in 2023-11-16 18:15:46.68; numbers with no thousands separator");
  }
  if (trace_.arrivals.empty()) has_dates_ = date.has_value();
  if (has_dates_ != date.has_value()) {
    throw InputError(
        fmt::format("{}, and earlier rows have {}", describe_cell(kTime), has_dates_ ? "dates" : "numbers"));
  }
  if (date) {
    if (options_.time_unit.value_or(TimeUnit::kSeconds) == TimeUnit::kSeconds) return *date;
    throw InputError(
        fmt::format("{}, a date, and --time-unit is {}", describe_cell(kTime), name_of(*options_.time_unit)),
        "no --time-unit");
  }
  check_unit(*ticks);
  const double ticks_per_s = std::pow(1000, static_cast<int>(*trace_.time_unit));
  if (std::abs(*ticks) / ticks_per_s > kMaxSeconds) {
    throw InputError(fmt::format("{}, and a time in {} may be up to {:.0e}", describe_cell(kTime),
                                 name_of(*trace_.time_unit), kMaxSeconds * ticks_per_s),
                     "a smaller --time-unit");
  }
  return LoadTime(std::llround(*ticks * 1e9L / ticks_per_s));
}

}  // namespace hardwire
