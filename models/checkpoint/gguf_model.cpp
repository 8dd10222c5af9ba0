#include "models/checkpoint/gguf_model.h"

#include <mutex>
#include <utility>

#include "models/checkpoint/gguf_config.h"
#include "models/checkpoint/gguf_tensors.h"
#include "models/checkpoint/gguf_tokenizer.h"
#include "models/checkpoint/weight_files.h"
#include "models/support/cache_folder.h"
#include "models/support/hash.h"
#include "models/support/model_files.h"

namespace hardwire {
namespace fs = std::filesystem;
namespace {

constexpr int kMaxParts = 1024;

GgufParts open_parts(const fs::path& path) {
  GgufParts parts;
  parts.push_back(std::make_unique<const GgufFile>(path));
  const int count = parts.front()->metadata().integer("split.count", 0, kMaxParts, 0);
  if (count <= 1) return parts;
  const std::string stem = gguf_stem(path.filename());
  if (!path.stem().native().ends_with(fmt::format("-of-{:05}", count))) {
    throw InputError(fmt::format("{} is one of {} parts, but its name does not say which", path.string(), count),
                     fmt::format("name the parts NAME-00001-of-{:05}.gguf and so on", count));
  }
  parts.clear();
  size_t tensors = 0;
  for (int index = 0; index < count; ++index) {
    const fs::path part =
        path.parent_path() / fmt::format("{}-{:05}-of-{:05}{}", stem, index + 1, count, path.extension().string());
    if (std::error_code ignored; !fs::exists(part, ignored)) {
      throw InputError(fmt::format("the part {} is missing", part.string()), "finish the download");
    }
    const Fields metadata = parts.emplace_back(std::make_unique<const GgufFile>(part))->metadata();
    if (metadata.integer("split.no", 0, kMaxParts) != index) {
      metadata.refuse("split.no", fmt::format("the file's name implies {}", index), "download the parts again");
    }
    tensors += parts.back()->tensors().size();
    if (tensors <= kMaxGgufTensors) continue;
    throw InputError(fmt::format("the parts of {} have more than {} tensors, the limit", path.string(),
                                 with_commas(kMaxGgufTensors)));
  }
  return parts;
}

}  // namespace

GgufModel::GgufModel(const fs::path& path) : parts_(open_parts(path)) {
  const Json config = gguf_config(parts_);
  config_ = to_text(config);
  tensors_ = gguf_tensors(parts_, config);
}

fs::path GgufModel::folder() const { return cache_folder() / "gguf" / hash_text(parts_.front()->header()); }

// Always writes, since the files there may be from another release.
void GgufModel::write_text_files() const {
  static std::mutex writing;  // write_file keeps processes apart, but not threads.
  const std::scoped_lock lock(writing);
  const std::map<std::string, std::string> files = gguf_text_files(*parts_.front());
  const fs::path path = folder();
  if (std::error_code error; !fs::create_directories(path, error) && error) {
    throw InputError(
        fmt::format("cannot create {} for the tokenizer of {}: {}", path.string(), name(), error.message()),
        kCacheFolderHint);
  }
  for (const std::string_view file : kTokenizerFolderFiles) {
    if (std::error_code ignored; !files.contains(std::string(file))) fs::remove(path / file, ignored);
  }
  for (const auto& [file, text] : files) write_file(path / file, text);
}

std::map<std::string, Extents> GgufModel::tensors() const {
  std::map<std::string, Extents> all;
  for (const auto& [name, tensor] : tensors_) all.emplace(name, tensor.extents);
  return all;
}

// The config lacks RoPE's scaling if a tensor of it is cut off, so no values may be read then.
void GgufModel::check_type(const std::string& tensor) const {
  tensors_.at(tensor).check_type();
  for (const char* factors : {kGgufRopeTensor, kGgufLongRopeTensor, kGgufShortRopeTensor}) {
    if (const GgufFile* part = part_with(parts_, factors)) part->check_readable(factors);
  }
}

void GgufModel::read(const std::string& tensor, int64_t first, std::span<float> out) const {
  tensors_.at(tensor).read(first, out);
}

}  // namespace hardwire
