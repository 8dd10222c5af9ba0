// Reading the families that can only be timed. Parameters are counted by hand, from the modules of `transformers`.
#include <gmock/gmock.h>

#include <algorithm>
#include <regex>
#include <tuple>

#include "models/support/file.h"
#include "tests/end_to_end/hybrids/small_models.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"
#include "tools/measure/measure.h"

namespace hardwire::testing {
namespace {

using ::testing::HasSubstr;

constexpr int64_t kWidth = 128, kTable = 512 * kWidth;

int64_t parameters(const std::string& family, const std::string& changes = "") {
  return count_weights(small_model(family, changes).shape).parameters;
}

TEST(TimedFamilies, SparseAttentionCountsAnIndexerInEachLayerThatHasOne) {
  const int64_t attention = kWidth * 64 + 64 + 64L * 4 * 48 + kWidth * 112 + 96 + 96L * 4 * 64 + 128 * kWidth;
  const int64_t indexer = 64L * 2 * 32 + kWidth * 32 + 2L * 32 + kWidth * 2;
  const int64_t dense = 3 * kWidth * 256, mixture = 8 * kWidth + 8 + kWidth * 9 * 3 * 64;
  const int64_t all = 2 * kTable + kWidth + 4 * (attention + indexer + 2 * kWidth) + dense + 3 * mixture;
  EXPECT_EQ(parameters("deepseek_v32"), all);
  EXPECT_EQ(parameters("deepseek_v32", R"("mlp_layer_types": ["sparse", "dense", "dense", "dense"])"),
            all + 2 * (dense - mixture));
  EXPECT_EQ(parameters("glm_moe_dsa"), all);
  for (const char* shared : {R"("index_topk_pattern": "FSFS")", R"("index_topk_freq": 3)",
                             R"("indexer_types": ["full", "shared", "shared", "full"])"})
    EXPECT_EQ(parameters("glm_moe_dsa", shared), all - 2 * indexer) << shared;
}

TEST(TimedFamilies, NemotronCountsEachKindOfLayerUnderBothSpellings) {
  const int64_t channels = 256 + 2L * 4 * 64;
  const int64_t mamba = kWidth * (256 + channels + 8) + channels * 5 + 3L * 8 + 256 + 256 * kWidth;
  const int64_t attention = kWidth * (128 + 64 + 64 + 128), mlp = 2 * kWidth * 256;
  const int64_t routed = kWidth * 8 * 2 * 64, mixture = 8 * kWidth + 8 + routed + 2 * kWidth * 96;
  const int64_t all = 2 * kTable + 5 * kWidth + mamba + attention + mlp + mixture;
  EXPECT_EQ(parameters("nemotron_h"), all);
  EXPECT_EQ(parameters("nemotron_h", R"("layers_block_type": ["mamba", "mlp", "attention", "moe", "mamba"])"),
            all + kWidth + mamba);
  EXPECT_EQ(parameters("nemotron_h", R"("moe_latent_size": 32)"), all - routed * 3 / 4 + 2 * kWidth * 32);
  EXPECT_EQ(parameters("nemotron_h", R"("use_bias": true, "use_conv_bias": false)"), all + 256 + 8 + kWidth);
}

TEST(TimedFamilies, Llama4CountsDenseLayersBetweenItsMixtures) {
  const int64_t dense = 3 * kWidth * 384, mixture = 4 * kWidth + kWidth * 5 * 3 * 256;
  const int64_t rest = 2 * kTable + kWidth + 4 * kWidth * (128 + 64 + 64 + 128 + 2);
  EXPECT_EQ(parameters("llama4_text"), rest + 2 * dense + 2 * mixture);
  EXPECT_EQ(parameters("llama4_text", R"("moe_layers": [3])"), rest + 3 * dense + mixture);
  EXPECT_THAT(small_model("llama4_text").shape.windows, ::testing::ElementsAre(512, 512, 512, 0));
}

TEST(TimedFamilies, Gemma4CountsTwoSizesOfHeadAndOneMatrixForKeysAndValues) {
  const int64_t sliding = kWidth * (128 + 64 + 64 + 128) + 2L * 32, full = kWidth * (256 + 64 + 256) + 2L * 64;
  const int64_t mixture = 8 * kWidth + kWidth + 8 + kWidth * 8 * 3 * 64 + 3 * kWidth;
  const int64_t all = kTable + kWidth + 3 * sliding + full + 4 * (3 * kWidth * 256 + 4 * kWidth + mixture);
  EXPECT_EQ(parameters("gemma4_text"), all);
  EXPECT_EQ(parameters("gemma4_text", R"("attention_k_eq_v": false)"), all + kWidth * (2 * 128 - 64));
  EXPECT_EQ(parameters("gemma4_text", R"("global_head_dim": 512,
                "per_layer_config": {"3": {"head_dim": 64, "num_key_value_heads": 1}})"),
            all);
}

TEST(TimedFamilies, WhatCannotBeTimedIsRefusedByName) {
  const std::tuple<const char*, const char*, const char*> cases[] = {
      {"deepseek_v32", R"("q_lora_rank": null)", "q_lora_rank is missing"},
      {"deepseek_v32", R"("index_head_dim": 8)", "index_head_dim is 8"},
      {"deepseek_v32", R"("layer_types": ["full_attention"])", "layer_types is ["},
      {"glm_moe_dsa", R"("index_topk_pattern": "SFFF")", "the first layer needs an indexer"},
      {"glm_moe_dsa", R"("index_topk_pattern": "FF")", "index_topk_pattern is \"FF\""},
      {"nemotron_h", R"("hybrid_override_pattern": "MX")", "each layer must be M, *, - or E"},
      {"nemotron_h", R"("hybrid_override_pattern": "-E")", "needs one of Mamba-2 or attention"},
      {"nemotron_h", R"("layers_block_type": "mamba")", "layers_block_type is \"mamba\""},
      {"nemotron_h", R"("n_groups": 3)", "3 groups do not divide the 8 heads"},
      {"nemotron_h", R"("mlp_hidden_act": "silu")", "only relu2"},
      {"nemotron_h", R"("mamba_num_heads": 1024, "mamba_head_dim": 1024)", "state may hold 16,777,216 values"},
      {"llama4_text", R"("no_rope_layers": [1, 0])", "no_rope_layers is [1,0]"},
      {"llama4_text", R"("moe_layers": [4])", "moe_layers is [4]"},
      {"gemma4_text", R"("hidden_size_per_layer_input": 256)", "hidden_size_per_layer_input is 256"},
      {"gemma4_text", R"("num_kv_shared_layers": 2)", "num_kv_shared_layers is 2"},
      {"gemma4_text", R"("use_bidirectional_attention": "all")", "must be causal"},
      {"gemma4_text", R"("num_global_key_value_heads": 3)", "must divide the 4 attention heads"},
      {"gemma4_text", R"("per_layer_config": {"0": {"head_dim": 64}})", "change no sliding layer"},
      {"gemma4_text", R"("per_layer_config": {"3": {"hidden_size": 64}})", "per_layer_config.3.hidden_size is 64"}};
  for (const auto& bad : cases)
    EXPECT_THAT(refusal([&] { small_model(std::get<0>(bad), std::get<1>(bad)); }), HasSubstr(std::get<2>(bad)));
}

TEST(TimedFamilies, ValuesAreRefusedByWhatLacksThem) {
  for (const auto& [family, lacking] : {std::pair("deepseek_v32", "sparse attention"),
                                        {"glm_moe_dsa", "sparse attention"},
                                        {"nemotron_h", "Mamba-2"},
                                        {"llama4_text", "chunked attention"},
                                        {"gemma4_text", "Gemma 4"}}) {
    const Model model = small_model(family);
    EXPECT_THAT(refusal([&] { require_values(model.shape, model.name); }), HasSubstr(lacking));
  }
}

// The README leaves out the routers' correction biases, which are buffers in `transformers`. Finding the fewest dies
// for a giant takes seconds, so here those run on GPUs alone.
TEST(OutsideConfigs, TodaysModelsHaveTheirCountsAndRun) {
  constexpr double kGiant = 1e11;
  const auto folder = outside_data("configs-2026");
  if (!folder) GTEST_SKIP() << "HARDWIRE_TEST_DATA has no configs-2026";
  const std::string readme(MappedFile(*folder / "README.md").text());
  int models = 0;
  for (const auto& file : std::filesystem::directory_iterator(*folder)) {
    if (file.path().extension() != ".json") continue;
    const std::string name = file.path().stem();
    SCOPED_TRACE(name);
    std::smatch row;
    ASSERT_TRUE(std::regex_search(readme, row, std::regex("\\| " + name + " \\| ([0-9,]+|a draft)")));
    std::string count = row[1];
    if (count == "a draft") {
      EXPECT_THAT(refusal([&] { open_model(file.path()); }), HasSubstr("draft for speculative decoding"));
      continue;
    }
    std::erase(count, ',');
    const Model model = open_model(file.path());
    const Experts& experts = model.shape.experts;
    const Design gpus = lower(model, preset_architecture("h200", {"die.count=auto"}));
    const int64_t biases = experts.count * std::ranges::count(experts.in_layer, true);
    EXPECT_THAT(gpus.model.parameters - std::stoll(count), ::testing::AnyOf(0, biases));

    const Workload workload{64, 8};
    const double gpu_us = perform(gpus, workload, Fidelity::kEstimate).tpot_us();
    EXPECT_NEAR(perform(gpus, workload, Fidelity::kCycle).tpot_us(), gpu_us, 0.01 * gpu_us);
    ++models;
    if (std::stod(count) > kGiant) continue;
    const Design chip = lower(model, default_architecture({"die.count=auto"}));
    const double chip_us = perform(chip, workload, Fidelity::kEstimate).tpot_us();
    EXPECT_NEAR(perform(chip, workload, Fidelity::kCycle).tpot_us(), chip_us, 0.05 * chip_us);
  }
  EXPECT_GE(models, 38);
}

}  // namespace
}  // namespace hardwire::testing
