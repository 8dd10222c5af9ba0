// Turns a trace's cells into arrivals, whatever kind of file they came from.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "models/workload/prompt_origins.h"
#include "models/workload/trace.h"

namespace hardwire {

class TraceBuilder {
 public:
  using Cells = std::span<const std::string_view>;
  enum Field { kTime, kInput, kOutput, kFieldCount };

  // The field that a column of this name holds, in any known trace format.
  static std::optional<Field> field_named(std::string_view name);

  TraceBuilder(const std::string& source, const TraceOptions& options) : source_(source), options_(options) {}

  // For a semicolon-separated file. Both decimal marks are accepted in any file, but the unexpected mark is refused if
  // it could separate thousands.
  void expect_decimal_commas() { usual_mark_ = ',', other_mark_ = '.'; }

  void name_columns(Cells names, int line);
  bool has_token_counts(Cells cells) const;
  void add(Cells cells, int line);
  Trace finish() &&;

 private:
  // Tracks whether a point or a comma might separate thousands, as in 1,024, instead of marking decimals.
  struct Ambiguity {
    std::string first_cell;    // Describes the first cell that can be read both ways.
    bool is_resolved = false;  // Some cell, such as 1,5, can only be a decimal.

    void refuse_if_unresolved(char mark) const;
  };
  struct Column {
    size_t index = 0;
    std::string name;
    Ambiguity other_mark;

    std::string_view in(Cells cells) const { return index < cells.size() ? cells[index] : ""; }
  };

  std::string where(int line) const;
  std::string_view cell(Field field) const { return columns_[field].in(cells_); }
  std::string describe_cell(Field field) const;
  void note_mark(Field field, char mark, Ambiguity& ambiguity) const;
  std::optional<double> number(Field field);
  int tokens(Field field);
  void choose_unit(Cells names, int line);
  void check_unit(double ticks) const;
  LoadTime time();

  const std::string& source_;
  TraceOptions options_;
  Trace trace_;
  PromptOrigins origins_;
  std::array<Column, kFieldCount> columns_;
  char usual_mark_ = '.', other_mark_ = ',';
  Ambiguity usual_mark_ambiguity_;
  bool unit_is_stated_ = false;  // By the user or by the column's name, and not only by a format.
  bool has_dates_ = false;
  Cells cells_;
  int line_ = 0;
};

}  // namespace hardwire
