// Reads a text file or a pipe a piece at a time. A failure is an InputError that names the file and the cause.
#pragma once

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <string>

namespace hardwire {

// A UTF-8 byte order mark is left out. UTF-16 is refused by name, and so is a file or stream past `max_bytes`.
class TextReader {
 public:
  TextReader(std::filesystem::path path, size_t max_bytes);

  // Reads `bytes` more, or to the end. The first call must ask for at least three.
  void append_to(std::string& text, size_t bytes);
  bool has_ended() const { return in_.eof(); }

 private:
  void check_size(size_t bytes) const;

  std::filesystem::path path_;
  size_t max_bytes_, read_bytes_ = 0;
  std::ifstream in_;
};

}  // namespace hardwire
