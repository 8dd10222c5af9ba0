// Configs, and what a MODEL argument names.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "compiler/import/model.h"
#include "compiler/import/seeded.h"
#include "models/support/file.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"

namespace hardwire::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

NetworkShape shape_of(const std::string& changes, const std::string& family = "llama") {
  return parse_config(tiny_config(family, changes), "config.json").shape;
}

TEST(Config, EverySpellingOfRopeGivesTheSameTable) {
  const std::string scaling =
      R"("factor": 8, "low_freq_factor": 1, "high_freq_factor": 4, "original_max_position_embeddings": 64})";
  const auto table = shape_of("{}", "llama3").rope_frequencies;
  for (const char* start :
       {R"({"rope_theta": 5e5, "rope_scaling": {"type": "llama3", )",
        R"({"rope_theta": 5e5, "rope_parameters": {"rope_type": "llama3", )",
        R"({"rope_scaling": null, "rope_parameters": {"rope_theta": 5e5, "rope_type": "llama3", )"}) {
    EXPECT_EQ(shape_of(start + scaling + "}").rope_frequencies, table) << start;
  }
  EXPECT_EQ(table[0], 1);                                     // A short wave is kept.
  EXPECT_DOUBLE_EQ(table[7], std::pow(5e5, -14.0 / 16) / 8);  // A long one is slowed.
  EXPECT_DOUBLE_EQ(shape_of("{}").rope_frequencies[4], 0.01);
  EXPECT_DOUBLE_EQ(shape_of(R"({"rope_parameters": {"rope_theta": 100}})").rope_frequencies[4], 0.1);
  EXPECT_DOUBLE_EQ(shape_of(R"({"rope_scaling": {"type": "linear", "factor": 4}})").rope_frequencies[4], 0.0025);
}

TEST(Config, TrainedContextMayStandBesideTheScaling) {
  const std::string start = R"({"rope_theta": 5e5, "original_max_position_embeddings": 64,
      "rope_scaling": {"rope_type": "llama3", "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4)";
  const auto table = shape_of("{}", "llama3").rope_frequencies;
  EXPECT_EQ(shape_of(start + "}}").rope_frequencies, table);
  EXPECT_EQ(shape_of(start + R"(, "original_max_position_embeddings": 64}})").rope_frequencies, table);
  EXPECT_THAT(refusal([&] { shape_of(start + R"(, "original_max_position_embeddings": 32}})"); }),
              HasSubstr("original_max_position_embeddings is 64; the RoPE scaling gives 32"));
}

TEST(Config, AbsentAndNullKeysReadAsInTransformers) {
  const NetworkShape nulls = shape_of(R"({"num_key_value_heads": null, "head_dim": null, "rope_theta": null,
      "quantization_config": null, "architectures": null, "prefix": null, "eos_token_id": null,
      "attention_bias": null, "mlp_bias": null, "hidden_act": null, "rms_norm_eps": null, "rope_scaling": null,
      "rope_parameters": null, "partial_rotary_factor": null, "sliding_window": null, "use_sliding_window": null,
      "layer_types": null, "tie_word_embeddings": null, "max_position_embeddings": null, "num_local_experts": null,
      "bos_token_id": null, "pad_token_id": null, "sep_token_id": null, "bad_words_ids": null, "suppress_tokens": null,
      "forced_eos_token_id": null, "problem_type": null, "task_specific_params": null, "is_causal": null})");
  EXPECT_EQ(count_weights(nulls).parameters, count_weights(shape_of(R"({"num_key_value_heads": 4})")).parameters);
  EXPECT_EQ(nulls.kv_heads, 4);
  EXPECT_EQ(nulls.head_dim, 16);
  EXPECT_TRUE(nulls.stop_ids.empty());
  const std::vector<TensorShape> tensors = parse_config(tiny_config("llama", R"({"head_dim": 24})"), "").tensors;
  EXPECT_EQ(std::ranges::find(tensors, "model.layers.0.self_attn.o_proj.weight", &TensorShape::name)->columns, 96);

  const auto bare = [](const std::string& type) {
    const std::string sizes = R"({"num_hidden_layers": 1, "hidden_size": 256, "intermediate_size": 8,
        "num_attention_heads": 64, "vocab_size": 8, "model_type": ")";
    return parse_config(sizes + type + "\"}", "").shape;
  };
  EXPECT_EQ(bare("llama").kv_heads, 64);
  EXPECT_THAT(bare("llama").stop_ids, ElementsAre(2));
  EXPECT_EQ(bare("mistral").kv_heads, 8);
  EXPECT_EQ(bare("mistral").window(0), 4096);
  EXPECT_EQ(bare("qwen3").head_dim, 128);
}

