// A model in GGUF, as the Hugging Face checkpoint that llama.cpp's converter made it from.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "models/checkpoint/gguf_architectures.h"
#include "models/checkpoint/lazy_tensor.h"
#include "models/checkpoint/tensor_source.h"

namespace hardwire {

// Gives the tensors under their names in `transformers`, and with their rows in its order.
class GgufModel final : public TensorSource {
 public:
  // Reads only headers. `path` may be any part of a split model.
  explicit GgufModel(const std::filesystem::path& path);

  const std::string& config() const { return config_; }  // The text of a config.json.

  // A folder of the user's cache, named after the header. write_text_files puts the tokenizer's files there.
  std::filesystem::path folder() const;
  void write_text_files() const;

  std::string name() const override { return parts_.front()->name(); }
  std::map<std::string, Extents> tensors() const override;
  void check_type(const std::string& tensor) const override;
  void read(const std::string& tensor, int64_t first, std::span<float> out) const override;

 private:
  GgufParts parts_;
  std::string config_;
  LazyTensors tensors_;
};

}  // namespace hardwire
