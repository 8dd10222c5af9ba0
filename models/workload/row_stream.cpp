#include "models/workload/row_stream.h"

#include <fmt/core.h>

#include "models/support/error.h"

namespace hardwire {

RowStream::RowStream(TextReader file, size_t piece_bytes) : file_(std::move(file)), piece_bytes_(piece_bytes) {
  file_->append_to(text_, piece_bytes_);
}

bool RowStream::next(Rows& rows) {
  while (true) {
    const bool found = rows.next();
    if (rows.row_text().size() > kMaxRowBytes) {
      throw InputError(fmt::format("{} is longer than {} MiB{}", rows.where(), kMaxRowBytes / kMiB,
                                   rows.has_open_quote() ? ", in a quote that is not closed" : ""));
    }
    if (!rows.ends_text() || !file_ || file_->has_ended()) return found;
    text_.erase(0, text_.size() - rows.row_text().size());
    file_->append_to(text_, piece_bytes_);
    rows.repeat_in(text_);
  }
}

}  // namespace hardwire