TEST(Config, WindowCountsOnlyWhereItIsReal) {
  // Only Qwen has the switch.
  for (const char* real : {"{}", R"({"use_sliding_window": null})", R"({"use_sliding_window": false})"}) {
    EXPECT_THAT(shape_of(real, "mistral").windows, ElementsAre(8, 8));
  }
  EXPECT_THAT(shape_of(R"({"sliding_window": null})", "mistral").windows, ElementsAre(0, 0));
  for (const char* unreal : {R"({"sliding_window": 4096})", R"({"sliding_window": 8, "use_sliding_window": false})"}) {
    EXPECT_THAT(shape_of(unreal, "llama").windows, ElementsAre(0, 0));
  }
  // A context may be longer than the model was trained on.
  EXPECT_THAT(shape_of(R"({"max_position_embeddings": 8})", "mistral").windows, ElementsAre(8, 8));
  const std::string qwen = R"({"sliding_window": 8, "max_window_layers": 1, "use_sliding_window": )";
  EXPECT_THAT(shape_of(qwen + "false}", "qwen2").windows, ElementsAre(0, 0));
  EXPECT_THAT(shape_of(qwen + "true}", "qwen2").windows, ElementsAre(0, 8));
  EXPECT_THAT(shape_of(qwen + R"(true, "layer_types": ["sliding_attention", "full_attention"]})", "qwen3").windows,
              ElementsAre(8, 0));
}

TEST(Config, WhatIsWrongOrNotImplementedIsRefusedByName) {
  const std::pair<const char*, const char*> cases[] = {
      {R"({"model_type": "bert"})", "model_type is \"bert\"; it must be one of "},
      {R"({"model_type": "bert"})", "llama, mistral"},
      {R"({"model_type": null})", "model_type is missing"},
      {R"({"num_local_experts": 8})", "num_local_experts is 8; llama has no experts"},
      {R"({"architectures": ["LlamaForSequenceClassification"]})", "LlamaForSequenceClassification"},
      {R"({"hidden_act": "gelu"})", "hidden_act is \"gelu\""},
      {R"({"rope_scaling": {"type": "dynamic", "factor": 4}})", "rope_scaling.type is \"dynamic\""},
      {R"({"rope_scaling": {"type": "linear", "factor": 4}, "rope_parameters": {"rope_theta": 5e5}})",
       "rope_parameters.rope_theta is 500000.0; rope_scaling replaces"},
      {R"({"per_layer_config": {"0": {"intermediate_size": 64}}})", "per_layer_config is {"},
      {R"({"draft_vocab_size": 128})", "draft_vocab_size is 128; this is a draft"},
      {R"({"attention_chunk_size": 16})", "attention_chunk_size is 16"},
      {R"({"kv_sharing_modes": ["own", "reuse"]})", "kv_sharing_modes"},
      {R"({"configuration_files": ["config.4.0.0.json"]})", "configuration_files"},
      {R"({"text_config": {"num_hidden_layers": 1}})", "text_config"},
      {R"({"sliding_window": 8})", "sliding_window is 8; llama has no window"},
      {R"({"rope_scaling": {"factor": 4}})", "rope_scaling.rope_type is missing"},
      {R"({"rope_scaling": {"rope_type": "llama3", "factor": 8}})", "low_freq_factor is missing"},
      {R"({"rope_parameters": {"full_attention": {"rope_theta": 5}}})", "each type of layer"},
      {R"({"partial_rotary_factor": 0.5})", "partial_rotary_factor is 0.5"},
      {R"({"rope_interleaved": true})", "interleaved RoPE"},
      {R"({"is_causal": false})", "must be causal"},
      {R"({"rope_theta": 0})", "rope_theta is 0"},
      {R"({"layer_types": ["full_attention", "linear_attention"]})", "layer_types"},
      {R"({"num_hidden_layers": -1})", "num_hidden_layers is -1; it must be a whole number from 1 to 1,024"},
      {R"({"hidden_size": 1e18})", "hidden_size"},
      {R"({"hidden_size": "64"})", "hidden_size"},
      {R"({"vocab_size": 2.5})", "vocab_size"},
      {R"({"num_key_value_heads": 3})", "3 KV heads do not divide the 4"},
      {R"({"hidden_size": 60})", "15 channels"},
      {R"({"tie_word_embeddings": "no"})", "true or false"},
      {R"({"eos_token_id": ["</s>"]})", "eos_token_id"},
      {R"({"Rope_Theta": 5e5})", "Rope_Theta is in the wrong letter case\nrope_theta"},
      {R"({"rope_parameters": {"ROPE_TYPE": "yarn"}})", "rope_parameters.ROPE_TYPE is in the wrong letter case"},
  };
  for (const auto& bad : cases) {
    EXPECT_THAT(refusal([&] { shape_of(bad.first); }), AllOf(HasSubstr("config.json: "), HasSubstr(bad.second)));
  }
  EXPECT_THAT(refusal([] { parse_config("[1]", "list.json"); }), HasSubstr("list.json is not a model's config"));
}

