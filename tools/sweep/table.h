// Rows of named cells, as columns and as CSV.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "tools/sweep/record.h"

namespace hardwire::sweep {

// All the names that any row has.
class Columns {
 public:
  // A new name is inserted after the name that precedes it in the row.
  void add(const Cells& row);

  const std::vector<std::string>& names() const { return names_; }

  // A value for each column, empty where the row has none.
  std::vector<std::string> arrange(Cells row) const;

 private:
  std::vector<std::string> names_;
  std::unordered_map<std::string, size_t> worker_ids_;
};

// Ends with a newline. Text that a spreadsheet could take for a formula gets an apostrophe in front.
std::string csv_line(const std::vector<std::string>& values);

}  // namespace hardwire::sweep
