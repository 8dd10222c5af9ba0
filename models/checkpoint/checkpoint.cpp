#include "models/checkpoint/checkpoint.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <set>
#include <stdexcept>
#include <utility>

#include "models/checkpoint/adapter.h"
#include "models/checkpoint/quantized_layouts.h"
#include "models/checkpoint/stored_names.h"
#include "models/checkpoint/weight_files.h"
#include "models/support/error.h"
#include "models/support/excerpt.h"
#include "models/support/hash.h"
#include "models/support/progress.h"

namespace hardwire {
namespace fs = std::filesystem;
namespace {

int64_t rows_in_a_piece(const TensorShape& tensor) { return std::max<int64_t>(1, kPieceValues / tensor.columns); }

StoredTensors open_files(const Model& model) {
  const fs::path entry = model.folder / weights_entry(list_folder(model.folder), model.folder, model.weights_file);
  StoredTensors tensors;
  if (!is_index(entry.native())) {
    const auto file = std::make_shared<const SafetensorsFile>(entry);
    for (const auto& [name, tensor] : file->tensors()) tensors.emplace(name, file);
    return tensors;
  }
  std::map<std::string, std::shared_ptr<const SafetensorsFile>> shards;
  for (const auto& [name, shard] : read_index(entry)) {
    const fs::path path = model.folder / shard;
    if (!shards.contains(shard)) {
      std::error_code ignored;
      if (!fs::exists(path, ignored)) {
        throw InputError(fmt::format("the shard {} is missing", path.string()), "finish the download");
      }
      shards[shard] = std::make_shared<const SafetensorsFile>(path);
    }
    if (!shards[shard]->find(name)) {
      throw InputError(fmt::format("{} lacks {}, which the index puts there", path.string(), excerpt(name, 255)),
                       "download the index and the shards again, from one revision");
    }
    tensors.emplace(name, shards[shard]);
  }
  return tensors;
}

// AutoGPTQ long saved a bias of zeros for every matrix that has none.
void drop_empty_biases(const std::vector<TensorShape>& expected, StoredTensors& stored) {
  std::set<std::string> wanted;
  for (const TensorShape& tensor : expected) wanted.insert(tensor.name);
  std::erase_if(stored, [&](const auto& entry) {
    const auto& [name, file] = entry;
    return name.ends_with(".bias") && !wanted.contains(text_model_name(name)) &&
           std::ranges::all_of(file->find(name)->bytes, [](std::byte byte) { return byte == std::byte{0}; });
  });
}

LazyTensors decode_files(const Model& model) {
  const std::optional<QuantizedLayout> layout = quantized_layout_of(model);
  StoredTensors stored = open_files(model);
  std::erase_if(stored, [&](const auto& entry) { return is_unread(model.shape, entry.first); });
  LazyTensors tensors;
  if (layout) {
    for (const auto& source : take_quantized(*layout, stored)) tensors.merge(lazy_tensors_of(source));
    if (tensors.empty()) {
      throw InputError(fmt::format("{}: the config says that the weights are quantised with {}, but no tensor is",
                                   model.folder.string(), model.quantization),
                       "remove quantization_config from config.json if the weights are floats");
    }
    drop_empty_biases(model.tensors, stored);
  }
  for (const auto& [name, file] : stored) {
    if (tensors.emplace(name, lazy_tensor(float_source(file), name, file->find(name)->shape)).second) continue;
    throw InputError(fmt::format("{} holds {} both as floats and quantised", model.folder.string(), excerpt(name, 255)),
                     "download the index and the shards again, from one revision");
  }
  return tensors;
}

// A tied matrix may be stored under either name, or both. This function leaves the matrix under the embedding's name.
void merge_tied_head(const TensorShape& embedding, FloatTensors& tensors) {
  const auto head = tensors.extract(kHeadTensor);
  if (!head || tensors.emplace(embedding.name, head.mapped()).second) return;
  const FloatTensor& stored = tensors.at(embedding.name);
  head.mapped().check(embedding, kConfigFile);
  stored.check(embedding, kConfigFile);
  const int64_t step = rows_in_a_piece(embedding);
  for (int64_t row = 0; row < embedding.rows; row += step) {
    const int64_t rows = std::min(step, embedding.rows - row);
    std::vector<float> ours(rows * embedding.columns);
    std::vector<float> theirs(ours.size());
    stored.read_rows(row, rows, ours.data());
    head.mapped().read_rows(row, rows, theirs.data());
    if (ours == theirs) continue;
    throw InputError(fmt::format("{}: {} differs from {}, to which config.json ties it", head.mapped().source_name(),
                                 kHeadTensor, embedding.name),
                     "set tie_word_embeddings to false to use both");
  }
}

void check_tensors(const std::vector<TensorShape>& expected, FloatTensors unexplained, const std::string& source) {
  for (const TensorShape& wanted : expected) {
    const auto found = unexplained.extract(wanted.name);
    if (!found) {
      throw InputError(fmt::format("{} lacks the tensor {}", source, wanted.name),
                       wanted.name == kHeadTensor
                           ? "if the head is the embedding, set tie_word_embeddings to true in config.json"
                           : "check that the config and the weights are of the same model");
    }
    found.mapped().check(wanted, kConfigFile);
  }
  if (unexplained.empty()) return;
  const auto& [name, tensor] = *unexplained.begin();
  throw InputError(fmt::format("{} holds the tensor {}, which nothing in config.json explains", tensor.source_name(),
                               excerpt(name, 255)),
                   "leaving the tensor out could change the model; check the config, and merge any adapter first");
}

}  // namespace

Checkpoint::Checkpoint(const Model& model) : shape_(model.shape), expected_(model.tensors) {
  require_values(shape_, model.name);
  if (model.folder.empty() && !model.source) weights_entry({}, model.name);  // Says that the model has no weights.
  LazyTensors found = model.source ? lazy_tensors_of(model.source) : decode_files(model);
  std::erase_if(found, [&](const auto& entry) { return is_unread(shape_, entry.first); });

  const TensorShape& embedding = expected_.front();
  std::vector<TensorShape> stored = expected_;
  if (model.adapter_unties_head) stored.pop_back();
  restore_names(shape_, stored, found);
  for (auto& [name, tensor] : found) tensors_.emplace(name, to_float_tensor(std::move(tensor)));
  if (shape_.tied_head || model.adapter_unties_head) merge_tied_head(embedding, tensors_);
  check_tensors(stored, tensors_, model.source ? model.source->name() : model.folder.string());
  if (model.adapter_unties_head) tensors_.emplace(kHeadTensor, tensors_.at(embedding.name));

  if (model.adapter.empty()) return;
  adapter_ = std::make_shared<const Adapter>(model);
  FloatTensors replacements = adapter_->replacements();
  if (shape_.tied_head) merge_tied_head(embedding, replacements);
  for (const auto& [name, tensor] : replacements) tensors_.at(name) = tensor;
}

std::vector<float> Checkpoint::read(const std::string& tensor) const {
  const FloatTensor& stored = tensors_.at(tensor);
  std::vector<float> values(stored.rows() * stored.columns());
  read_rows(tensor, 0, stored.rows(), values.data());
  return values;
}

void Checkpoint::read_rows(const std::string& tensor, int64_t first_row, int64_t rows, float* out) const {
  tensors_.at(tensor).read_rows(first_row, rows, out);
  if (adapter_) adapter_->add_update(tensor, first_row, rows, out);
}

void Checkpoint::read_slice(const std::string& tensor, int64_t first_row, int64_t first_column, int64_t columns,
                            std::span<float> out) const {
  const int64_t rows = std::ssize(out) / columns, stored_columns = tensors_.at(tensor).columns();
  if (first_column < 0 || columns > stored_columns - first_column) {
    throw std::out_of_range(fmt::format("{} has no {} columns from column {}", tensor, columns, first_column));
  }
  if (columns == stored_columns) return read_rows(tensor, first_row, rows, out.data());
  std::vector<float> whole_row(stored_columns);
  for (int64_t row = 0; row < rows; ++row) {
    read_rows(tensor, first_row + row, 1, whole_row.data());
    std::copy_n(&whole_row[first_column], columns, &out[row * columns]);
  }
}

std::string Checkpoint::check_values() const {
  constexpr int64_t kRowsAtOnce = 256;  // Images store the checksum, which depends on this.
  Progress progress("checking the weights", count_elements(expected_));
  std::string checksums;
  std::vector<float> piece;
  for (const TensorShape& tensor : expected_) {
    for (int64_t row = 0; row < tensor.rows; row += kRowsAtOnce) {
      const int64_t rows = std::min(kRowsAtOnce, tensor.rows - row);
      piece.resize(rows * tensor.columns);
      read_rows(tensor.name, row, rows, piece.data());
      checksums += hash_bytes(std::as_bytes(std::span(piece)));
      progress.advance(std::ssize(piece));
    }
  }
  return hash_text(checksums);
}

}  // namespace hardwire
