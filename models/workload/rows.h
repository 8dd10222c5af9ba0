// Splits delimited text, as spreadsheets and scripts write it, into rows of cells.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace hardwire {

class Rows {
 public:
  static constexpr size_t kMaxCells = 65'536;

  // `source` names the text in an error.
  Rows(std::string_view text, std::string_view source, char separator)
      : text_(text), source_(source), separator_(separator) {}

  // Moves to the next row that is not blank. Returns false at the end of the text. Lines end in LF, CRLF or CR, and a
  // quoted cell may hold separators and line ends.
  bool next();

  // The row's cells, without surrounding spaces and quotes. Trailing empty cells are left out.
  const std::vector<std::string_view>& cells() const { return cells_; }
  int line() const { return line_; }  // Where the row starts, from 1.
  std::string where() const;          // The source and the line.
  bool has_open_quote() const { return open_quote_; }
  char separator() const { return separator_; }

  // For a text that comes in pieces: the row may be cut short if it ends the text.
  std::string_view row_text() const { return text_.substr(start_, at_ - start_); }
  bool ends_text() const { return at_ == text_.size(); }

  // The next row is this one again: here, or at the start of another text.
  void repeat() { at_ = start_, next_line_ = line_; }
  void repeat_in(std::string_view text) { text_ = text, start_ = 0, repeat(); }

 private:
  void take_cell();
  void skip_quoted();
  bool at_line_end() const { return at_ == text_.size() || text_[at_] == '\n' || text_[at_] == '\r'; }
  void take_line_end();

  std::string_view text_, source_;
  char separator_;
  size_t start_ = 0, at_ = 0;
  int line_ = 1, next_line_ = 1;
  bool open_quote_ = false;
  std::vector<std::string_view> cells_;
};

}  // namespace hardwire
