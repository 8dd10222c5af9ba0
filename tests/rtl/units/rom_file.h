// Reads a ROM's $readmemh file, with no code of its writer's.
#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "models/isa/format.h"

namespace hardwire::testing {

// A word is a line, and its bit 0 is at the right.
class RomFile {
 public:
  explicit RomFile(const std::filesystem::path& path) {
    std::ifstream file(path);
    for (std::string line; file >> line;) lines_.push_back(line);
    read_.resize(lines_.size());
  }

  int64_t words() const { return std::ssize(lines_); }
  int64_t unread_words() const { return std::ranges::count(read_, false); }

  RomFile& seek(int64_t word, int bit = 0) {
    word_ = word;
    bit_ = bit;
    return *this;
  }

  // The next field of the word.
  int64_t take(int bits) {
    const std::string& line = lines_.at(word_);
    read_[word_] = true;
    int64_t value = 0;
    for (int i = 0; i < bits; ++i, ++bit_) {
      const char digit = line.at(line.size() - 1 - bit_ / 4);
      value |= int64_t{(digit <= '9' ? digit - '0' : digit - 'a' + 10) >> bit_ % 4 & 1} << i;
    }
    return value;
  }
  int64_t take_signed(int bits) { return take(bits) << (64 - bits) >> (64 - bits); }
  Factor take_factor() { return {static_cast<int16_t>(take_signed(16)), static_cast<int16_t>(take(6))}; }

  std::vector<int64_t> take_each(const std::vector<int>& widths) {
    std::vector<int64_t> values(widths.size());
    for (size_t i = 0; i < widths.size(); ++i) values[i] = take(widths[i]);
    return values;
  }

 private:
  std::vector<std::string> lines_;
  std::vector<bool> read_;
  int64_t word_ = 0, bit_ = 0;
};

}  // namespace hardwire::testing
