#include "models/network/checkpoint.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <stdexcept>

#include "models/network/weight_files.h"
#include "models/support/error.h"
#include "models/support/excerpt.h"
#include "models/support/progress.h"
#include "models/support/safetensors.h"
#include "models/support/text.h"

namespace hardwire {
namespace fs = std::filesystem;
namespace {

constexpr int64_t kPieceValues = 1 << 18;  // Converted, checked and released while they are in the processor's cache.
constexpr char kUseOriginal[] = "use the unquantised checkpoint; this one's shape can still be timed";

// Every F16 value, by its bits.
std::vector<float> half_values() {
  std::vector<float> values(1 << 16);
  for (int bits = 0; bits < 1 << 15; ++bits) {
    const int exponent = bits >> 10;
    const int fraction = bits & 1023;
    float value = std::ldexp(static_cast<float>(exponent == 0 ? 2 * fraction : 1024 + fraction), exponent - 25);
    if (exponent == 31) value = fraction == 0 ? std::numeric_limits<float>::infinity() : std::nanf("");
    values[bits] = value;
    values[bits + (1 << 15)] = -value;
  }
  return values;
}

void convert(const std::string& dtype, const std::byte* in, std::span<float> out) {
  const auto bits_at = [in](size_t index) {
    uint16_t bits = 0;
    std::memcpy(&bits, in + 2 * index, 2);
    return uint32_t{bits};
  };
  if (dtype == "F32") {
    std::memcpy(out.data(), in, out.size_bytes());
  } else if (dtype == "BF16") {
    for (size_t i = 0; i < out.size(); ++i) out[i] = std::bit_cast<float>(bits_at(i) << 16);
  } else {
    static const std::vector<float> kHalves = half_values();
    for (size_t i = 0; i < out.size(); ++i) out[i] = kHalves[bits_at(i)];
  }
}

// With no early exit, so that it vectorises.
bool all_finite(std::span<const float> values) {
  constexpr uint32_t kExponent = 0x7f800000;
  int bad = 0;
  for (const float value : values) bad |= (std::bit_cast<uint32_t>(value) & kExponent) == kExponent ? 1 : 0;
  return bad == 0;
}

std::string describe(const std::vector<int64_t>& shape) {
  std::vector<std::string> extents;
  extents.reserve(shape.size());
  for (const int64_t extent : shape) extents.push_back(std::to_string(extent));
  return "[" + join(extents) + "]";
}

void check_tensor(const StoredTensor& tensor, const TensorShape& wanted, const std::string& file) {
  if (tensor.dtype != "F32" && tensor.dtype != "F16" && tensor.dtype != "BF16") {
    throw InputError(fmt::format("{}: {} is {}; only F32, F16 and BF16 are supported", file, wanted.name, tensor.dtype),
                     tensor.dtype == "F64" ? "save it as F32" : kUseOriginal);
  }
  std::vector<int64_t> shape = {wanted.rows, wanted.columns};
  if (wanted.kind != TensorShape::Kind::kMatrix) shape.erase(shape.begin());
  if (tensor.shape != shape) {
    throw InputError(fmt::format("{}: {} has the shape {}, and config.json implies {}", file, wanted.name,
                                 describe(tensor.shape), describe(shape)),
                     "check that the config and the weights are of the same model");
  }
}

int64_t row_count(const StoredTensor& tensor) { return tensor.shape.size() == 2 ? tensor.shape[0] : 1; }
int64_t rows_in_a_piece(const TensorShape& tensor) { return std::max<int64_t>(1, kPieceValues / tensor.columns); }

}  // namespace

Checkpoint::Checkpoint(const Model& model) : shape_(model.shape) {
  require_values(shape_, model.name);
  if (!model.quantization.empty()) {
    throw InputError(fmt::format("{} is already quantised, with {}", model.name, model.quantization), kUseOriginal);
  }
  if (model.folder.empty()) weights_entry({}, model.name);
  open_files(model.folder);
  std::erase_if(places_, [](const auto& entry) { return entry.first.ends_with(".rotary_emb.inv_freq"); });
  if (shape_.tied_head) merge_tied_head();
  check_tensors(model.folder);
}

void Checkpoint::open_files(const fs::path& folder) {
  if (weights_entry(list_folder(folder), folder) == kWeightsFile) {
    const auto file = std::make_shared<const SafetensorsFile>(folder / kWeightsFile);
    for (const auto& [name, tensor] : file->tensors()) places_[name] = {file, &tensor};
    return;
  }
  std::map<std::string, std::shared_ptr<const SafetensorsFile>> shards;
  for (const auto& [name, shard] : read_index(folder / kIndexFile)) {
    const fs::path path = folder / shard;
    std::error_code ignored;
    auto& file = shards[shard];
    if (!file && !fs::exists(path, ignored)) {
      throw InputError(fmt::format("the shard {} is missing", path.string()), "finish the download");
    }
    if (!file) file = std::make_shared<const SafetensorsFile>(path);
    places_[name] = {file, file->find(name)};
    if (places_[name].tensor == nullptr) {
      throw InputError(fmt::format("{} lacks {}, which the index puts there", path.string(), excerpt(name, 255)),
                       "download the index and the shards again, from one revision");
    }
  }
}

// A tied matrix may be stored under either name, or both.
void Checkpoint::merge_tied_head() {
  const std::string name = "lm_head.weight";
  if (!places_.contains(name)) return;
  const TensorShape embedding = shape_.embedding();
  if (!places_.emplace(embedding.name, places_[name]).second) {
    for (const Place& place : {places_[name], places_[embedding.name]}) {
      check_tensor(*place.tensor, {place.tensor->name, embedding.rows, embedding.columns}, place.file->path());
    }
    const int64_t step = rows_in_a_piece(embedding);
    for (int64_t row = 0; row < embedding.rows; row += step) {
      const int64_t rows = std::min(step, embedding.rows - row);
      std::vector<float> ours(rows * embedding.columns);
      std::vector<float> theirs(ours.size());
      read_rows(embedding.name, row, rows, ours.data());
      read_rows(name, row, rows, theirs.data());
      if (ours == theirs) continue;
      throw InputError(fmt::format("{}: {} differs from {}, to which config.json ties it",
                                   places_[name].file->path().string(), name, embedding.name),
                       "set tie_word_embeddings to false to use both");
    }
  }
  places_.erase(name);
}

void Checkpoint::check_tensors(const std::string& folder) const {
  auto unexplained = places_;
  for (const TensorShape& wanted : shape_.tensors()) {
    const auto found = unexplained.extract(wanted.name);
    if (!found) {
      const bool head = !shape_.tied_head && wanted.name == shape_.head().name;
      throw InputError(fmt::format("{} lacks the tensor {}", folder, wanted.name),
                       head ? "if the head is the embedding, set tie_word_embeddings to true in config.json"
                            : "check that the config and the weights are of the same, unquantised model");
    }
    check_tensor(*found.mapped().tensor, wanted, found.mapped().file->path());
  }
  if (unexplained.empty()) return;
  const auto& [name, place] = *unexplained.begin();
  throw InputError(fmt::format("{} holds the tensor {}, which nothing in config.json explains",
                               place.file->path().string(), excerpt(name, 255)),
                   "leaving it out could change the model; check the config, and merge any adapter first");
}

std::vector<float> Checkpoint::read(const std::string& tensor) const {
  if (tensor.empty()) return {};
  const StoredTensor& stored = *places_.at(tensor).tensor;
  std::vector<float> values(row_count(stored) * stored.shape.back());
  read_rows(tensor, 0, row_count(stored), values.data());
  return values;
}

void Checkpoint::read_rows(const std::string& tensor, int64_t first_row, int64_t rows, float* out) const {
  const Place& place = places_.at(tensor);
  const StoredTensor& stored = *place.tensor;
  if (first_row < 0 || rows < 0 || rows > row_count(stored) - first_row) {
    throw std::out_of_range(fmt::format("{} has no {} rows from row {}", tensor, rows, first_row));
  }
  const int64_t columns = stored.shape.back();
  const int64_t value_bytes = stored.dtype == "F32" ? 4 : 2;
  for (int64_t done = 0; done < rows * columns; done += kPieceValues) {
    const int64_t first = first_row * columns + done;
    const std::span<float> values(out + done, std::min(kPieceValues, rows * columns - done));
    const auto bytes = stored.bytes.subspan(first * value_bytes, values.size() * value_bytes);
    convert(stored.dtype, bytes.data(), values);
    place.file->release(bytes);
    if (all_finite(values)) continue;
    const auto bad = std::ranges::find_if(values, [](float value) { return !std::isfinite(value); });
    const int64_t index = first + (bad - values.begin());
    throw InputError(fmt::format("{}: {} holds {} at row {}, column {}", place.file->path().string(), stored.name,
                                 std::isnan(*bad) ? "NaN" : "infinity", index / columns, index % columns),
                     "the checkpoint is damaged, or overflowed when it was converted; get it again");
  }
}

void Checkpoint::check_values() const {
  Progress progress("checking the weights", shape_.parameters());
  std::vector<float> piece;
  for (const TensorShape& tensor : shape_.tensors()) {
    const int64_t step = rows_in_a_piece(tensor);
    for (int64_t row = 0; row < tensor.rows; row += step) {
      const int64_t rows = std::min(step, tensor.rows - row);
      piece.resize(rows * tensor.columns);
      read_rows(tensor.name, row, rows, piece.data());
      progress.advance(std::ssize(piece));
    }
  }
}

}  // namespace hardwire
