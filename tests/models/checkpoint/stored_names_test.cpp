// Checkpoints of experts as they are published and saved: stacked, renamed, in FP8, and beside other models' tensors.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "compiler/import/seeded.h"
#include "models/checkpoint/checkpoint.h"
#include "models/checkpoint/tensor_source.h"
#include "models/support/file.h"
#include "models/support/json.h"
#include "models/support/random.h"
#include "models/support/safetensors.h"
#include "models/support/unicode.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"

namespace hardwire::testing {
namespace {

using ::testing::HasSubstr;

class StoredNames : public ::testing::Test {
 protected:
  struct Tensor {
    Extents extents;
    std::vector<float> values;  // As they should be read.
    std::vector<uint8_t> fp8;   // If set, these are stored.
  };

  // The tensors of a seeded model, under the family's names.
  void start(const std::string& family, const std::string& model_type = "") {
    config = read_json(source_dir() / "tests/compiler/import/logits" / (family + ".json")).at("config");
    if (!model_type.empty()) config["model_type"] = model_type;
    const Model model = seeded_model(config.dump());
    const Checkpoint checkpoint(model);
    stored.clear();
    for (const TensorShape& tensor : model.tensors)
      stored[tensor.name] = {tensor.extents(), checkpoint.read(tensor.name)};
    expected = stored;
  }

  void rename(const std::string& from, const std::string& to) {
    std::map<std::string, Tensor> renamed;
    for (const auto& [name, tensor] : stored) renamed[replace_all(name, from, to)] = tensor;
    stored = renamed;
  }

  // In each layer that has experts, joins these matrices of them all into one tensor.
  void stack(const std::vector<std::string>& matrices, const std::string& whole, bool transposes = false) {
    for (int layer = 0; layer < 8; ++layer) {
      const std::string module = "model.layers." + std::to_string(layer) + ".mlp.experts.";
      const auto name_of = [&](int expert, const std::string& matrix) {
        return fmt::format("{}{}.{}.weight", module, expert, matrix);
      };
      Tensor all;
      for (int expert = 0; stored.contains(name_of(expert, matrices[0])); ++expert) {
        std::vector<float> own;
        int64_t columns = 0;
        for (const std::string& matrix : matrices) {
          const Tensor part = stored.extract(name_of(expert, matrix)).mapped();
          own.insert(own.end(), part.values.begin(), part.values.end());
          columns = part.extents[1];
        }
        const int64_t rows = std::ssize(own) / columns;
        for (int64_t i = 0; i < std::ssize(own); ++i)
          all.values.push_back(own[transposes ? i % rows * columns + i / rows : i]);
        all.extents = {expert + 1, transposes ? columns : rows, transposes ? rows : columns};
      }
      if (!all.values.empty()) stored[module + whole] = all;
    }
  }

  void stack_experts(bool transposes = false) {
    stack({"gate_proj", "up_proj"}, "gate_up_proj", transposes);
    stack({"down_proj"}, "down_proj", transposes);
  }

  // Gives each expert's matrix new values, from E4M3 codes and a scale for each block of 16 x 16 or of what is left.
  void quantize_experts() {
    config["quantization_config"] = {{"quant_method", "fp8"}, {"weight_block_size", {16, 16}}};
    Random random(1);
    std::map<std::string, Tensor> all_scales;
    for (auto& [name, tensor] : stored) {
      if (name.find(".experts.") == std::string::npos) continue;
      const int64_t rows = tensor.extents.rbegin()[1], columns = tensor.extents.back();
      const int64_t down = (rows + 15) / 16, across = (columns + 15) / 16;
      Tensor& scales = all_scales[name + "_scale_inv"] = {tensor.extents};
      scales.extents.rbegin()[1] = down;
      scales.extents.back() = across;
      scales.values.resize(tensor.values.size() / (rows * columns) * down * across);
      for (float& scale : scales.values) scale = static_cast<float>(random.between(1, 100));
      for (int64_t i = 0; i < std::ssize(tensor.values); ++i) {
        const int code = tensor.fp8.emplace_back(random.between(8, 126));
        const int64_t row = i / columns, block = (row / rows * down + row % rows / 16) * across + i % columns / 16;
        tensor.values[i] = std::ldexp(static_cast<float>(8 + code % 8), code / 8 - 10) * scales.values[block];
      }
    }
    stored.merge(all_scales);
  }

