// Where a ROM's words go: to a file in a folder, or into the signature that the ROM's self-test should give.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <mutex>
#include <string>
#include <utility>

namespace hardwire {

// The MISR of rtl/common/tested_rom.sv.
struct RomSignature {
  static constexpr int kBits = 32;
  static constexpr uint32_t kPolynomial = 0x04c11db7;

  void add(uint32_t slice) {
    value = value << 1 ^ (value >> (kBits - 1)) * kPolynomial ^ slice;
    ++slices;
  }

  uint32_t value = 0;
  int64_t slices = 0;
};

// By the ROMs' names. Each thread may sign ROMs of its own.
class RomSignatures {
 public:
  RomSignature& of(const std::string& name) {
    const std::scoped_lock lock(mutex_);
    return signatures_[name];
  }

 private:
  std::mutex mutex_;
  std::map<std::string, RomSignature> signatures_;
};

struct RomSink {
  RomSink(std::filesystem::path files) : folder(std::move(files)) {}  // NOLINT(google-explicit-constructor)
  explicit RomSink(RomSignatures& signed_roms) : signatures(&signed_roms) {}

  std::filesystem::path folder;
  std::string prefix;  // Of each file's name.
  RomSignatures* signatures = nullptr;
};

}  // namespace hardwire
