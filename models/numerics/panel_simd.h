// multiply_panel for any SIMD width. The including file first defines HARDWIRE_SIMD, the attribute of its functions.
//
// Each 32-bit lane is a row. `Simd` supplies:
//   Words, Pairs    vectors of uint32_t and of uint64_t
//   kLevelOffset    what it wants added to every weight
//   kTokensAtOnce   how many tokens' sums its registers hold
//   table(levels), look_up(table, codes), add_bytes(a, b)
//   scales(first, part)                           the lanes' group scales, in the form that the next three take
//   start(operand), add_quad(...), finish(...)    each lane's sum over a group, times its scale
//   widen(words, power)                           each even lane times `power`
#pragma once

#include <cstring>

#include "models/numerics/kernels.h"

#define HARDWIRE_SIMD_INLINE HARDWIRE_SIMD [[gnu::always_inline]] inline

namespace hardwire {

inline uint32_t load_word(const void* bytes) {
  uint32_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

// A value for each row of a panel.
template <typename Simd>
struct Rows {
  static constexpr int kLanes = sizeof(typename Simd::Words) / 4, kParts = kPanelRows / kLanes;
  typename Simd::Words parts[kParts];
};

// One quad's levels in one plane.
template <typename Simd, int Bits, typename Words = typename Simd::Words>
HARDWIRE_SIMD_INLINE Words read_quad(const uint8_t* codes, int quad, Words table) {
  Words lines[Bits], indices;
#pragma GCC unroll 4
  for (int line = 0; line < Bits; ++line) std::memcpy(&lines[line], codes + line * kLineBytes, sizeof(Words));
  extract_quad(lines, Bits, quad, indices);
  return Simd::look_up(table, indices);
}

// Adds a plane's levels to a group's weights.
template <typename Simd, int Bits>
HARDWIRE_SIMD_INLINE void add_plane(const uint8_t* codes, typename Simd::Words table, Rows<Simd>* weights) {
#pragma GCC unroll 2
  for (int part = 0; part < Rows<Simd>::kParts; ++part) {
#pragma GCC unroll 8
    for (int quad = 0; quad < kQuads; ++quad) {
      auto& weight = weights[quad].parts[part];
      weight = Simd::add_bytes(weight, read_quad<Simd, Bits>(codes + part * sizeof table, quad, table));
    }
  }
}

template <typename Simd>
HARDWIRE_SIMD_INLINE void accumulate(int64_t* sums, typename Simd::Pairs terms) {
  typename Simd::Pairs total;
  std::memcpy(&total, sums, sizeof total);
  total += terms;
  std::memcpy(sums, &total, sizeof total);
}

// Weights that have been unpacked, for several tokens to share.
template <typename Simd>
struct UnpackedWeights {
  Rows<Simd> quads[kQuads];
  HARDWIRE_SIMD_INLINE typename Simd::Words at(int quad, int part) const { return quads[quad].parts[part]; }
};

// Weights in planes of 3 bits, unpacked as they are used, which keeps them in registers.
template <typename Simd, int Planes, typename Words = typename Simd::Words>
struct PackedWeights {
  const uint8_t* codes;
  const Words* tables;
  HARDWIRE_SIMD_INLINE Words at(int quad, int part) const {
    const uint8_t* first = codes + part * sizeof(Words);
    const Words levels = read_quad<Simd, 3>(first, quad, tables[0]);
    return Planes == 1 ? levels : Simd::add_bytes(levels, read_quad<Simd, 3>(first + 3 * kLineBytes, quad, tables[1]));
  }
};

// The work of `Tokens` tokens on one group. Each token's sum is a chain of dependent steps, so the tokens take turns.
// All parts share each broadcast of the activations.
template <typename Simd, int Tokens = 1, typename Weights>
HARDWIRE_SIMD_INLINE void multiply_group(const Weights& weights, const Rows<Simd>& scales, const Operand* operands,
                                         PanelSums* sums) {
  using Words = typename Simd::Words;
  constexpr int kParts = Rows<Simd>::kParts;
  Rows<Simd> dots[Tokens];
#pragma GCC unroll 8
  for (int token = 0; token < Tokens; ++token) {
#pragma GCC unroll 2
    for (Words& dot : dots[token].parts) dot = Simd::start(operands[token]);
  }
#pragma GCC unroll 8
  for (int quad = 0; quad < kQuads; ++quad) {
#pragma GCC unroll 8
    for (int token = 0; token < Tokens; ++token) {
      const Words activations = Words{} + load_word(&operands[token].values[4 * quad]);
#pragma GCC unroll 2
      for (int part = 0; part < kParts; ++part) {
        Words& dot = dots[token].parts[part];
        dot = Simd::add_quad(dot, weights.at(quad, part), activations, scales.parts[part]);
      }
    }
  }
#pragma GCC unroll 8
  for (int token = 0; token < Tokens; ++token) {
    const Words power = Words{} + operands[token].power;
#pragma GCC unroll 2
    for (int part = 0; part < kParts; ++part) {
      const Words even = Simd::finish(dots[token].parts[part], scales.parts[part]);
      const auto odd = reinterpret_cast<Words>(reinterpret_cast<typename Simd::Pairs>(even) >> 32);
      accumulate<Simd>(&sums[token].even[part * Rows<Simd>::kLanes / 2], Simd::widen(even, power));
      accumulate<Simd>(&sums[token].odd[part * Rows<Simd>::kLanes / 2], Simd::widen(odd, power));
    }
  }
}

// `StreamedPlanes` is 1 or 2 for one token and that many planes of 3 bits, and 0 for any case.
template <typename Simd, int StreamedPlanes>
HARDWIRE_SIMD void multiply_groups(const PackedMatrix& matrix, int panel, const Operand* operands,
                                   std::span<PanelSums> sums) {
  using Words = typename Simd::Words;
  constexpr int kPrefetchBytes = 2048;
  const int planes = static_cast<int>(matrix.planes.size()), groups = block_count(matrix.columns);
  const int lines = StreamedPlanes != 0 ? 3 * StreamedPlanes : weight_bits(matrix.planes);

  Words tables[kMaxWeightBits];
  for (int plane = 0; plane < planes; ++plane) tables[plane] = Simd::table(matrix.levels[plane]);
  tables[0] = Simd::add_bytes(tables[0], Words{} + Simd::kLevelOffset * 0x01010101U);

  const uint8_t* codes = &matrix.codes[group_index(matrix.columns, panel, 0) * lines * kLineBytes];
  const int8_t* first_scale = &matrix.scales[group_index(matrix.columns, panel, 0) * kPanelRows];
  for (int group = 0; group < groups; ++group, first_scale += kPanelRows) {
#pragma GCC unroll 6
    for (int line = 0; line < lines; ++line) __builtin_prefetch(codes + kPrefetchBytes + line * kLineBytes, 0, 3);
    __builtin_prefetch(first_scale + kPrefetchBytes / 4, 0, 3);
    Rows<Simd> scales;
#pragma GCC unroll 2
    for (int part = 0; part < Rows<Simd>::kParts; ++part) scales.parts[part] = Simd::scales(first_scale, part);

    if constexpr (StreamedPlanes != 0) {
      multiply_group(PackedWeights<Simd, StreamedPlanes>{codes, tables}, scales, operands++, sums.data());
      codes += lines * kLineBytes;
    } else {
      UnpackedWeights<Simd> weights{};
      for (int plane = 0; plane < planes; codes += matrix.planes[plane++] * kLineBytes) {
        switch (matrix.planes[plane]) {
          case 1: add_plane<Simd, 1>(codes, tables[plane], weights.quads); break;
          case 2: add_plane<Simd, 2>(codes, tables[plane], weights.quads); break;
          case 3: add_plane<Simd, 3>(codes, tables[plane], weights.quads); break;
          default: add_plane<Simd, 4>(codes, tables[plane], weights.quads);
        }
      }
      size_t token = 0;
      for (; token + Simd::kTokensAtOnce <= sums.size(); token += Simd::kTokensAtOnce)
        multiply_group<Simd, Simd::kTokensAtOnce>(weights, scales, operands + token, &sums[token]);
      for (; token < sums.size(); ++token) multiply_group(weights, scales, operands + token, &sums[token]);
      operands += sums.size();
    }
  }
}

template <typename Simd>
void multiply_panel_with(const PackedMatrix& matrix, int panel, const Operand* operands, std::span<PanelSums> sums) {
  const size_t planes = matrix.planes.size();
  const bool streams = sums.size() == 1 && planes <= 2 && matrix.planes.front() == 3 && matrix.planes.back() == 3;
  constexpr std::array kLoops = {multiply_groups<Simd, 0>, multiply_groups<Simd, 1>, multiply_groups<Simd, 2>};
  kLoops[streams ? planes : 0](matrix, panel, operands, sums);
}

}  // namespace hardwire