  Checkpoint open() const {
    std::vector<TensorInfo> infos;
    infos.reserve(stored.size());
    for (const auto& [name, tensor] : stored)
      infos.push_back({name, tensor.fp8.empty() ? "F32" : "F8_E4M3", tensor.extents});
    SafetensorsWriter writer(folder / "model.safetensors", infos, {}, 1);
    for (const auto& [name, tensor] : stored)
      writer.write(tensor.fp8.empty() ? std::as_bytes(std::span(tensor.values)) : std::as_bytes(std::span(tensor.fp8)));
    writer.finish();
    write_file(folder / "config.json", config.dump());
    return Checkpoint(open_model(folder.path()));
  }

  void expect_read() const {
    const Checkpoint checkpoint = open();
    for (const auto& [name, tensor] : expected) EXPECT_TRUE(checkpoint.read(name) == tensor.values) << name;
  }

  TempFolder folder;
  Json config;
  std::map<std::string, Tensor> stored, expected;
};

TEST_F(StoredNames, StackedExpertsReadAsOneTensorEach) {
  for (const char* family : {"qwen3_moe", "deepseek_v3", "qwen3_5_moe_text"}) {
    start(family);
    stack_experts();
    expect_read();
  }
  for (const char* family : {"mixtral", "minimax_m2"}) {
    start(family);
    rename("block_sparse_moe", "mlp");
    stack({"w1", "w3"}, "gate_up_proj");
    stack({"w2"}, "down_proj");
    expect_read();
  }
  start("granitemoe");
  rename("input_linear.weight", "experts.gate_up_proj");
  rename("output_linear.weight", "experts.down_proj");
  rename("router.layer", "router");
  expect_read();
}

TEST_F(StoredNames, Qwen3VlHasItsExpertsEitherWayRound) {
  for (const bool transposes : {true, false}) {
    start("qwen3_moe", "qwen3_vl_moe_text");
    stack_experts(transposes);
    rename("model.", "model.language_model.");
    stored["model.visual.pos_embed.weight"] = {{1}, {1}};
    config = {{"model_type", "qwen3_vl_moe"}, {"text_config", config}};
    expect_read();
  }
}

TEST_F(StoredNames, AStackThatDoesNotFitIsRefusedByName) {
  start("qwen3_moe");
  stack_experts(/*transposes=*/true);
  EXPECT_THAT(
      refusal([&] { open(); }),
      HasSubstr("gate_up_proj stacks the experts in the shape [8, 64, 80], and config.json implies [8, 80, 64]"));
  start("qwen3_moe");
  stack_experts();
  stored.insert(*expected.find("model.layers.1.mlp.experts.3.up_proj.weight"));
  EXPECT_THAT(refusal([&] { open(); }), HasSubstr("experts.3.up_proj.weight both alone and in"));
}

// The tensors that are not read lack their scales or their codes, which would be an error in any other.
TEST_F(StoredNames, Fp8ExpertsOpenBesideAPredictionLayer) {
  start("deepseek_v3");
  config["num_nextn_predict_layers"] = 1;
  quantize_experts();
  for (auto& [name, tensor] : expected) tensor = stored.at(name);
  stored["model.layers.2.eh_proj.weight_scale_inv"] = {{1, 1}, {1}};
  stored["model.layers.2.mlp.experts.0.up_proj.weight"] = {{1, 1}, {}, {8}};
  expect_read();
}

TEST_F(StoredNames, StackedFp8ExpertsOpenInAMultimodalModel) {
  start("qwen3_moe", "qwen3_vl_moe_text");
  stack_experts(/*transposes=*/true);
  quantize_experts();
  const std::vector<float> down = stored.at("model.layers.1.mlp.experts.down_proj").values;
  rename("model.", "model.language_model.");
  stored["model.visual.merger.weight_scale_inv"] = {{1, 1}, {1}};
  config = {
      {"model_type", "qwen3_vl_moe"}, {"text_config", config}, {"quantization_config", config["quantization_config"]}};
  const std::vector<float> read = open().read("model.layers.1.mlp.experts.5.down_proj.weight");
  for (int i = 0; i < 64 * 40; ++i) ASSERT_EQ(read[i], down[(5 * 40 + i % 40) * 64 + i / 40]) << i;
}

// A quantiser's biases of zeros are dropped, but not those that the model has.
TEST_F(StoredNames, AQuantisedMultimodalModelKeepsItsOwnZeroBiases) {
  start("deepseek_v3");
  quantize_experts();
  for (auto& [name, tensor] : expected) {
    if (name.ends_with(".bias")) std::ranges::fill(stored.at(name).values, 0);
    tensor = stored.at(name);
  }
  rename("model.", "language_model.model.");
  rename("lm_head", "language_model.lm_head");
  config["model_type"] = "kimi_k2";
  config = {{"model_type", "kimi_k25"}, {"text_config", config}};
  expect_read();
}

}  // namespace
}  // namespace hardwire::testing
