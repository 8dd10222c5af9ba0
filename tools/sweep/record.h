// The result of one task, and its encoding as a line of text for other processes and for the journal.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace hardwire::sweep {

// Values under their dotted names. Numbers stay as the text that the worker wrote, so no step rounds them.
using Cells = std::vector<std::pair<std::string, std::string>>;

const std::string* find_cell(const Cells& cells, std::string_view name);

// The value of a cell that is wholly a plain, finite number.
std::optional<double> cell_number(std::string_view text);

struct Record {
  enum class Status {
    kDone,
    kRefused,  // The design does not fit, or cannot take the workload. A retry would end the same way.
    kFailed,   // A crash, a hang or an internal error. A retry may succeed.
  };
  Status status = Status::kDone;
  std::string reason;
  Cells cells;

  bool done() const { return status == Status::kDone; }
};

// Fields between tabs: the status, the reason, then NAME=VALUE for each cell.
std::string encode(const Record& record);
Record decode(std::string_view line);

// Replaces control characters with spaces.
std::string one_line(std::string text);

}  // namespace hardwire::sweep
