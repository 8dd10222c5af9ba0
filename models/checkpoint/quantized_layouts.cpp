#include "models/checkpoint/quantized_layouts.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "models/checkpoint/compressed_tensors.h"
#include "models/checkpoint/model.h"
#include "models/checkpoint/number_types.h"
#include "models/network/quantization_config.h"
#include "models/support/fields.h"
#include "models/support/integers.h"

namespace hardwire {
namespace {

const MatrixParts::Types kFloatTypes = {"F32", "F16", "BF16"};

constexpr std::string_view kActivationParts[] = {"_proj_activation_scale",
                                                 ".activation_scale",
                                                 ".input_global_scale",
                                                 ".input_scale",
                                                 ".input_scale_ub",
                                                 ".input_zero_point",
                                                 ".k_scale",
                                                 ".k_zero_point",
                                                 ".kv_scale",
                                                 ".output_scale",
                                                 ".output_zero_point",
                                                 ".prob_scale",
                                                 ".q_scale",
                                                 ".q_zero_point",
                                                 ".v_scale",
                                                 ".v_zero_point"};

// Quantisers differ in which key names the format, and in its letter case.
std::string read_format(const Fields& quantization, const std::vector<std::string>& supported) {
  std::string format;
  for (const char* key : {"checkpoint_format", "format", "version"}) {
    if (!quantization.find(key)) continue;
    std::string given = quantization.text(key);
    for (char& letter : given) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    if (std::ranges::count(supported, given) == 0) {
      quantization.refuse(key, "it must be " + join(supported, " or "), kUseUnquantized);
    }
    if (format.empty()) format = given;
  }
  for (const char* key : {"is_marlin_format", "rotation", "adapter"}) {
    if (quantization.is_set(key)) quantization.refuse(key, "this variant is not supported", kUseUnquantized);
  }
  return format.empty() ? supported.front() : format;
}

// -1 is a whole row.
int read_group_size(const Fields& quantization) {
  const int size = quantization.integer("group_size", -1, kMaxGroupSize, 128);
  if (size == 0) quantization.refuse("group_size", "it must be positive, or -1 for a whole row");
  return size < 0 ? kMaxGroupSize : size;
}

// GPTQ and AWQ store their matrices transposed, with a row of scales and of zeros for each group of columns.
void take_scales_and_zeros(MatrixParts& parts, const Packing& of_zeros, QuantizedMatrix& matrix) {
  const int64_t rows = matrix.rows, groups = matrix.grid().back();
  const StoredTensor& scales = parts.take(".scales", kFloatTypes, {groups, rows});
  matrix.scales = [&scales, rows](int64_t row, std::span<float> out) {
    for (size_t i = 0; i < out.size(); ++i) to_floats(scales.dtype, scales.bytes.data(), i * rows + row, {&out[i], 1});
  };
  matrix.zeros = packed_rows(parts.take(".qzeros", {"I32"}, of_zeros.stored_shape(rows, groups)), of_zeros);
}

// The first format stores each zero less one. GPTQModel subtracts from whole words, so that a zero of 0 borrows from
// its neighbour, except at three bits.
Packing gptq_zeros(int bits, bool is_first_format) {
  Packing packing{.bits = bits, .along_rows = true, .transposed = true};
  if (is_first_format && bits == 3) packing.added_to_code = 1;
  if (is_first_format && bits != 3) packing.added_to_word = UINT32_MAX / ((1 << bits) - 1);
  return packing;
}

bool is_gptq_width(int64_t bits) { return bits == 2 || bits == 3 || bits == 4 || bits == 8; }

QuantizedLayout gptq(const Fields& quantization) {
  const bool is_first_format = read_format(quantization, {"gptq", "gptq_v2"}) == "gptq";
  const int usual_bits = quantization.integer("bits", 1, 32), group_size = read_group_size(quantization);
  if (!is_gptq_width(usual_bits)) quantization.refuse("bits", "only 2, 3, 4 and 8 are supported", kUseUnquantized);
  const bool reorders = quantization.flag("desc_act"), varies = quantization.is_set("dynamic");
  const auto open = [=](MatrixParts& parts) {
    const Extents stored = parts.shape(".qweight", 2);
    QuantizedMatrix matrix{.rows = stored[1], .columns = stored[0] * 32 / usual_bits, .group_columns = group_size};
    const bool has_groups = reorders || varies || parts.has(".g_idx");
    if (has_groups) matrix.columns = parts.shape(".g_idx", 1)[0];
    int64_t bits = usual_bits;
    if (varies) {  // `dynamic` gives some modules their own width and group size, and the shapes show both.
      bits = stored[0] * 32 / matrix.columns;
      if (!is_gptq_width(bits)) parts.refuse(".qweight", fmt::format("has {} bits, and not 2, 3, 4 or 8", bits));
      matrix.group_columns = ceil_div(matrix.columns, parts.shape(".scales", 2)[0]);
    }
    const Packing packing{.bits = static_cast<int>(bits), .transposed = true};
    matrix.codes =
        packed_rows(parts.take(".qweight", {"I32"}, packing.stored_shape(matrix.rows, matrix.columns)), packing);
    take_scales_and_zeros(parts, gptq_zeros(packing.bits, is_first_format), matrix);
    if (has_groups) parts.take_groups(".g_idx", matrix);
    return parts.source(".weight", std::move(matrix));
  };
  return {{".qweight"}, open};
}

QuantizedLayout awq(const Fields& quantization) {
  read_format(quantization, {"gemm"});
  if (quantization.text("backend") == "llm-awq")
    quantization.refuse("backend", "its layout is not gemm", kUseUnquantized);
  if (quantization.integer("bits", 1, 32, 4) != 4) quantization.refuse("bits", "only 4 is supported", kUseUnquantized);
  const auto open = [group_size = read_group_size(quantization)](MatrixParts& parts) {
    const Packing packing{.along_rows = true, .transposed = true, .awq_order = true};
    const Extents stored = parts.shape(".qweight", 2);
    QuantizedMatrix matrix{.rows = stored[1] * 8, .columns = stored[0], .group_columns = group_size};
    matrix.codes = packed_rows(parts.take(".qweight", {"I32"}, stored), packing);
    take_scales_and_zeros(parts, packing, matrix);
    return parts.source(".weight", std::move(matrix));
  };
  return {{".qweight"}, open};
}

// A layer's stacked experts, NAME_proj, have a grid of scales for each expert in NAME_proj_scale_inv. Without blocks,
// the scales divide an expert's rows evenly.
std::shared_ptr<const TensorSource> open_fp8_experts(const Extents& block, MatrixParts& parts) {
  const Extents stored = parts.shape("_proj", 3), grid = parts.shape("_proj_scale_inv", 3);
  const int64_t rows = stored[1];
  const Extents group = block.empty() && grid[2] == 1 && rows % grid[1] == 0 ? Extents{rows / grid[1], stored[2]}
                        : block.empty()                                      ? Extents{128, 128}
                                                                             : block;
  const int64_t group_rows = group[0], groups_down = ceil_div(rows, group_rows);
  QuantizedMatrix matrix{.rows = stored[0] * rows, .columns = stored[2], .group_columns = group[1]};
  matrix.codes = plain_rows(parts.take("_proj", {"F8_E4M3", "F8_E5M2"}, stored));
  const RowReader scales = plain_rows(
      parts.take("_proj_scale_inv", MatrixParts::kScaleTypes, {stored[0], groups_down, matrix.grid().back()}));
  matrix.scales = [=](int64_t row, std::span<float> out) {
    scales(row / rows * groups_down + row % rows / group_rows, out);
  };
  return parts.source("_proj", std::move(matrix), stored);
}

// A scale is for the whole matrix, for a row, or for a block. Despite its name, weight_scale_inv multiplies too.
QuantizedLayout fp8(const Fields& quantization) {
  Extents block;
  if (quantization.find("weight_block_size")) block = read_block_size(quantization, "weight_block_size");
  const auto open = [block](MatrixParts& parts) {
    if (parts.has("_proj_scale_inv")) return open_fp8_experts(block, parts);
    const char* scales = parts.has(".weight_scale_inv") ? ".weight_scale_inv" : ".weight_scale";
    const Extents stored = parts.shape(".weight", 2), grid = parts.peek(scales).shape;
    Extents group = block.empty() ? Extents{128, 128} : block;  // The default in `transformers`.
    if (grid == Extents{stored[0], 1} && block.empty()) group = {1, stored[1]};
    if (grid == Extents(grid.size(), 1)) group = stored;
    QuantizedMatrix matrix{stored[0], stored[1], group[0], group[1]};
    matrix.codes = plain_rows(parts.take(".weight", {"F8_E4M3", "F8_E5M2"}, stored));
    matrix.scales = plain_rows(parts.take(scales, MatrixParts::kScaleTypes, matrix.grid()));
    return parts.source(".weight", std::move(matrix));
  };
  return {{".weight_scale_inv", ".weight_scale", "_proj_scale_inv"}, open};
}

// NAME_blocks is experts x outputs x blocks x 16 bytes, and a block of 32 inputs has one exponent in NAME_scales. As in
// `transformers` and in an unquantised checkpoint, NAME is experts x inputs x outputs.
QuantizedLayout mxfp4(const Fields& /*quantization*/) {
  const auto open = [](MatrixParts& parts) {
    const Extents stored = parts.shape("_blocks", 4);
    const int64_t experts = stored[0], outputs = stored[1], blocks = stored[2], inputs = 32 * blocks;
    const std::byte* codes = parts.take("_blocks", {"U8"}, {experts, outputs, blocks, 16}).bytes.data();
    const std::byte* exponents = parts.take("_scales", {"U8"}, {experts, outputs, blocks}).bytes.data();
    QuantizedMatrix matrix{.rows = experts * inputs, .columns = outputs, .group_rows = 32};
    matrix.codes = [=](int64_t row, std::span<float> out) {
      for (int64_t output = 0; output < outputs; ++output) {
        out[output] = e2m1_at(codes, (row / inputs * outputs + output) * inputs + row % inputs);
      }
    };
    matrix.scales = [=](int64_t row, std::span<float> out) {
      for (int64_t output = 0; output < outputs; ++output) {
        out[output] =
            from_e8m0(std::to_integer<uint8_t>(exponents[(row / blocks * outputs + output) * blocks + row % blocks]));
      }
    };
    return parts.source("", std::move(matrix), {experts, inputs, outputs});
  };
  return {{"_blocks"}, open};
}

constexpr std::pair<const char*, QuantizedLayout (*)(const Fields&)> kMethods[] = {
    {"awq", awq},        {"compressed-tensors", compressed_tensors_layout},
    {"fbgemm_fp8", fp8}, {"fp8", fp8},
    {"gptq", gptq},      {"mxfp4", mxfp4}};

}  // namespace

Extents read_block_size(const Fields& fields, const char* key) {
  const Json* size = fields.find(key);
  const auto is_side = [](const Json& side) { return side.is_number_unsigned() && side >= 1 && side <= kMaxGroupSize; };
  if (!size || !size->is_array() || size->size() != 2 || !std::all_of(size->begin(), size->end(), is_side)) {
    fields.refuse(key, fmt::format("it must list two sizes from 1 to {}", with_commas(kMaxGroupSize)));
  }
  return size->get<Extents>();
}

std::optional<QuantizedLayout> quantized_layout_of(const Model& model) {
  if (model.quantization.empty()) return std::nullopt;
  const std::string source = model.folder / "config.json";
  const Json config = parse_object(model.config, source);
  const Fields quantization = *quantization_section(Fields(config, source + ": "));
  std::vector<std::string> names;
  for (const auto& [name, read] : kMethods) {
    if (quantization.text("quant_method") == name) return read(quantization);
    names.emplace_back(name);
  }
  quantization.refuse("quant_method", "only " + join(names) + " are supported", kUseUnquantized);
}

std::vector<std::shared_ptr<const TensorSource>> take_quantized(const QuantizedLayout& layout, StoredTensors& stored) {
  std::erase_if(stored, [](const auto& entry) {
    return std::ranges::any_of(kActivationParts, [&](std::string_view part) { return entry.first.ends_with(part); });
  });
  StoredTensors modules;
  for (const auto& [name, file] : stored) {
    for (const std::string& marker : layout.markers) {
      if (name.ends_with(marker)) modules.emplace(name.substr(0, name.size() - marker.size()), file);
    }
  }
  std::vector<std::shared_ptr<const TensorSource>> sources;
  for (const auto& [module, file] : modules) {
    MatrixParts parts(stored, module, file);
    sources.push_back(layout.open(parts));
  }
  return sources;
}

}  // namespace hardwire
