#include "models/checkpoint/adapter.h"

#include <fmt/core.h>

#include <utility>

#include "models/checkpoint/adapter_config.h"
#include "models/checkpoint/weight_files.h"
#include "models/support/error.h"
#include "models/support/excerpt.h"

namespace hardwire {
namespace fs = std::filesystem;
namespace {

constexpr char kSameRun[] = "check that the adapter's two files are from one run, and were trained on this model";

// Without the prefix of `peft`'s wrapper, which `transformers` may leave out.
FloatTensors open_adapter(const fs::path& folder) {
  if (const FileNames files = list_folder(folder); !files.contains(kAdapterFile)) {
    throw InputError(
        fmt::format("{} has {} but no {}", folder.string(), kAdapterConfigFile, kAdapterFile),
        files.contains("adapter_model.bin")
            ? "adapter_model.bin is a PyTorch pickle; load it with `peft`, whose save_pretrained writes safetensors"
            : "add that file, or remove the adapter's config if the weights already include the adapter");
  }
  constexpr std::string_view kPrefix = "base_model.model.";
  FloatTensors tensors;
  for (const auto& [name, tensor] : tensors_of(open_safetensors(folder / kAdapterFile))) {
    const std::string bare = name.substr(name.starts_with(kPrefix) ? kPrefix.size() : 0);
    if (tensors.emplace(bare, tensor).second) continue;
    throw InputError(fmt::format("{} holds {} twice", tensor.source_name(), excerpt(bare, 255)), kSameRun);
  }
  return tensors;
}

std::vector<float> read_scaled(const FloatTensor& matrix, double scale, bool transposed) {
  const int64_t rows = matrix.rows(), columns = matrix.columns();
  std::vector<float> stored(rows * columns), values(stored.size());
  matrix.read_rows(0, rows, stored.data());
  for (int64_t i = 0; i < rows * columns; ++i) {
    values[transposed ? i % columns * rows + i / columns : i] = static_cast<float>(stored[i] * scale);
  }
  return values;
}

}  // namespace

Adapter::Adapter(const Model& model) : file_(model.adapter_folder / kAdapterFile) {
  const AdapterConfig config = read_adapter_config(model);
  FloatTensors unexplained = open_adapter(model.adapter_folder);
  const auto take = [&](const TensorShape& wanted, const char* implied_by) {
    const auto found = unexplained.extract(wanted.name);
    if (!found) {
      throw InputError(fmt::format("{} lacks the tensor {}, which {} implies", file_, wanted.name, kAdapterConfigFile),
                       kSameRun);
    }
    found.mapped().check(wanted, implied_by);
    return found.mapped();
  };

  for (const TensorShape& tensor : untied_tensors(model)) {
    // A target's own tensors are saved one level down: trained biases, and an embedding or head in case it was resized.
    const std::string module = module_of(tensor.name);
    TensorShape whole = tensor;
    if (config.targets.contains(module + ".weight")) whole.name.insert(module.size(), ".base_layer");
    if (config.saved.contains(tensor.name) || unexplained.contains(whole.name)) {
      replacements_.emplace(tensor.name, take(whole, kConfigFile));
    }

    if (!config.targets.contains(tensor.name)) continue;
    const auto [rank, scale] = config.targets.at(tensor.name);
    Update& update = updates_[tensor.name] = {rank, tensor.columns};
    if (tensor.name == model.tensors.front().name) {
      // An embedding's rows are its inputs, so its update is the transpose of B A.
      update.left =
          read_scaled(take({module + ".lora_embedding_A", rank, tensor.rows}, kAdapterConfigFile), scale, true);
      update.right =
          read_scaled(take({module + ".lora_embedding_B", tensor.columns, rank}, kAdapterConfigFile), 1, true);
    } else {
      update.right = read_scaled(take({module + ".lora_A.weight", rank, tensor.columns}, kAdapterConfigFile), 1, false);
      update.left = read_scaled(take({module + ".lora_B.weight", tensor.rows, rank}, kAdapterConfigFile), scale, false);
    }
  }
  if (unexplained.empty()) return;
  throw InputError(fmt::format("{} holds the tensor {}, which nothing in {} explains", file_,
                               excerpt(unexplained.begin()->first, 255), kAdapterConfigFile),
                   kSameRun);
}

void Adapter::add_update(const std::string& tensor, int64_t first_row, int64_t rows, float* values) const {
  if (!updates_.contains(tensor)) return;
  const auto& [rank, columns, left, right] = updates_.at(tensor);
  for (int64_t row = first_row; row < first_row + rows; ++row, values += columns) {
    for (int64_t k = 0; k < rank; ++k) {
      const float weight = left[row * rank + k];
      const float* direction = &right[k * columns];
      for (int64_t column = 0; column < columns; ++column) values[column] += weight * direction[column];
    }
    if (all_finite({values, values + columns})) continue;
    throw InputError(fmt::format("{}: the update makes row {} of {} overflow", file_, row, tensor), kSameRun);
  }
}

}  // namespace hardwire
