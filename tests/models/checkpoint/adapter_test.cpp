// PEFT adapters beside a checkpoint. OutsideReference.MatchesTransformersWithAdapters holds them to `peft` itself.
#include <gmock/gmock.h>

#include <cmath>

#include "compiler/import/model.h"
#include "compiler/import/seeded.h"
#include "models/checkpoint/adapter_config.h"
#include "models/checkpoint/checkpoint.h"
#include "tests/models/checkpoint/lora.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"

namespace hardwire::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Key;

constexpr char kQuery[] = "model.layers.0.self_attn.q_proj.weight";
constexpr char kEmbedding[] = "model.embed_tokens.weight";

class Lora : public ::testing::Test {
 protected:
  Checkpoint open() const { return Checkpoint(open_model(folder_.path())); }
  std::string opening() const {
    return refusal([&] { open().check_values(); });
  }
  TensorValues adapt(const std::string& changes = "{}", const TensorSizes& sizes = kFirstQuery) const {
    return write_adapter(folder_.path(), changes, sizes);
  }

  TempFolder folder_;
  const Model model_ =
      write_seeded_checkpoint(folder_.path(), tiny_config("qwen2", R"({"tie_word_embeddings": true})"));
  const Checkpoint base_{model_};
};

TEST_F(Lora, AddsItsScaledProductToItsTargetsAlone) {
  const std::pair<const char*, double> cases[] = {
      {"{}", 3},
      {R"({"use_rslora": true, "fan_in_fan_out": true, "use_dora": false})", 6 / std::sqrt(2)},
      {R"({"r": 16, "rank_pattern": {"proj": 4, "q_proj": 2}, "alpha_pattern": {"0\\..*": 1, "q_proj": 9}})", 0.5}};
  for (const auto& [changes, scale] : cases) {
    const TensorValues lora = adapt(changes);
    const std::vector<float>&a = lora.begin()->second, &b = lora.rbegin()->second;
    std::vector<float> expected = base_.read(kQuery);
    for (int i = 0; i < 64 * 64; ++i) {
      expected[i] += static_cast<float>(scale * (b[i / 64 * 2] * a[i % 64] + b[i / 64 * 2 + 1] * a[64 + i % 64]));
    }
    EXPECT_THAT(open().read(kQuery), ::testing::Pointwise(::testing::FloatNear(1e-6), expected)) << changes;
  }
  const Checkpoint merged = open();
  for (const TensorShape& tensor : model_.tensors) {
    EXPECT_EQ(merged.read(tensor.name) == base_.read(tensor.name), tensor.name != kQuery) << tensor.name;
  }
  std::vector<float> last_row(64);
  merged.read_rows(kQuery, 63, 1, last_row.data());
  EXPECT_TRUE(std::equal(last_row.rbegin(), last_row.rend(), merged.read(kQuery).rbegin()));
  EXPECT_EQ(open_model(folder_.path()).adapter, "lora");
}

TEST_F(Lora, TargetsAreChosenAsPeftChoosesThem) {
  const auto targets = [&](const std::string& changes) {
    adapt(changes);
    Model adapted = model_;
    adapted.adapter_folder = model_.folder;
    return read_adapter_config(adapted).targets;
  };
  EXPECT_EQ(targets(R"({"target_modules": null})").size(), 4);
  EXPECT_EQ(targets(R"({"target_modules": "all-linear"})").size(), 14);
  EXPECT_EQ(targets(R"({"target_modules": "all-linear", "modules_to_save": ["mlp"]})").size(), 8);
  EXPECT_EQ(targets(R"({"target_modules": ["proj", "_head"]})").size(), 0);
  for (const char* changes :
       {R"({"target_modules": ["q_proj"], "layers_to_transform": 0})",
        R"({"target_modules": ["q_proj"], "exclude_modules": ".*\\.1\\..*"})",
        R"({"target_modules": "(?:.*?(?:language|text).*?)|model\\.layers\\.[0]{1,}\\..*?q_proj"})"}) {
    EXPECT_THAT(targets(changes), ElementsAre(Key(kQuery))) << changes;
  }
}

TEST_F(Lora, TrainedBiasesAndSavedModulesReplaceTheCheckpoints) {
  TensorSizes sizes = kFirstQuery;
  const std::string attention = "model.layers.0.self_attn.";
  for (const std::string& name : {attention + "q_proj.base_layer.bias", std::string("model.norm.weight")})
    sizes[name] = {64};
  sizes[attention + "k_proj.bias"] = {32};
  const TensorValues saved = adapt(R"({"bias": "all", "modules_to_save": ["norm"]})", sizes);
  EXPECT_EQ(open().read(attention + "q_proj.bias"), saved.at(attention + "q_proj.base_layer.bias"));
  for (const std::string& name : {attention + "k_proj.bias", std::string("model.norm.weight")}) {
    EXPECT_EQ(open().read(name), saved.at(name));
  }
}

