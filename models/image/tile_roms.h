// The words in a tile's own ROMs, for the RTL and for the masks. docs/rtl-units.md gives their order.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>

#include "models/isa/slicing.h"
#include "models/numerics/rom.h"
#include "models/support/bits.h"

namespace hardwire {

// A tile has a ROM of scales, then one for each bit of the codes.
inline constexpr int kTileRoms = 1 + kMaxCodeBits;
using TileWords = std::array<int64_t, kTileRoms>;  // A count for each.

std::string tile_name(int stage, int row, int column);  // "stage0_tile1_2"
std::string tile_rom_name(int rom);                     // "scales", "code0" and so on.
constexpr int tile_word_bits(int rom, int outputs) { return outputs * (rom == 0 ? kGroupScaleBits : kBlockSize); }

// Counts what a matrix adds to tile (row, column).
void add_tile_words(TileWords& words, const MatrixFormat& matrix, const TileGrid& grid, int row, int column);

// Gives those words, each ROM's in order.
void for_each_tile_word(const PackedMatrix& matrix, const TileGrid& grid, int row, int column,
                        const std::function<void(int rom, const Bits& word)>& take);

}  // namespace hardwire
