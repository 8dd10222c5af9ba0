// The ROM file: which tensors hold a program's constants, and what they may contain.
#include "models/numerics/rom.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <string>

#include "models/numerics/packing.h"
#include "models/support/error.h"
#include "models/support/safetensors.h"

namespace hardwire {
namespace {

constexpr const char* kFormatKey = "hardwire_rom";
constexpr const char* kFormatVersion = "1";

// What is wrong with a constant. The caller adds its name, and decides whose fault that is.
using Fault = std::out_of_range;

void check_range(const char* what, int64_t value, int64_t lowest, int64_t highest) {
  if (value < lowest || value > highest) {
    throw Fault(fmt::format("{} is {}, and must be from {} to {}", what, value, lowest, highest));
  }
}

template <typename Action>
void for_constant(const std::filesystem::path& path, const std::string& name, const Action& action) {
  try {
    action();
  } catch (const Fault& fault) {
    throw InputError(fmt::format("{}: {}: {}", path.string(), name, fault.what()), "compile the chip again");
  }
}

void check_factors(std::span<const Factor> factors) {
  for (const Factor factor : factors) check_range("a shift", factor.shift, 0, kMaxFactorShift);
}

// Of a QuantizedMatrix or a PackedMatrix.
void check_values(const auto& matrix) {
  const auto [lowest, highest] = level_range(matrix.planes, matrix.levels);
  for (const int sum : {lowest, highest}) check_range("a sum of levels", sum, INT8_MIN, INT8_MAX);
  int8_t low = 0, high = 0;
  for (const int8_t scale : matrix.scales) {
    low = std::min(low, scale);
    high = std::max(high, scale);
  }
  for (const int scale : {low, high}) check_range("a group scale", scale, kMinGroupScale, kMaxGroupScale);
  check_factors(matrix.factors);
  for (const Wide bias : matrix.biases) check_range("a bias", bias, -kWideMax, kWideMax);
}

void check_gain(const QuantizedGain& gain) {
  check_factors(gain.factors);
  check_range("epsilon", gain.epsilon, 0, (int64_t{1} << kEpsilonBits) - 1);
}

enum MatrixTensor { kLevels, kCodes, kScales, kFactors, kBiases };

std::vector<TensorInfo> tensors_of(const Matrix& matrix) {
  check_range("the number of rows", int64_t{matrix.rows} * matrix.copies, 1, INT32_MAX - kPanelRows);
  check_range("the number of columns", matrix.columns, 1, kMaxColumns);
  for (const int bits : matrix.planes) check_range("the width of a plane", bits, 1, kMaxCodeBits);
  const int panels = matrix.copies * panel_count(matrix.rows), rows = matrix.stacked_rows();
  const int groups = block_count(matrix.columns), lines = weight_bits(matrix.planes);
  check_range("the width of a weight", lines, 1, kMaxWeightBits);
  std::vector<TensorInfo> tensors = {{matrix.name + ".levels", "I8", {std::ssize(matrix.planes), sizeof(Levels)}},
                                     {matrix.name + ".codes", "U8", {panels, groups, lines, kLineBytes}},
                                     {matrix.name + ".scales", "I8", {panels, groups, kPanelRows}},
                                     {matrix.name + ".factors", "I16", {rows, 2}}};
  if (!matrix.from.bias.empty()) tensors.push_back({matrix.name + ".biases", "I64", {rows}});
  return tensors;
}

std::vector<TensorInfo> tensors_of(const Gain& gain) {
  check_range("the width", gain.width, 1, kMaxColumns);
  return {{gain.name + ".factors", "I16", {gain.width, 2}}, {gain.name + ".epsilon", "I64", {1}}};
}

template <typename Value>
std::span<const Value> map_tensor(const SafetensorsFile& file, const TensorInfo& expected) {
  const StoredTensor* stored = file.find(expected.name);
  if (stored == nullptr) throw Fault(fmt::format("tensor {} is missing", expected.name));
  if (stored->dtype != expected.dtype || stored->shape != expected.shape) {
    throw Fault(fmt::format("tensor {} does not have the type and shape that the program needs", expected.name));
  }
  if (reinterpret_cast<uintptr_t>(stored->bytes.data()) % kLineBytes != 0) {
    throw Fault(fmt::format("tensor {} does not start on a multiple of {} bytes", expected.name, kLineBytes));
  }
  return {reinterpret_cast<const Value*>(stored->bytes.data()), stored->bytes.size() / sizeof(Value)};
}

template <typename Value>
std::span<const Value> part_of(std::span<const Value> stacked, int copy, int copies) {
  return stacked.subspan(stacked.size() / copies * copy, stacked.size() / copies);
}

// Each copy starts a panel, so the copies are packed one by one.
template <typename Value>
std::vector<Value> pack_copies(const QuantizedMatrix& stacked, int copies,
                               std::vector<Value> (*pack)(const QuantizedMatrix&)) {
  if (copies == 1) return pack(stacked);
  QuantizedMatrix one(Matrix{.rows = stacked.rows / copies, .columns = stacked.columns, .planes = stacked.planes});
  std::vector<Value> packed;
  for (int copy = 0; copy < copies; ++copy) {
    std::ranges::copy(part_of(std::span(stacked.codes), copy, copies), one.codes.begin());
    std::ranges::copy(part_of(std::span(stacked.scales), copy, copies), one.scales.begin());
    const std::vector<Value> own = pack(one);
    packed.insert(packed.end(), own.begin(), own.end());
  }
  return packed;
}

std::vector<TensorInfo> all_tensors(const std::filesystem::path& path, const Program& program) {
  std::vector<TensorInfo> all;
  const auto append = [&](const auto& constant) {
    for_constant(path, constant.name, [&] { std::ranges::move(tensors_of(constant), std::back_inserter(all)); });
  };
  std::ranges::for_each(program.matrices, append);
  std::ranges::for_each(program.gains, append);
  return all;
}

}  // namespace

struct RomWriter::State {
  std::filesystem::path path;
  Program program;
  SafetensorsWriter file;