TEST_F(Lora, ChangeToOneSideOfATiedMatrixDoesNotReachTheOther) {
  const std::vector<float> tied = base_.read(kEmbedding);
  const TensorValues lora =
      adapt(R"({"target_modules": ["embed_tokens"]})",
            {{"model.embed_tokens.lora_embedding_A", {2, 256}}, {"model.embed_tokens.lora_embedding_B", {64, 2}}});
  const std::vector<float>&a = lora.begin()->second, &b = lora.rbegin()->second;
  EXPECT_NEAR(open().read(kEmbedding)[9 * 64 + 5], tied[9 * 64 + 5] + 3 * (a[9] * b[10] + a[256 + 9] * b[11]), 1e-6);
  EXPECT_EQ(open().read(kHeadTensor), tied);

  TensorSizes sizes = kFirstQuery;
  sizes["lm_head.weight"] = {256, 64};
  const TensorValues saved = adapt(R"({"modules_to_save": ["lm_head"]})", sizes);
  EXPECT_EQ(open().read(kHeadTensor), saved.at("lm_head.weight"));
  EXPECT_EQ(open().read(kEmbedding), tied);
  const Model model = open_model(folder_.path());
  EXPECT_EQ(count_weights(model.shape).parameters, count_weights(base_.shape()).parameters + 256 * 64);
  EXPECT_EQ(count_weights(parse_config(model.config, "").shape).parameters, count_weights(model.shape).parameters);
}

TEST_F(Lora, WhatIsNotPlainLoraIsRefusedByName) {
  const std::pair<const char*, const char*> cases[] = {
      {R"({"peft_type": "IA3"})", "peft_type is \"IA3\"; only LORA"},
      {R"({"task_type": "SEQ_CLS"})", "task_type is \"SEQ_CLS\""},
      {R"({"use_dora": true})", "use_dora is true"},
      {R"({"lora_bias": true})", "lora_bias is true"},
      {R"({"layer_replication": [[0, 2], [1, 2]]})", "layer_replication"},
      {R"({"trainable_token_indices": [0]})", "trainable_token_indices"},
      {R"({"a_later_variant": {"on": 1}})", "a_later_variant"},
      {R"({"init_lora_weights": "pissa_niter_4"})", "init_lora_weights is \"pissa_niter_4\""},
      {R"({"modules_to_save": ["embed_tokens"], "ensure_weight_tying": true})", "ensure_weight_tying is true"},
      {R"({"r": 0})", "r is 0"},
      {R"({"rank_pattern": {"q_proj": "2"}})", "rank_pattern.q_proj is \"2\""},
      {R"({"target_modules": "(q_proj"})", "target_modules is \"(q_proj\""},
      {R"({"target_modules": [7]})", "target_modules is [7]"}};
  for (const auto& [changes, reason] : cases) {
    adapt(changes);
    EXPECT_THAT(opening(), AllOf(HasSubstr("adapter_config.json: "), HasSubstr(reason)));
  }
}

TEST_F(Lora, TensorsMustMatchTheConfig) {
  const std::pair<const char*, const char*> cases[] = {
      {R"({"r": 4})", "lora_A.weight has the shape [2, 64], and adapter_config.json implies [4, 64]"},
      {R"({"target_modules": ["q_proj"]})", "lacks the tensor model.layers.1.self_attn.q_proj.lora_A.weight"},
      {R"({"modules_to_save": ["norm"]})", "lacks the tensor model.norm.weight"},
      {R"({"exclude_modules": ["q_proj"]})", "lora_A.weight, which nothing in adapter_config.json explains"}};
  for (const auto& [changes, reason] : cases) {
    adapt(changes);
    EXPECT_THAT(opening(), AllOf(HasSubstr("adapter_model.safetensors"), HasSubstr(reason)));
  }
}

TEST_F(Lora, MissingPartsAreExplained) {
  adapt();
  fs::rename(folder_ / "adapter_model.safetensors", folder_ / "adapter_model.bin");
  EXPECT_THAT(opening(), HasSubstr("adapter_model.bin is a PyTorch pickle"));
  adapt();
  for (const char* file : {"model.safetensors", "config.json"}) {
    fs::remove(folder_ / file);
    EXPECT_THAT(opening(), AllOf(HasSubstr("a PEFT adapter without"), HasSubstr("the base model's folder")));
  }
}

}  // namespace
}  // namespace hardwire::testing
