// Mixtures of experts and latent attention: their shapes.
#include <gmock/gmock.h>

#include <tuple>

#include "compiler/import/model.h"
#include "compiler/import/seeded.h"
#include "tests/support/refusal.h"

namespace hardwire::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

// Four small layers. Later keys win.
std::string config_of(const std::string& type, const std::string& keys = "") {
  const std::string latent = R"("num_key_value_heads": 4, "kv_lora_rank": 32, "q_lora_rank": 48, "qk_rope_head_dim": 8,
      "qk_nope_head_dim": 16, "v_head_dim": 24, )";
  return tiny_config("llama", R"({"num_hidden_layers": 4, "num_local_experts": 8, "num_experts_per_tok": 2,
      "moe_intermediate_size": 40, )" +
                                  (type == "deepseek_v3" ? latent : "") + keys + (keys.empty() ? "" : ", ") +
                                  R"("model_type": ")" + type + "\"}");
}

NetworkShape shape_of(const std::string& type, const std::string& keys = "") {
  return parse_config(config_of(type, keys), "config.json").shape;
}

// The MACs are the matrices' elements in `transformers`' models, with the active experts only.
TEST(Experts, PresetsCountThePublishedParametersAndTheActiveMacs) {
  const std::tuple<const char*, int64_t, int64_t> counts[] = {
      {"llama-3.1-70b", 70'553'706'496, 69'501'714'432}, {"mixtral-8x7b", 46'702'792'704, 12'748'587'008},
      {"qwen3-30b-a3b", 30'532'122'624, 3'041'656'832},  {"gpt-oss-20b", 20'914'757'184, 3'607'142'400},
      {"gpt-oss-120b", 116'829'156'672, 5'131'100'160},  {"deepseek-r1", 671'026'419'200, 36'624'596'992}};
  for (const auto& [name, parameters, macs] : counts) {
    const NetworkShape shape = open_model(name).shape;
    EXPECT_EQ(count_weights(shape).parameters, parameters) << name;
    EXPECT_EQ(count_weights(shape).macs_per_token, macs) << name;
  }
}

TEST(Experts, YarnGivesTheFrequenciesOfTransformers) {
  const std::tuple<const char*, int, double> cases[] = {
      {"gpt-oss-120b", 4, 0.225418001},   {"gpt-oss-120b", 12, 6.79495931e-3}, {"gpt-oss-120b", 16, 4.56483918e-4},
      {"gpt-oss-120b", 31, 3.0235114e-7}, {"deepseek-r1", 4, 0.316227764},     {"deepseek-r1", 12, 2.68793609e-2},
      {"deepseek-r1", 16, 5.5e-3},        {"deepseek-r1", 31, 3.33380353e-6}};
  for (const auto& [name, pair, frequency] : cases) {
    EXPECT_NEAR(open_model(name).shape.rope_frequencies[pair] / frequency, 1, 1e-6) << name << " " << pair;
  }
}

TEST(Experts, EachFamilyChoosesItsDenseLayers) {
  EXPECT_THAT(shape_of("mixtral").experts.in_layer, Each(true));
  EXPECT_THAT(shape_of("qwen3_moe", R"("decoder_sparse_step": 2)").experts.in_layer, ElementsAre(0, 1, 0, 1));
  EXPECT_THAT(shape_of("qwen3_moe", R"("mlp_only_layers": [2])").experts.in_layer, ElementsAre(1, 1, 0, 1));
  EXPECT_THAT(shape_of("deepseek_v3", R"("first_k_dense_replace": 1)").experts.in_layer, ElementsAre(0, 1, 1, 1));
}

TEST(Experts, EachFamilyChoosesItsWindows) {
  EXPECT_THAT(shape_of("mixtral", R"("max_position_embeddings": 8192)").windows, Each(0));
  EXPECT_THAT(shape_of("mixtral", R"("sliding_window": 8)").windows, Each(8));
  EXPECT_THAT(shape_of("qwen3_moe", R"("sliding_window": 8)").windows, Each(0));
  EXPECT_THAT(shape_of("qwen3_moe", R"("sliding_window": 8, "use_sliding_window": true)").windows, Each(8));
  EXPECT_THAT(shape_of("gpt_oss").windows, ElementsAre(128, 0, 128, 0));
}

TEST(Experts, LatentAttentionHasOneKvHeadAndMayProjectQueriesDirectly) {
  const NetworkShape ranked = shape_of("deepseek_v3"), direct = shape_of("deepseek_v3", R"("q_lora_rank": null)");
  EXPECT_EQ(ranked.kv_heads, 1);
  EXPECT_EQ(ranked.head_dim, 8);
  EXPECT_EQ(ranked.experts.shared_width, 40);
  EXPECT_EQ(direct.latent.query_rank, 0);
  EXPECT_EQ(count_weights(ranked).parameters - count_weights(direct).parameters,
            4 * (64 * 48 + 48 + 48 * 96 - 64 * 96));
}

TEST(Experts, WhatWouldChangeTheShapeIsRefusedByName) {
  const std::tuple<const char*, const char*, const char*> cases[] = {
      {"mixtral", R"("num_local_experts": null)", "num_local_experts is missing"},
      {"mixtral", R"("num_experts": 4)", "another key gives 4 experts"},
      {"mixtral", R"("num_experts_per_tok": 9)", "num_experts_per_tok is 9; it must be a whole number from 1 to 8"},
      {"mixtral", R"("n_shared_experts": 1)", "n_shared_experts is 1"},
      {"qwen3_moe", R"("shared_expert_intermediate_size": 64)", "shared_expert_intermediate_size is 64"},
      {"qwen3_moe", R"("mlp_only_layers": [4])", "mlp_only_layers is [4]"},
      {"qwen3_moe", R"("mlp_only_layers": 1)", "mlp_only_layers is 1"},
      {"deepseek_v3", R"("moe_layer_freq": 2)", "moe_layer_freq is 2"},
      {"deepseek_v3", R"("topk_method": "greedy")", "topk_method is \"greedy\""},
      {"deepseek_v3", R"("num_key_value_heads": 2)", "num_key_value_heads is 2"},
      {"deepseek_v3", R"("qk_rope_head_dim": 7)", "qk_rope_head_dim is 7"},
      {"deepseek_v3", R"("n_group": 3)", "n_group is 3"},
      {"gpt_oss", R"("swiglu_limit": 5000)", "swiglu_limit is 5000"}};
  for (const auto& bad : cases) {
    EXPECT_THAT(refusal([&] { shape_of(std::get<0>(bad), std::get<1>(bad)); }), HasSubstr(std::get<2>(bad)));
  }
}

}  // namespace
}  // namespace hardwire::testing
