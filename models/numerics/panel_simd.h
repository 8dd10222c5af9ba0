// multiply_panel for any SIMD width. The including file first defines HARDWIRE_SIMD, the attribute of its functions.
//
// Each 32-bit lane is a row. `Simd` supplies:
//   Words, Pairs    vectors of uint32_t and of uint64_t
//   kLevelOffset    what it wants added to every weight
//   table(levels), look_up(table, codes), add_bytes(a, b)
//   scales(first)   the lanes' group scales, in the form that dot() takes
//   dot(weights, scales, operand)    each lane's scaled sum over a group
//   widen(words, power)              each even lane times `power`
#pragma once

#include <cstring>

#include "models/numerics/kernels.h"

namespace hardwire {

inline int32_t load_word(const void* bytes) {
  int32_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

// Adds one plane's levels to the weights, or starts them.
template <typename Simd, int Bits, bool First, typename Words = typename Simd::Words>
HARDWIRE_SIMD [[gnu::always_inline]] inline void read_plane(const uint8_t* codes, Words table, Words* weights) {
  Words lines[Bits];
#pragma GCC unroll 4
  for (int line = 0; line < Bits; ++line) std::memcpy(&lines[line], codes + line * kLineBytes, sizeof(Words));
#pragma GCC unroll 8
  for (int quad = 0; quad < kQuads; ++quad) {
    Words indices;
    extract_quad(lines, Bits, quad, indices);
    const Words levels = Simd::look_up(table, indices);
    weights[quad] = First ? levels : Simd::add_bytes(weights[quad], levels);
  }
}

template <typename Simd, typename Words = typename Simd::Words>
HARDWIRE_SIMD [[gnu::always_inline]] inline void add_plane(int bits, const uint8_t* codes, Words table, Words* weights) {
  switch (bits) {
    case 1: return read_plane<Simd, 1, false>(codes, table, weights);
    case 2: return read_plane<Simd, 2, false>(codes, table, weights);
    case 3: return read_plane<Simd, 3, false>(codes, table, weights);
    default: return read_plane<Simd, 4, false>(codes, table, weights);
  }
}

template <typename Simd>
HARDWIRE_SIMD [[gnu::always_inline]] inline void accumulate(int64_t* sums, typename Simd::Pairs terms) {
  typename Simd::Pairs total;
  std::memcpy(&total, sums, sizeof total);
  total += terms;
  std::memcpy(sums, &total, sizeof total);
}

// `Known` are the widths of the first planes. With `More`, others follow. With `Single`, there is one token.
template <typename Simd, bool Single, bool More, int FirstBits, int SecondBits = 0>
HARDWIRE_SIMD void multiply_planes(const PackedMatrix& matrix, int panel, const Operand* operands,
                                   std::span<PanelSums> sums) {
  using Words = typename Simd::Words;
  using Pairs = typename Simd::Pairs;
  constexpr int kLanes = sizeof(Words) / 4;
  constexpr int kPrefetchBytes = 1024;
  const int planes = static_cast<int>(matrix.planes.size()), groups = block_count(matrix.columns);
  const int lines = More ? line_count(matrix.planes) : FirstBits + SecondBits;
  const size_t tokens = Single ? 1 : sums.size();

  Words tables[kMaxWeightBits];
  for (int plane = 0; plane < planes; ++plane) tables[plane] = Simd::table(matrix.levels[plane]);
  tables[0] = Simd::add_bytes(tables[0], Words{} + Simd::kLevelOffset * 0x01010101U);

  const uint8_t* codes = &matrix.codes[group_index(matrix.columns, panel, 0) * lines * kLineBytes];
  const int8_t* scales = &matrix.scales[group_index(matrix.columns, panel, 0) * kPanelRows];
  for (int group = 0; group < groups; ++group) {
#pragma GCC unroll 8
    for (int line = 0; line < lines; ++line) __builtin_prefetch(codes + kPrefetchBytes + line * kLineBytes);
    __builtin_prefetch(scales + kPrefetchBytes / 4);
#pragma GCC unroll 2
    for (int row = 0; row < kPanelRows; row += kLanes) {
      Words weights[kQuads];
      const uint8_t* next = codes + 4 * row;
      read_plane<Simd, FirstBits, true>(next, tables[0], weights);
      next += FirstBits * kLineBytes;
      if constexpr (SecondBits != 0) read_plane<Simd, SecondBits, false>(next, tables[1], weights);
      for (int plane = 1; More && plane < planes; next += matrix.planes[plane++] * kLineBytes) {
        add_plane<Simd>(matrix.planes[plane], next, tables[plane], weights);
      }
      const Words scale = Simd::scales(scales + row);
      for (size_t token = 0; token < tokens; ++token) {
        const Words dots = Simd::dot(weights, scale, operands[token]);
        const Words power = Words{} + static_cast<uint32_t>(operands[token].power);
        const auto odd_dots = reinterpret_cast<Words>(reinterpret_cast<Pairs>(dots) >> 32);
        accumulate<Simd>(&sums[token].even[row / 2], Simd::widen(dots, power));
        accumulate<Simd>(&sums[token].odd[row / 2], Simd::widen(odd_dots, power));
      }
    }
    codes += lines * kLineBytes;
    scales += kPanelRows;
    operands += tokens;
  }
}

// The usual widths get loops with no choices left in them.
template <typename Simd, bool Single>
auto choose_loop(std::span<const int> planes) {
  if (planes.size() == 1 && planes[0] == 3) return multiply_planes<Simd, Single, false, 3>;
  if (planes.size() == 2 && planes[0] == 3 && planes[1] == 3) return multiply_planes<Simd, Single, false, 3, 3>;
  constexpr std::array kGeneral = {multiply_planes<Simd, false, true, 1>, multiply_planes<Simd, false, true, 2>,
                                   multiply_planes<Simd, false, true, 3>, multiply_planes<Simd, false, true, 4>};
  return kGeneral[planes[0] - 1];
}

template <typename Simd>
void multiply_panel_with(const PackedMatrix& matrix, int panel, const Operand* operands, std::span<PanelSums> sums) {
  const auto loop = sums.size() == 1 ? choose_loop<Simd, true>(matrix.planes) : choose_loop<Simd, false>(matrix.planes);
  loop(matrix, panel, operands, sums);
}

}  // namespace hardwire