TEST(Config, InfinityAndNanAreReadAndRefusedOnlyWhereTheyWouldBeUsed) {
  const auto reading = [](const std::string& keys) {
    const std::string config = tiny_config();
    return refusal([&] { parse_config(config.substr(0, config.rfind('}')) + "," + keys + "}", "config.json"); });
  };
  EXPECT_EQ(reading(R"("time_step_limit": [-Infinity, Infinity, NaN], "per_layer_config": {})"), "accepted");
  for (const char* key : {"rms_norm_eps", "rope_theta", "max_position_embeddings", "eos_token_id"}) {
    for (const char* value : {"Infinity", "-Infinity", "NaN"}) {
      EXPECT_THAT(reading(fmt::format(R"("{}": {})", key, value)), HasSubstr(fmt::format("{} is {};", key, value)));
    }
  }
}

// OutsideReference.MatchesTransformers holds the logits to `transformers`.
TEST(Config, YarnScalesTheFrequenciesTheScoresAndTheContext) {
  const auto yarn = [](const std::string& more) {
    return shape_of(R"({"max_position_embeddings": 128, "rope_scaling": {"type": "yarn", "factor": 4)" + more + "}}");
  };
  const NetworkShape shape = yarn("");
  EXPECT_EQ(shape.rope_frequencies[0], 1);
  EXPECT_DOUBLE_EQ(shape.rope_frequencies[1], std::pow(1e4, -1.0 / 8) * 0.75);  // A third of the way to a quarter.
  EXPECT_DOUBLE_EQ(shape.rope_frequencies[4], 0.0025);
  EXPECT_NEAR(shape.score_factor, 1.138629 * 1.138629, 1e-5);
  EXPECT_EQ(shape.max_positions, 512);
  EXPECT_EQ(yarn(R"(, "attention_factor": 1.5)").score_factor, 2.25);
  EXPECT_EQ(yarn(R"(, "mscale": 0.7, "mscale_all_dim": 0.7)").score_factor, 1);
  EXPECT_EQ(yarn(R"(, "mscale": 0.7, "mscale_all_dim": 0)").score_factor, shape.score_factor);
}

TEST(Config, LongRopeEndsWhereItsFactorsWouldChange) {
  const auto longrope = [](int short_factor) {
    return shape_of(fmt::format(R"({{"model_type": "phi3", "pad_token_id": 0, "head_dim": 4,
        "max_position_embeddings": 256, "original_max_position_embeddings": 16,
        "rope_scaling": {{"type": "longrope", "short_factor": [1, {}], "long_factor": [1, 8]}}}})",
                                short_factor));
  };
  EXPECT_EQ(longrope(2).max_positions, 16);
  EXPECT_THAT(longrope(2).rope_frequencies, ElementsAre(1, 0.005));
  EXPECT_DOUBLE_EQ(longrope(2).score_factor, 2);  // 1 + log(256 / 16) / log(16)
  EXPECT_EQ(longrope(8).max_positions, 256);
  EXPECT_THAT(longrope(8).rope_frequencies, ElementsAre(1, 0.00125));
}