  void put(const TensorInfo& tensor, const auto& values) { file.write(tensor.name, std::as_bytes(std::span(values))); }
};

RomWriter::RomWriter(const std::filesystem::path& path, const Program& program)
    : state_(new State{path, program, {path, all_tensors(path, program), {{kFormatKey, kFormatVersion}}, kLineBytes}}) {
}

RomWriter::~RomWriter() = default;

void RomWriter::write(int matrix, const QuantizedMatrix& values) {
  const Matrix& shape = state_->program.matrices.at(matrix);
  const int64_t rows = shape.stacked_rows();
  if (values.rows != rows || values.columns != shape.columns || values.planes != shape.planes ||
      values.levels.size() != shape.planes.size() || std::ssize(values.codes) != rows * shape.columns ||
      std::ssize(values.scales) != rows * values.groups() || values.biases.empty() != shape.from.bias.empty()) {
    throw std::invalid_argument(shape.name + ": the values do not have the program's shape");
  }
  for_constant(state_->path, shape.name, [&] { check_values(values); });
  const std::vector<TensorInfo> tensors = tensors_of(shape);
  state_->put(tensors[kLevels], values.levels);
  state_->put(tensors[kCodes], pack_copies(values, shape.copies, pack_codes));
  state_->put(tensors[kScales], pack_copies(values, shape.copies, pack_scales));
  state_->put(tensors[kFactors], values.factors);
  if (!values.biases.empty()) state_->put(tensors[kBiases], values.biases);
}

void RomWriter::write(int gain, const QuantizedGain& values) {
  const Gain& shape = state_->program.gains.at(gain);
  for_constant(state_->path, shape.name, [&] { check_gain(values); });
  const std::vector<TensorInfo> tensors = tensors_of(shape);
  state_->put(tensors[0], values.factors);
  state_->put(tensors[1], std::array{values.epsilon});
}

void RomWriter::finish() { state_->file.finish(); }

Rom::Rom(const std::filesystem::path& path, const Program& program) {
  const auto file = std::make_shared<const SafetensorsFile>(path);
  mapping_ = file;
  const auto version = file->metadata().find(kFormatKey);
  if (version == file->metadata().end() || version->second != kFormatVersion) {
    throw InputError(fmt::format("{}: not a ROM file of format {}", path.string(), kFormatVersion),
                     "compile the chip again");
  }
  for (const Matrix& shape : program.matrices) {
    for_constant(path, shape.name, [&] {
      const std::vector<TensorInfo> tensors = tensors_of(shape);
      const auto levels = map_tensor<Levels>(*file, tensors[kLevels]);
      const auto biases = shape.from.bias.empty() ? std::span<const Wide>() : map_tensor<Wide>(*file, tensors[kBiases]);
      std::vector<PackedMatrix>& copies = matrices_.emplace_back();
      for (int copy = 0; copy < shape.copies; ++copy) {
        copies.push_back({.rows = shape.rows,
                          .columns = shape.columns,
                          .planes = shape.planes,
                          .levels = {levels.begin(), levels.end()},
                          .codes = part_of(map_tensor<uint8_t>(*file, tensors[kCodes]), copy, shape.copies),
                          .scales = part_of(map_tensor<int8_t>(*file, tensors[kScales]), copy, shape.copies),
                          .factors = part_of(map_tensor<Factor>(*file, tensors[kFactors]), copy, shape.copies),
                          .biases = part_of(biases, copy, shape.copies),
                          .trellis = shape.trellis});
        check_values(copies.back());
        if (shape.trellis && !follows_trellis(copies.back())) throw Fault("its codes do not follow the trellis");
      }
    });
  }
  for (const Gain& shape : program.gains) {
    for_constant(path, shape.name, [&] {
      const std::vector<TensorInfo> tensors = tensors_of(shape);
      const auto factors = map_tensor<Factor>(*file, tensors[0]);
      gains_.push_back({{factors.begin(), factors.end()}, map_tensor<int64_t>(*file, tensors[1])[0]});
      check_gain(gains_.back());
    });
  }
}

}  // namespace hardwire
