#include "models/workload/row_stream.h"

#include <gmock/gmock.h>

#include "models/support/random.h"
#include "models/support/temp_folder.h"

namespace hardwire {
namespace {

std::vector<std::vector<std::string>> rows_of(RowStream file) {
  std::vector<std::vector<std::string>> all;
  for (Rows rows(file.head(), "t", ','); file.next(rows);) {
    all.emplace_back(rows.cells().begin(), rows.cells().end());
    all.back().push_back(rows.where() + (rows.has_open_quote() ? " open" : ""));
  }
  return all;
}

TEST(RowStream, GivesTheSameRowsAndLinesWhereverThePiecesEnd) {
  constexpr std::string_view kLetters = "ab ,\"\r\n\n";
  const TempFolder folder;
  Random random(1);
  for (int trial = 0; trial < 300; ++trial) {
    std::string text(random.between(0, 40), ' ');
    for (char& letter : text) letter = kLetters[random.between(0, std::ssize(kLetters) - 1)];
    write_file(folder / "t", (trial % 2 == 0 ? "\xef\xbb\xbf" : "") + text);
    for (size_t piece_bytes = 3; piece_bytes < 12; ++piece_bytes) {
      ASSERT_EQ(rows_of(RowStream(TextReader(folder / "t", kMiB), piece_bytes)), rows_of(RowStream(text))) << text;
    }
  }
}

}  // namespace
}  // namespace hardwire
