#include "tools/sweep/table.h"

namespace hardwire::sweep {
namespace {

// Where the list separator is a semicolon, a spreadsheet starts a new cell at each one, whatever the quotes say.
std::string csv_text(const std::string& text) {
  std::string safe;
  bool at_start = true;
  for (const char letter : one_line(text)) {
    if (at_start && std::string_view("=+-@").find(letter) != std::string_view::npos) safe += '\'';
    at_start = letter == ';' || (at_start && (letter == ' ' || letter == '"'));
    safe.append(letter == '"' ? 2 : 1, letter);
  }
  return safe.find_first_of(",;\"") == std::string::npos ? safe : '"' + safe + '"';
}

}  // namespace

void Columns::add(const Cells& row) {
  size_t next = 0;
  for (const auto& [name, value] : row) {
    if (!worker_ids_.contains(name)) {
      names_.insert(names_.begin() + static_cast<std::ptrdiff_t>(next), name);
      for (size_t place = next; place < names_.size(); ++place) worker_ids_[names_[place]] = place;
    }
    next = worker_ids_[name] + 1;
  }
}

std::vector<std::string> Columns::arrange(Cells row) const {
  std::vector<std::string> values(names_.size());
  for (auto& [name, value] : row) values[worker_ids_.at(name)] = std::move(value);
  return values;
}

std::string csv_line(const std::vector<std::string>& values) {
  std::string line;
  for (const std::string& value : values) line.append(cell_number(value) ? value : csv_text(value)).append(",");
  line.back() = '\n';
  return line;
}

}  // namespace hardwire::sweep
