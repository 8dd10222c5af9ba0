// Small PEFT adapters for the checkpoints of tiny_config.
#pragma once

#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "models/support/file.h"
#include "models/support/json.h"
#include "models/support/random.h"
#include "models/support/safetensors.h"

namespace hardwire::testing {

using TensorSizes = std::map<std::string, std::vector<int64_t>>;
using TensorValues = std::map<std::string, std::vector<float>>;

inline const TensorSizes kFirstQuery = {{"model.layers.0.self_attn.q_proj.lora_A.weight", {2, 64}},
                                        {"model.layers.0.self_attn.q_proj.lora_B.weight", {64, 2}}};

// `changes` replaces keys of a config that fits kFirstQuery, with a scale of 3. Gives the values, which are seeded.
inline TensorValues write_adapter(const std::filesystem::path& folder, const std::string& changes = "{}",
                                  const TensorSizes& sizes = kFirstQuery) {
  Json config =
      Json::parse(R"({"peft_type": "LORA", "r": 2, "lora_alpha": 6, "target_modules": ["0.self_attn.q_proj"]})");
  config.update(Json::parse(changes));
  write_file(folder / "adapter_config.json", to_text(config));
  std::vector<TensorInfo> declared;
  for (const auto& [name, size] : sizes) declared.push_back({"base_model.model." + name, "F32", size});
  SafetensorsWriter writer(folder / "adapter_model.safetensors", declared);
  Random random(1);
  TensorValues all;
  for (const auto& [name, size] : sizes) {
    std::vector<float>& values = all[name];
    values.resize(size.size() == 2 ? size[0] * size[1] : size[0]);
    for (float& value : values) value = static_cast<float>(0.2 * random.normal());
    writer.write(std::as_bytes(std::span(values)));
  }
  writer.finish();
  return all;
}

}  // namespace hardwire::testing