TEST(Config, MultimodalConfigGivesItsTextModel) {
  const auto wrapped = [](const std::string& outer_keys) {
    return parse_config(fmt::format(R"({{"model_type": "mistral3", "vision_config": {{"hidden_size": 8}},
        "architectures": ["Mistral3ForConditionalGeneration"], "text_config": {}{}}})",
                                    tiny_config("mistral", R"({"tie_word_embeddings": null})"), outer_keys),
                        "config.json")
        .shape;
  };
  const int64_t untied = count_weights(shape_of("{}", "mistral")).parameters;
  EXPECT_EQ(count_weights(wrapped("")).parameters, untied);
  EXPECT_EQ(count_weights(wrapped(R"(, "tie_word_embeddings": true)")).parameters, untied - 256 * 64);
  EXPECT_THAT(wrapped("").stop_ids, ElementsAre(2));
  EXPECT_THAT(wrapped(R"(, "eos_token_id": [7, 9])").stop_ids, ElementsAre(7, 9));
}

TEST(Config, UnknownTypeIsReadByItsClass) {
  EXPECT_EQ(shape_of(R"({"model_type": "mine", "architectures": ["Qwen3ForCausalLM"]})", "qwen3").family, "qwen3");
}

TEST(Model, PresetsCountThePublishedParameters) {
  const Model model = open_model("llama-3.1-8b");
  EXPECT_EQ(count_weights(model.shape).parameters, 8'030'261'248);
  EXPECT_EQ(count_weights(model.shape).macs_per_token, 7'504'658'432);
  EXPECT_FALSE(model.has_weights);
  EXPECT_THAT(model.description, HasSubstr("Llama 3.1"));
  EXPECT_EQ(count_weights(open_model("llama-3.2-1b").shape).parameters, 1'235'814'400);
  EXPECT_EQ(count_weights(open_model("smollm2-135m").shape).parameters, 134'515'008);
  EXPECT_EQ(count_weights(open_model("gemma-3-1b").shape).parameters, 999'885'952);
  EXPECT_EQ(count_weights(open_model("gemma-3-27b").shape).parameters, 27'009'346'304);
}

TEST(Config, SizesOfOtherModelsGiveTheirPublishedParameters) {
  struct Published {
    const char* family;
    int layers, width, ffn_width, heads, kv_heads, vocabulary;
    int64_t parameters;
  };
  constexpr Published kModels[] = {{"llama", 32, 4096, 11008, 32, 32, 32000, 6'738'415'616},     // Llama 2 7B
                                   {"mistral", 40, 5120, 14336, 32, 8, 131072, 12'247'782'400},  // Mistral Nemo
                                   {"qwen2", 28, 3584, 18944, 28, 4, 152064, 7'615'616'512},     // Qwen2.5 7B
                                   {"qwen3", 36, 4096, 12288, 32, 8, 151936, 8'190'735'360}};    // Qwen3 8B
  for (const Published& model : kModels) {
    const std::string sizes = fmt::format(
        R"({{"num_hidden_layers": {}, "hidden_size": {}, "intermediate_size": {}, "num_attention_heads": {},
             "num_key_value_heads": {}, "vocab_size": {}, "head_dim": 128}})",
        model.layers, model.width, model.ffn_width, model.heads, model.kv_heads, model.vocabulary);
    EXPECT_EQ(count_weights(shape_of(sizes, model.family)).parameters, model.parameters) << model.family;
  }
}

TEST(Model, FolderAddsTheStopIdsOfItsGenerationConfig) {
  const TempFolder folder;
  write_file(folder / "config.json", tiny_config("llama", R"({"eos_token_id": [9, 2.0, -1]})"));
  write_file(folder / "generation_config.json", R"({"eos_token_id": [5, 9]})");
  for (const auto& spec : {folder.path(), folder / "", folder / "config.json"}) {
    const Model model = open_model(spec);
    EXPECT_THAT(model.shape.stop_ids, ElementsAre(2, 5, 9));
    EXPECT_EQ(model.name, folder.path().filename());
    EXPECT_FALSE(model.has_weights);
  }
  write_file(folder / "generation_config.json", R"({"EOS_token_id": 5})");
  EXPECT_THAT(refusal([&] { open_model(folder.path()); }), HasSubstr("generation_config.json: EOS_token_id is in"));
}

TEST(Model, PathThatExistsWins) {
  const TempFolder folder;
  const auto before = std::filesystem::current_path();
  std::filesystem::current_path(folder.path());
  write_file("llama-3.1-8b", tiny_config());
  const Model model = open_model("llama-3.1-8b");
  std::filesystem::current_path(before);
  EXPECT_EQ(model.shape.layers, 2);
  EXPECT_EQ(model.name, "llama-3.1-8b");
  EXPECT_TRUE(model.folder.empty());
}

TEST(Model, WhatIsNoModelIsExplained) {
  const TempFolder folder;
  const auto opening = [](const std::string& spec) { return refusal([&] { open_model(spec); }); };
  EXPECT_THAT(opening("llama-3-8b"), HasSubstr("the nearest preset is llama-3.1-8b"));
  EXPECT_THAT(opening(folder / "absent"), HasSubstr("is not a file, a folder"));
  EXPECT_THAT(opening(folder.path()), HasSubstr("has no config.json"));
  write_file(folder / "blob", "");
  std::filesystem::resize_file(folder / "blob", 17 << 20);
  EXPECT_THAT(opening(folder / "blob"), HasSubstr("blob is larger than 16 MiB"));
  write_file(folder / "q4.gguf", "GGUF");
  EXPECT_THAT(opening(folder / "q4.gguf"), HasSubstr("q4.gguf cannot be read as a GGUF file: it is cut off"));
  EXPECT_THAT(opening(folder.path()), HasSubstr("q4.gguf cannot be read as a GGUF file"));
}

TEST(OutsideConfigs, PublishedConfigsGiveTheirParameterCounts) {
  const auto configs = outside_data("configs");
  if (!configs) GTEST_SKIP() << "HARDWIRE_TEST_DATA has no configs";
  const auto shape = [&](const std::string& name) { return open_model(*configs / (name + ".json")).shape; };
  const std::pair<const char*, int64_t> counts[] = {{"Llama-3.1-8B", 8'030'261'248},
                                                    {"Llama-3.1-70B-Instruct", 70'553'706'496},
                                                    {"Llama-3.2-1B-Instruct", 1'235'814'400},
                                                    {"Llama-2-7B", 6'738'415'616},
                                                    {"Mistral-Nemo-12B", 12'247'782'400},
                                                    {"Qwen2.5-7B-Instruct", 7'615'616'512},
                                                    {"Qwen3-8B", 8'190'735'360},
                                                    {"Phi-3.5-mini", 3'821'079'552},
                                                    {"Qwen3-30B-A3B", 30'532'122'624},
                                                    {"Mixtral-8x7B", 46'702'792'704},
                                                    {"gpt-oss-120b", 116'829'156'672},
                                                    {"DeepSeek-R1", 671'026'419'200}};
  for (const auto& [name, count] : counts) EXPECT_EQ(count_weights(shape(name)).parameters, count) << name;
  const std::pair<const char*, const char*> presets[] = {{"llama-3.1-8b", "Llama-3.1-8B"},
                                                         {"llama-3.2-1b", "Llama-3.2-1B-Instruct"},
                                                         {"llama-3.1-70b", "Llama-3.1-70B-Instruct"},
                                                         {"qwen3-8b", "Qwen3-8B"},
                                                         {"mixtral-8x7b", "Mixtral-8x7B"},
                                                         {"qwen3-30b-a3b", "Qwen3-30B-A3B"},
                                                         {"gpt-oss-120b", "gpt-oss-120b"},
                                                         {"deepseek-r1", "DeepSeek-R1"}};
  for (const auto& [preset, file] : presets) {
    const NetworkShape ours = open_model(preset).shape, published = shape(file);
    EXPECT_EQ(count_weights(ours).macs_per_token, count_weights(published).macs_per_token) << preset;
    EXPECT_EQ(ours.windows, published.windows) << preset;
    EXPECT_EQ(ours.rope_frequencies, published.rope_frequencies) << preset;
  }
}

}  // namespace
}  // namespace hardwire::testing
