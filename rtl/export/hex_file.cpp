#include "rtl/export/hex_file.h"

#include <cerrno>
#include <cstring>

#include "models/support/error.h"
#include "models/support/integers.h"

namespace hardwire {

HexFile::HexFile(const RomSink& sink, const std::string& name) : path_(sink.folder / (sink.prefix + name + ".hex")) {
  if (sink.signatures != nullptr) {
    signature_ = &sink.signatures->of(name);
  } else {
    stream_.open(path_);
  }
}

HexFile& HexFile::add(uint64_t value, int bits) {
  word_.add(value, bits);
  return *this;
}

HexFile& HexFile::add(const Bits& bits) {
  word_.add(bits);
  return *this;
}

void HexFile::end_word() {
  if (signature_ != nullptr) {
    for (const uint32_t slice : word_.words()) signature_->add(slice);
    word_ = {};
    return;
  }
  const int64_t digits = ceil_div(word_.size(), 4);
  std::string line(digits + 1, '\n');
  for (int64_t digit = 0; digit < digits; ++digit) {
    line[digits - 1 - digit] = "0123456789abcdef"[word_.words()[digit / 8] >> (digit % 8 * 4) & 15];
  }
  stream_ << line;
  word_ = {};
}

void HexFile::finish() {
  if (signature_ != nullptr) return;
  stream_.close();
  if (!stream_) throw InputError("cannot write " + path_.string() + ": " + std::strerror(errno));
}

}  // namespace hardwire
