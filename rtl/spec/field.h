// The types in which the generated registers.h describes registers and records.
#pragma once

#include <cstdint>
#include <span>

namespace hardwire::registers {

constexpr uint64_t low_bits(uint64_t value, int bits) { return bits == 64 ? value : value & ~(~uint64_t{0} << bits); }

struct Register {
  uint32_t offset, reset;
  uint32_t writable;
  uint32_t setup;  // The writable bits that are locked while the card is enabled.
};

struct Field {
  uint32_t offset;  // Of its register.
  int lsb, bits;
  uint32_t reset;

  constexpr uint32_t get(uint32_t word) const { return low_bits(word >> lsb, bits); }
  constexpr uint32_t put(uint32_t value) const { return low_bits(value, bits) << lsb; }
};

// A record's field lies within one word, or is two whole words.
constexpr void pack(std::span<uint32_t> words, int lsb, int bits, uint64_t value) {
  words[lsb / 32] |= low_bits(value, bits) << (lsb % 32);
  if (bits > 32) words[lsb / 32 + 1] |= value >> 32;
}

constexpr uint64_t unpack(std::span<const uint32_t> words, int lsb, int bits) {
  const uint64_t high = bits > 32 ? words[lsb / 32 + 1] : 0;
  return low_bits((high << 32 | words[lsb / 32]) >> (lsb % 32), bits);
}

}  // namespace hardwire::registers
