// Faults in the ROM's vias, and what ECC and repair leave of them. docs/defects.md gives the model.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

#include "models/numerics/rom.h"
#include "models/support/random.h"

namespace hardwire {

// A Hamming code with a parity bit, which corrects one wrong bit in a word.
inline constexpr int kEccDataBits = 256, kEccCheckBits = 10;

struct RomProtection {
  bool ecc = false;
  int repair_words = 0;  // So many wrong words can be replaced from SRAM.
};

// The bits that a fault can hit: all codes, scales, factors and biases.
int64_t exposed_bits(const Program& program);

// The chance that every word reads right, if each bit is wrong with the chance `density`.
double perfect_yield(int64_t bits, double density, RomProtection protection);

// One chip's faults, in rising order. They are counted through words of data bits and then check bits.
std::vector<int64_t> draw_faults(int64_t bits, double density, Random& random);

// The exposed bits that still read wrong, in rising order.
std::vector<int64_t> wrong_bits(std::span<const int64_t> faults, int64_t bits, RomProtection protection);

// Writes the ROM file as a chip with those bits would read it.
void write_faulty_rom(const Program& program, const Rom& rom, std::span<const int64_t> wrong,
                      const std::filesystem::path& path);

}  // namespace hardwire
