#include "models/numerics/packing.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "models/isa/trellis.h"

namespace hardwire {
namespace {

static_assert(std::endian::native == std::endian::little, "the ROM file is mapped as it is");

using Quads = std::array<uint32_t, kQuads>;
using Lines = std::array<uint32_t, kMaxCodeBits>;

// The inverse of extract_quad(), for the plane whose codes start at bit `first` of each byte.
template <int Bits>
Lines pack_plane(const Quads& quads, int first) {
  constexpr int kPerLine = 8 / Bits;
  Lines lines{};
#pragma GCC unroll 8
  for (int quad = 0; quad < kQuads; ++quad) {
    const uint32_t codes = quads[quad] >> first & (kEachByte * ((1 << Bits) - 1));
    if (quad < kPerLine * Bits) {
      lines[quad / kPerLine] |= codes << (quad % kPerLine * Bits);
    } else {
      lines[quad - 6] |= (codes & (kEachByte * 3)) << 6;
      lines[2] |= (codes & (kEachByte * 4)) << (quad - 2);
    }
  }
  return lines;
}

template <int Bits>
void unpack_plane(const Lines& lines, int first, Quads& quads) {
#pragma GCC unroll 8
  for (int quad = 0; quad < kQuads; ++quad) {
    uint32_t codes = 0;
    extract_quad(lines.data(), Bits, quad, codes);
    quads[quad] |= codes << first;
  }
}

constexpr std::array kPackers = {pack_plane<1>, pack_plane<2>, pack_plane<3>, pack_plane<4>};
constexpr std::array kUnpackers = {unpack_plane<1>, unpack_plane<2>, unpack_plane<3>, unpack_plane<4>};

int64_t first_word_offset(int columns, int lines, int row, int group) {
  return group_index(columns, row / kPanelRows, group) * lines * kLineBytes + row % kPanelRows * 4;
}

}  // namespace

std::vector<uint8_t> pack_codes(const QuantizedMatrix& matrix) {
  const int lines = weight_bits(matrix.planes);
  std::vector<uint8_t> packed(group_index(matrix.columns, panel_count(matrix.rows), 0) * lines * kLineBytes);
  for (int row = 0; row < matrix.rows; ++row) {
    for (int group = 0; group < matrix.groups(); ++group) {
      const int column = group * kBlockSize;
      Quads quads{};
      std::memcpy(quads.data(), &matrix.codes[int64_t{row} * matrix.columns + column],
                  std::min(kBlockSize, matrix.columns - column));
      uint8_t* words = &packed[first_word_offset(matrix.columns, lines, row, group)];
      int first = 0;
      for (const int bits : matrix.planes) {
        const Lines plane = kPackers[bits - 1](quads, first);
        for (int line = 0; line < bits; ++line) std::memcpy(words + (first + line) * kLineBytes, &plane[line], 4);
        first += bits;
      }
    }
  }
  return packed;
}

std::vector<int8_t> pack_scales(const QuantizedMatrix& matrix) {
  std::vector<int8_t> packed(group_index(matrix.columns, panel_count(matrix.rows), 0) * kPanelRows);
  for (int row = 0; row < matrix.rows; ++row) {
    for (int group = 0; group < matrix.groups(); ++group) {
      packed[scale_index(matrix.columns, row, group)] = matrix.scales[int64_t{row} * matrix.groups() + group];
    }
  }
  return packed;
}

std::array<uint8_t, kBlockSize> unpack_codes(const PackedMatrix& matrix, int row, int group) {
  const uint8_t* words = &matrix.codes[first_word_offset(matrix.columns, weight_bits(matrix.planes), row, group)];
  Quads quads{};
  int first = 0;
  for (const int bits : matrix.planes) {
    Lines plane{};
    for (int line = 0; line < bits; ++line) std::memcpy(&plane[line], words + (first + line) * kLineBytes, 4);
    kUnpackers[bits - 1](plane, first, quads);
    first += bits;
  }
  return std::bit_cast<std::array<uint8_t, kBlockSize>>(quads);
}

// The multiplication gathers a bit from each of eight bytes into the top one.
uint32_t bit_slice(const std::array<uint8_t, kBlockSize>& codes, int bit) {
  uint32_t slice = 0;
  int first = 0;
  for (const uint64_t eight : std::bit_cast<std::array<uint64_t, kBlockSize / 8>>(codes)) {
    slice |= static_cast<uint32_t>((eight >> bit & 0x0101010101010101) * 0x0102040810204080 >> 56) << first;
    first += 8;
  }
  return slice;
}

// Both bits are convolutions of the stored bits, and convolutions commute.
bool follows_trellis(const PackedMatrix& matrix) {
  for (int row = 0; row < matrix.rows; ++row) {
    for (int group = 0; group < block_count(matrix.columns); ++group) {
      const std::array<uint8_t, kBlockSize> codes = unpack_codes(matrix, row, group);
      if (trellis_bit_1(bit_slice(codes, 0)) != trellis_bit_0(bit_slice(codes, 1))) return false;
    }
  }
  return true;
}

QuantizedMatrix PackedMatrix::unpack(int first_row, int row_count) const {
  QuantizedMatrix plain(Matrix{.rows = row_count, .columns = columns, .planes = planes});
  plain.levels = levels;
  for (int i = 0; i < row_count; ++i) {
    const int row = first_row + i;
    for (int group = 0; group < plain.groups(); ++group) {
      const int column = group * kBlockSize;
      std::copy_n(unpack_codes(*this, row, group).begin(), std::min(kBlockSize, columns - column),
                  &plain.codes[int64_t{i} * columns + column]);
      plain.scales[int64_t{i} * plain.groups() + group] = scales[scale_index(columns, row, group)];
    }
    plain.factors[i] = factors[row];
    if (!biases.empty()) plain.biases.push_back(biases[row]);
  }
  return plain;
}

}  // namespace hardwire
