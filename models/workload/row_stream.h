// The rows of a file of any length, of which only a piece is in memory.
#pragma once

#include <optional>
#include <string>

#include "models/support/file.h"
#include "models/support/text_reader.h"
#include "models/workload/rows.h"

namespace hardwire {

class RowStream {
 public:
  static constexpr size_t kMaxRowBytes = 16 * kMiB;

  explicit RowStream(std::string text) : text_(std::move(text)) {}
  explicit RowStream(TextReader file, size_t piece_bytes = kMaxRowBytes);

  // Until next() is called: the first piece, in which to find the format. Its last row may be cut short.
  std::string_view head() const { return text_; }

  // As Rows::next, for rows that began on head(). It reads on as needed, which ends the life of earlier cells.
  bool next(Rows& rows);

 private:
  std::string text_;
  std::optional<TextReader> file_;
  size_t piece_bytes_ = 0;
};

}  // namespace hardwire
