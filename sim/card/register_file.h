// The values of one address space of the registers that rtl/spec describes.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "rtl/spec/field.h"

namespace hardwire {

class RegisterFile {
 public:
  explicit RegisterFile(std::span<const registers::Register> described) : described_(described) {
    values_.resize(described.back().offset / 4 + 1);
    for (const registers::Register& each : described) (*this)[each.offset] = each.reset;
  }

  // Null if no register is there.
  const registers::Register* find(uint64_t offset) const {
    const auto found = std::ranges::find(described_, offset, &registers::Register::offset);
    return found == described_.end() ? nullptr : &*found;
  }

  // The host's write, which reaches only the writable bits.
  void write(const registers::Register& target, uint32_t value) {
    uint32_t& held = (*this)[target.offset];
    held = (held & ~target.writable) | (value & target.writable);
  }

  // The card's own accesses, which ignore the writable mask.
  uint32_t& operator[](uint32_t offset) { return values_[offset / 4]; }
  uint64_t pair(uint32_t offset) const { return uint64_t{values_[offset / 4 + 1]} << 32 | values_[offset / 4]; }
  uint32_t get(const registers::Field& field) const { return field.get(values_[field.offset / 4]); }
  void set(const registers::Field& field, uint32_t value) {
    uint32_t& held = (*this)[field.offset];
    held = (held & ~field.put(~0U)) | field.put(value);
  }

 private:
  std::span<const registers::Register> described_;  // In order of offset.
  std::vector<uint32_t> values_;
};

}  // namespace hardwire
