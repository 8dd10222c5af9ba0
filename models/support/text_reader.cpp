#include "models/support/text_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <utility>

#include "models/support/error.h"
#include "models/support/file.h"

namespace hardwire {
namespace fs = std::filesystem;
namespace {

[[noreturn]] void fail(const fs::path& path, int cause) {
  throw InputError(fmt::format("cannot read {}: {}", path.string(), std::strerror(cause)));
}

}  // namespace

TextReader::TextReader(fs::path path, size_t max_bytes)
    : path_(std::move(path)), max_bytes_(max_bytes), in_(path_, std::ios::binary) {
  if (!in_) fail(path_, errno);
  std::error_code is_stream;
  if (fs::is_directory(path_, is_stream)) fail(path_, EISDIR);
  if (const size_t bytes = fs::file_size(path_, is_stream); !is_stream) check_size(bytes);
}

void TextReader::append_to(std::string& text, size_t bytes) {
  for (std::array<char, 1 << 16> buffer; bytes > 0 && !has_ended(); bytes -= in_.gcount()) {
    in_.read(buffer.data(), static_cast<std::streamsize>(std::min(bytes, buffer.size())));
    if (in_.bad()) fail(path_, errno);
    std::string_view piece(buffer.data(), in_.gcount());
    if (read_bytes_ == 0 && (piece.starts_with("\xff\xfe") || piece.starts_with("\xfe\xff"))) {
      throw InputError(path_.string() + " is UTF-16 text", "save it as UTF-8");
    }
    if (read_bytes_ == 0 && piece.starts_with("\xef\xbb\xbf")) piece.remove_prefix(3);
    check_size(read_bytes_ += in_.gcount());
    text += piece;
  }
}

void TextReader::check_size(size_t bytes) const {
  if (bytes <= max_bytes_) return;
  throw InputError(
      fmt::format("{} is larger than {} MiB, the limit for a file of its kind", path_.string(), max_bytes_ / kMiB),
      "check that it is the file you meant");
}

}  // namespace hardwire
