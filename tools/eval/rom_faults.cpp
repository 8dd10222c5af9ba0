#include "tools/eval/rom_faults.h"

#include <algorithm>
#include <cmath>

#include "models/isa/trellis.h"

namespace hardwire {
namespace {

constexpr int kEccWordBits = kEccDataBits + kEccCheckBits;

// A row's exposed bits are each group's codes and scale, then the factor, then any bias.
int64_t group_bits(const Matrix& matrix) { return matrix.bits() * kBlockSize + kGroupScaleBits; }
int64_t row_bits(const Matrix& matrix) {
  return block_count(matrix.columns) * group_bits(matrix) + kFactorBits + (matrix.from.bias.empty() ? 0 : kBiasBits);
}

int64_t with_bit_flipped(int64_t value, int64_t bit, int width) {
  return (value ^ int64_t{1} << bit) << (64 - width) >> (64 - width);
}

void flip(Factor& factor, int64_t bit) {
  if (bit < kMultiplierBits) {
    factor.multiplier = static_cast<int16_t>(with_bit_flipped(factor.multiplier, bit, kMultiplierBits));
  } else {
    factor.shift = static_cast<int16_t>(factor.shift ^ 1 << (bit - kMultiplierBits));
  }
}

// The decoder is linear, so a wrong bit of the path flips the same bits of its neighbours' codes, whatever they are.
void flip_code(std::span<uint8_t> group, bool trellis, size_t column, int bit) {
  if (column >= group.size()) return;  // Padding is taken to be sound.
  if (!trellis || bit > 0) {
    group[column] ^= 1 << (bit + (trellis ? 1 : 0));
    return;
  }
  for (size_t i = 0; i <= column; ++i) group[i] ^= trellis_subset(uint32_t{1} << (column - i));
}

void flip(QuantizedMatrix& values, const Matrix& matrix, int64_t bit) {
  const int64_t row = bit / row_bits(matrix), group = bit % row_bits(matrix) / group_bits(matrix);
  const int64_t after_groups = bit % row_bits(matrix) - values.groups() * group_bits(matrix);
  const int64_t in_group = bit % row_bits(matrix) % group_bits(matrix),
                in_scale = in_group - int64_t{matrix.bits()} * kBlockSize;
  if (after_groups >= kFactorBits) {
    values.biases[row] =
        std::max(with_bit_flipped(values.biases[row], after_groups - kFactorBits, kBiasBits), -kWideMax);
  } else if (after_groups >= 0) {
    flip(values.factors[row], after_groups);
  } else if (in_scale >= 0) {
    int8_t& scale = values.scales[row * values.groups() + group];
    scale = static_cast<int8_t>(with_bit_flipped(scale, in_scale, kGroupScaleBits));
  } else {
    const int64_t first = group * kBlockSize;
    flip_code(std::span(values.codes)
                  .subspan(row * matrix.columns + first, std::min<int64_t>(kBlockSize, matrix.columns - first)),
              matrix.trellis, in_group % kBlockSize, static_cast<int>(in_group / kBlockSize));
  }
}

QuantizedMatrix unpack_copies(const Rom& rom, int index, int copies) {
  QuantizedMatrix all = rom.matrix(index).unpack();
  const auto append = [](auto& to, const auto& more) { to.insert(to.end(), more.begin(), more.end()); };
  for (int copy = 1; copy < copies; ++copy) {
    const QuantizedMatrix one = rom.matrix(index, copy).unpack();
    all.rows += one.rows;
    append(all.codes, one.codes);
    append(all.scales, one.scales);
    append(all.factors, one.factors);
    append(all.biases, one.biases);
  }
  return all;
}

}  // namespace

int64_t exposed_bits(const Program& program) {
  int64_t bits = 0;
  for (const Matrix& matrix : program.matrices) bits += matrix.stacked_rows() * row_bits(matrix);
  for (const Gain& gain : program.gains) bits += int64_t{gain.width} * kFactorBits;
  return bits;
}

// The number of wrong words is binomial.
double perfect_yield(int64_t bits, double density, RomProtection protection) {
  const double log_right = protection.ecc
                               ? (kEccWordBits - 1) * std::log1p(-density) + std::log1p((kEccWordBits - 1) * density)
                               : kEccDataBits * std::log1p(-density);
  const auto words = static_cast<double>(ceil_div(bits, kEccDataBits));
  const double log_odds = std::log(std::max(-std::expm1(log_right), 0.0)) - log_right;
  double yield = 0, log_chance = words * log_right;
  for (double wrong = 0; wrong <= std::min<double>(protection.repair_words, words); ++wrong) {
    yield += std::exp(log_chance);
    log_chance += log_odds + std::log((words - wrong) / (wrong + 1));
  }
  return std::min(yield, 1.0);
}

std::vector<int64_t> draw_faults(int64_t bits, double density, Random& random) {
  const auto end = static_cast<double>(ceil_div(bits, kEccDataBits) * kEccWordBits);
  const auto gap = [&] { return std::floor(std::log1p(-random.uniform()) / std::log1p(-density)); };
  std::vector<int64_t> faults;
  for (double next = density > 0 ? gap() : end; next < end; next += 1 + gap())
    faults.push_back(static_cast<int64_t>(next));
  return faults;
}

std::vector<int64_t> wrong_bits(std::span<const int64_t> faults, int64_t bits, RomProtection protection) {
  std::vector<int64_t> wrong;
  for (auto first = faults.begin(), end = first; first != faults.end(); first = end) {
    const int64_t word = *first / kEccWordBits;
    end = std::lower_bound(first, faults.end(), (word + 1) * kEccWordBits);
    const auto data_end =
        std::lower_bound(first, end, word * kEccWordBits + std::min<int64_t>(kEccDataBits, bits - word * kEccDataBits));
    const bool is_right = protection.ecc ? end - first == 1 : first == data_end;
    if (is_right || protection.repair_words-- > 0) continue;
    for (auto fault = first; fault != data_end; ++fault) wrong.push_back(*fault - word * kEccCheckBits);
  }
  return wrong;
}

void write_faulty_rom(const Program& program, const Rom& rom, std::span<const int64_t> wrong,
                      const std::filesystem::path& path) {
  RomWriter writer(path, program);
  int64_t start = 0;
  const auto for_wrong_in_next = [&](int64_t bits, const auto& visit) {
    for (; !wrong.empty() && wrong.front() < start + bits; wrong = wrong.subspan(1)) visit(wrong.front() - start);
    start += bits;
  };
  for (int index = 0; const Matrix& matrix : program.matrices) {
    QuantizedMatrix values = unpack_copies(rom, index, matrix.copies);
    for_wrong_in_next(matrix.stacked_rows() * row_bits(matrix), [&](int64_t bit) { flip(values, matrix, bit); });
    writer.write(index++, values);
  }
  for (int index = 0; const Gain& gain : program.gains) {
    QuantizedGain values = rom.gain(index);
    for_wrong_in_next(int64_t{gain.width} * kFactorBits,
                      [&](int64_t bit) { flip(values.factors[bit / kFactorBits], bit % kFactorBits); });
    writer.write(index++, values);
  }
  writer.finish();
}

}  // namespace hardwire
