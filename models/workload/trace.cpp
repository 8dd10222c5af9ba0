#include "models/workload/trace.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "models/support/error.h"
#include "models/support/excerpt.h"
#include "models/support/json_rules.h"
#include "models/workload/row_stream.h"
#include "models/workload/trace_builder.h"

namespace hardwire {
namespace {

constexpr size_t kMaxBytes = 2000 * kMiB;  // So that an int counts the lines.
constexpr JsonRules kLineRules = {.max_values = 1'000'000, .unique_keys = true};
constexpr int kMaxTitleRows = 100;

// With a newline as the separator, each line is one cell.
Rows lines_of(std::string_view text, const std::string& source) { return {text, source, '\n'}; }

std::string cell_of(const Json& value) {
  if (value.is_structured()) return value.is_array() ? "[...]" : "{...}";
  return value.is_string() ? value.get<std::string>() : value.dump();
}

// Reads from the current line of `lines` to the end.
void read_json_lines(RowStream& file, Rows lines, TraceBuilder& builder) {
  std::vector<std::string> names, earlier_names, values;
  for (lines.repeat(); file.next(lines);) {
    const std::string where = lines.where();
    const Json record = parse_json(lines.cells().front(), where, kLineRules);
    if (!record.is_object()) throw InputError(where + " is not a JSON object", "one object on each line");
    names.clear();
    values.clear();
    for (const auto& [name, value] : record.items()) {
      names.push_back(name);
      values.push_back(value.is_array() && PromptOrigins::names_hashes(name) ? value.dump() : cell_of(value));
    }
    if (names.empty() || names != earlier_names) {
      builder.name_columns(std::vector<std::string_view>(names.begin(), names.end()), lines.line());
      earlier_names = names;
    }
    builder.add(std::vector<std::string_view>(values.begin(), values.end()), lines.line());
  }
}

// Finds the first line that opens a JSON object. Gives up at a line with a `}`, which is a damaged record, not a title.
std::optional<Rows> find_first_object(Rows lines, int max_titles) {
  for (int row = 0; row <= max_titles && lines.next(); ++row) {
    if (lines.cells().front().starts_with('{')) return lines;
    if (lines.cells().front().find('}') != std::string_view::npos) break;
  }
  return std::nullopt;
}

// Tries each separator, and returns the first row that has the most known column names.
std::optional<Rows> find_header(std::string_view text, const std::string& source) {
  std::optional<Rows> best;
  int64_t most = 0;
  const auto is_known = [](std::string_view name) { return TraceBuilder::field_named(name).has_value(); };
  for (const char separator : {',', ';', '\t'}) {
    Rows rows(text, source, separator);
    for (int row = 0; row <= kMaxTitleRows && most < TraceBuilder::kFieldCount && rows.next(); ++row) {
      const int64_t known = std::ranges::count_if(rows.cells(), is_known);
      if (known > most) best = rows;
      most = std::max(most, known);
    }
  }
  return best;
}

// `rows` is on the header, and `titles` at the start of the text.
void read_table(RowStream& file, Rows rows, Rows titles, TraceBuilder& builder) {
  const std::vector<std::string> header(rows.cells().begin(), rows.cells().end());
  if (rows.separator() == ';') builder.expect_decimal_commas();
  builder.name_columns(rows.cells(), rows.line());
  while (titles.next() && titles.line() < rows.line()) {
    if (!builder.has_token_counts(titles.cells())) continue;
    throw InputError(
        fmt::format("{} looks like a request, and is above the header, on line {}", titles.where(), rows.line()),
        "move the header to the top");
  }
  while (file.next(rows)) {
    if (rows.has_open_quote()) throw InputError(rows.where() + ": a quote is never closed");
    if (rows.cells().size() > header.size()) {
      throw InputError(
          fmt::format("{} has {} cells, and the header names {}", rows.where(), rows.cells().size(), header.size()),
          "quote any cell that holds the separator");
    }
    // Concatenated files repeat the header.
    if (!std::ranges::equal(rows.cells(), header)) builder.add(rows.cells(), rows.line());
  }
}

void refuse_other_formats(std::string_view text, const std::string& source) {
  if (text.starts_with("\x1f\x8b") || text.starts_with("PK\x03\x04")) {
    throw InputError(source + " is compressed, or is a workbook", "unpack it, or save it as CSV");
  }
  if (text = trimmed(text); text.starts_with('[') && trimmed(text.substr(1)).starts_with('{')) {
    throw InputError(source + " is one JSON array", "one object on each line, as `jq -c '.[]'` writes");
  }
}

Trace read(RowStream file, const std::string& source, const TraceOptions& options) {
  const std::string_view text = file.head();
  refuse_other_formats(text, source);
  TraceBuilder builder(source, options);
  if (const auto first_line = find_first_object(lines_of(text, source), 0)) {
    read_json_lines(file, *first_line, builder);
  } else if (const auto header = find_header(text, source)) {
    read_table(file, *header, Rows(text, source, header->separator()), builder);
  } else if (const auto later_line = find_first_object(lines_of(text, source), kMaxTitleRows)) {
    read_json_lines(file, *later_line, builder);
  } else if (!trimmed(text).empty()) {
    throw InputError(fmt::format("{}:1: no row near the top names the columns of a request trace", source),
                     fmt::format("a row such as arrival_s,input_tokens,output_tokens, or one JSON object on each line, "
                                 "below at most {} title rows",
                                 kMaxTitleRows));
  }
  return std::move(builder).finish();
}

}  // namespace

Trace parse_trace(std::string_view text, const std::string& source, const TraceOptions& options) {
  return read(RowStream(std::string(text)), source, options);
}

Trace read_trace(const std::filesystem::path& path, const TraceOptions& options) {
  return read(RowStream(TextReader(path, kMaxBytes)), path.string(), options);
}

}  // namespace hardwire
