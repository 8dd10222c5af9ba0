#include "compiler/quantize/lora.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <optional>

#include "compiler/interpret/derive.h"
#include "models/checkpoint/adapter.h"
#include "models/image/host_transfers.h"
#include "models/numerics/low_rank.h"
#include "models/support/error.h"
#include "models/support/safetensors.h"

namespace hardwire {
namespace {

constexpr char kMergeFirst[] =
    "put the adapter's files beside the checkpoint and compile that, which merges it into the ROM";

// What is folded into a matrix: a norm's gain, and the parts of its Rebalance that act on an update too.
struct Folded {
  std::vector<float> gain;
  Rebalance rebalance;
};

constexpr char kRows[] = ".rows", kColumns[] = ".columns", kHeads[] = ".heads";

Folded read_folded(const std::optional<SafetensorsFile>& file, const Matrix& matrix) {
  const auto read = [&](const char* suffix, size_t size, bool is_needed) {
    const StoredTensor* stored = file ? file->find(matrix.name + suffix) : nullptr;
    if (stored == nullptr && !is_needed) return std::vector<float>();
    std::vector<float> values(size);
    if (stored == nullptr || stored->bytes.size() != sizeof(float) * size)
      throw InputError("the image lacks the gain that is folded into " + matrix.name, "compile the chip again");
    std::memcpy(values.data(), stored->bytes.data(), stored->bytes.size());
    return values;
  };
  Folded folded{read("", matrix.columns, !matrix.from.input_gain.empty()),
                {.rows = read(kRows, matrix.rows, false), .columns = read(kColumns, matrix.columns, false)}};
  folded.gain.resize(matrix.columns, 1);
  if (const std::vector<float> heads = read(kHeads, 2, false); !heads.empty()) {
    const auto checked = [&](float head, int size) {
      if (head == 0 || (head >= 1 && head <= kMaxHeadDim && size % static_cast<int>(head) == 0))
        return static_cast<int>(head);
      throw InputError("the image has a wrong head size for " + matrix.name, "compile the chip again");
    };
    folded.rebalance.row_head = checked(heads[0], matrix.rows);
    folded.rebalance.column_head = checked(heads[1], matrix.columns);
  }
  return folded;
}

// The matrix's Derivation, applied to the two factors of its tensor's update.
LowRankUpdate derive_update(const Adapter::Update& update, const Matrix& matrix, const Folded& folded, int chip_rank) {
  const Derivation& from = matrix.from;
  const int64_t rows = matrix.rows, columns = matrix.columns;
  std::vector<float> down(update.rank * columns), up(rows * chip_rank);
  for (int64_t k = 0; k < update.rank; ++k) {
    const std::span<float> direction = std::span(down).subspan(k * columns, columns);
    for (int64_t column = 0; column < columns; ++column)
      direction[column] = update.right.at(k * update.columns + from.first_column + column) * folded.gain[column];
    if (from.rotate_inputs) Rotation(matrix.columns).apply(direction);
    folded.rebalance.apply_to_inputs(direction, matrix.columns);
    // With directions of unit length, the projection's values are of like size, and can share an exponent.
    const double length = std::sqrt(std::inner_product(direction.begin(), direction.end(), direction.begin(), 0.0));
    if (length == 0) continue;
    for (float& value : direction) value = static_cast<float>(value / length);
    for (int row = 0; row < rows; ++row) {
      const float weight = update.left.at((from.first_row + from.pattern.place_of(row)) * update.rank + k);
      up[row * chip_rank + k] = static_cast<float>(weight * length * from.scale * from.pattern.scale_of(row));
    }
  }
  if (from.rotate_outputs) Rotation(matrix.rows).apply_to_columns(up);
  folded.rebalance.apply_to_outputs(up, chip_rank);
  return {Int8Matrix::encode(chip_rank, matrix.columns, down), Int8Matrix::encode(matrix.rows, chip_rank, up)};
}

void check_adapter(const Design& design, const Adapter& adapter, const std::string& source) {
  if (!adapter.replacements().empty()) {
    throw InputError(fmt::format("{} replaces {} whole, and a LoRA unit holds only low-rank updates", source,
                                 adapter.replacements().begin()->first),
                     kMergeFirst);
  }
  const std::vector<int> adapted = adapted_matrices(design);
  const std::vector<Matrix>& matrices = design.program.matrices;
  for (const auto& [tensor, update] : adapter.updates()) {
    if (update.rank > design.arch.lora.rank) {
      throw InputError(fmt::format("{} has rank {} for {}, and the chip's lora.rank is {}", source, update.rank, tensor,
                                   design.arch.lora.rank),
                       fmt::format("compile with --set lora.rank={}", update.rank));
    }
    int users = 0, served = 0;
    for (int index = 0; index < std::ssize(matrices); ++index) {
      if (matrices[index].from.tensor != tensor) continue;
      ++users;
      served += std::ranges::binary_search(adapted, index) && !matrices[index].from.transposed ? 1 : 0;
    }
    if (users > 0 && served == users) continue;
    throw InputError(
        fmt::format("{} changes {}, and a LoRA unit serves no embedding, head, expert or matrix for each head", source,
                    tensor),
        kMergeFirst);
  }
}

}  // namespace

void write_folded_gains(const Design& design, const Checkpoint& checkpoint, const Balance& balance,
                        const std::filesystem::path& path) {
  std::vector<std::vector<float>> values;
  std::vector<TensorInfo> tensors;
  for (const int index : adapted_matrices(design)) {
    const Matrix& matrix = design.program.matrices[index];
    const auto add = [&](const char* suffix, std::vector<float> own) {
      if (own.empty()) return;
      tensors.push_back({matrix.name + suffix, "F32", {std::ssize(own)}});
      values.push_back(std::move(own));
    };
    const Rebalance& rebalance = balance.of(matrix.name);
    add("", read_input_gain(checkpoint, matrix));
    add(kRows, rebalance.rows);
    add(kColumns, rebalance.columns);
    add(kHeads, {static_cast<float>(rebalance.row_head), static_cast<float>(rebalance.column_head)});
  }
  SafetensorsWriter writer(path, tensors);
  for (const std::vector<float>& own : values) writer.write(std::as_bytes(std::span(own)));
  writer.finish();
}

std::vector<uint32_t> compile_adapter(const Image& image, const Model& model) {
  const Design& design = image.design;
  const Adapter adapter(model);
  check_adapter(design, adapter, model.adapter_folder.string());
  std::optional<SafetensorsFile> gains;
  if (std::filesystem::exists(image.folded_gains_file())) gains.emplace(image.folded_gains_file());

  std::vector<uint32_t> words;
  for (const int index : adapted_matrices(design)) {
    const Matrix& matrix = design.program.matrices[index];
    if (const auto update = adapter.updates().find(matrix.from.tensor); update != adapter.updates().end()) {
      derive_update(update->second, matrix, read_folded(gains, matrix), design.arch.lora.rank).append_to(words);
    } else {
      words.resize(words.size() + LowRankUpdate::words(design.arch.lora.rank, matrix.rows, matrix.columns));
    }
  }
  return words;
}

}  // namespace hardwire
