// What KV memories, LoRA and speculation take in time, area and money, at both levels.
#include <gmock/gmock.h>

#include "compiler/emit/compile.h"
#include "compiler/import/model.h"
#include "models/physical/cost.h"
#include "models/physical/package.h"
#include "sim/estimate/estimate.h"
#include "tests/support/json_of.h"
#include "tests/support/refusal.h"
#include "tools/measure/simulate.h"

namespace hardwire::testing {
namespace {

using ::testing::HasSubstr;
using Settings = std::vector<std::string>;

Design design_of(const Settings& settings, const char* name = "llama-3.1-8b") {
  Model model = open_model(name);
  model.draft = std::make_shared<const Model>(open_model("llama-3.2-1b"));
  return lower(model, default_architecture(settings));
}

// Llama 3.1 8B: 32 layers, a key and a value of 8 heads, each of 128 bytes and a 6-bit exponent.
constexpr double kPositionBytes = 32 * 2 * 8 * (128 + 6.0 / 8);

TEST(KvMemory, ALongContextsTokenTakesItsBytesOverTheBandwidth) {
  constexpr int kContext = 131'000, kHot = 1024;
  for (const auto& [memory, gbytes_per_s] : {std::pair("hbm", 4800.0), {"lpddr", 400.0}}) {
    const Design design = design_of({std::string("kv.memory=") + memory, "kv.tokens=131072"});
    const double least_us = (kContext - kHot) * kPositionBytes / gbytes_per_s / 1e3;
    const Performance simulated = simulate(design, {kContext, 16});
    EXPECT_GE(simulated.tpot_us(), least_us);
    EXPECT_LE(simulated.tpot_us(), 1.05 * least_us);
    EXPECT_LE(simulated.activity->kv_memory_bytes / simulated.simulated_s, gbytes_per_s * 1e9);
    EXPECT_NEAR(estimate(design, {kContext, 16}).tpot_us() / simulated.tpot_us(), 1, 1e-3);
    std::printf("%s: %.1f us a token, and %.1f for its bytes\n", memory, simulated.tpot_us(), least_us);
  }
}

TEST(KvMemory, HotPositionsAreNotStreamed) {
  const Performance hot = simulate(design_of({"kv.memory=lpddr"}), {500, 100});
  EXPECT_DOUBLE_EQ(hot.activity->kv_memory_bytes, 599 * kPositionBytes);
  EXPECT_EQ((*hot.tpot_by_cause_us)[kHbm], 0);
  EXPECT_GT(simulate(design_of({"kv.memory=lpddr", "kv.hot_tokens=0"}), {500, 100}).tpot_us(), 2 * hot.tpot_us());
}

TEST(Estimate, FollowsTheCardWithEachFeature) {
  const Settings cases[] = {{"kv.memory=lpddr"},
                            {"kv.memory=stacked", "kv.hot_tokens=0"},
                            {"kv.memory=lpddr", "power.cap_w=100"},
                            {"kv.memory=lpddr", "die.count=4", "die.group=2"},
                            {"lora.rank=16", "lora.lanes=512"},
                            {"speculation.method=ngram"},
                            {"speculation.method=draft", "speculation.acceptance=0.9"},
                            {"speculation.method=draft", "kv.memory=lpddr", "speculation.tokens=5"}};
  for (const Settings& settings : cases) {
    const Design design = design_of(settings);
    for (const int users : {1, 3}) {
      SCOPED_TRACE(::testing::PrintToString(settings) + std::to_string(users));
      const Workload workload{600, 1400, users};
      const Performance simulated = simulate(design, workload), estimated = estimate(design, workload);
      EXPECT_NEAR(estimated.tpot_us() / simulated.tpot_us(), 1, 0.05);
      EXPECT_NEAR(estimated.ttft_ms / simulated.ttft_ms, 1, 0.05);
      const double draft_bytes = draft_activity(*simulated.activity).kv_memory_bytes;
      EXPECT_NEAR(draft_activity(*estimated.activity).kv_memory_bytes, draft_bytes, 0.1 * draft_bytes);
      EXPECT_NEAR(power_of(design, *estimated.activity, estimated.simulated_s).card_w /
                      power_of(design, *simulated.activity, simulated.simulated_s).card_w,
                  1, 0.05);
    }
  }
}

TEST(Speculation, AStepKeepsWhatTheAssumedAcceptanceGives) {
  for (const auto& [acceptance, per_step] : {std::pair("0", 1.0), {"0.5", 1.875}, {"1", 4.0}}) {
    const Design design = design_of({"speculation.method=ngram", std::string("speculation.acceptance=") + acceptance});
    const auto did = simulate(design, {8, 4001}).activity->speculation;
    EXPECT_EQ(did.steps + did.accepted, 4000);
    EXPECT_NEAR(4000 / did.steps, per_step, 0.05);
  }
}

TEST(Contexts, NothingIsFree) {
  const auto price = [](const Settings& settings) {
    const Design design = design_of(settings, "llama-3.2-1b");
    const Cost cost = cost_of(design, power_of(design, {}, 1), 1);
    return cost.usd_per_million_tokens;
  };
  const std::pair<Settings, const char*> raises[] = {
      {{"kv.memory=hbm"}, "hbm.gbytes_per_s=6400"},
      {{"kv.memory=hbm"}, "kv.hot_tokens=2048"},
      {{"kv.memory=lpddr"}, "lpddr.gbytes_per_s=500"},
      {{"kv.memory=stacked"}, "stacked.gbytes_per_s=30000"},
      {{"kv.memory=stacked"}, "kv.tokens=60000"},
      {{"kv.memory=lpddr", "kv.tokens=200000", "kv.max_context=65536"}, "kv.max_context=131072"},
      {{}, "kv.host_gbytes=64"},
      {{}, "lora.rank=8"},
      {{"lora.rank=8"}, "lora.adapters=2"},
      {{"lora.rank=8"}, "lora.lanes=8192"},
      {{}, "speculation.method=ngram"},
      {{}, "speculation.method=draft"}};
  for (auto [settings, more] : raises) {
    settings.insert(settings.begin(), "fabric.lanes=1048576");  // So that no die is padded for its memory.
    const double before = price(settings);
    settings.emplace_back(more);
    EXPECT_GT(price(settings), before) << more;
  }
}

TEST(KvMemory, HbmBuysStacksAndAnInterposerAndPadsASmallDie) {
  const Design design = design_of({"kv.memory=hbm"}, "smollm2-135m");
  const Layout& die = design.largest_die();
  EXPECT_EQ(die.memory_devices(), 6);
  EXPECT_DOUBLE_EQ(kv_memory_usd(design), 6 * 24 * 15.5);
  EXPECT_NEAR(2 * die.height_mm + die.width_mm, 6 * 11, 1e-6);
  EXPECT_GT(packaging_of(design).area_mm2, die.area_mm2() + 6 * 121);
}

TEST(KvMemory, PaddingIsTheMemorysAreaAndItsRemedy) {
  const Json blocks = json_of({"sim", "smollm2-135m", "--set", "kv.memory=hbm"})["chip"]["area_by_block_mm2"];
  EXPECT_GT(blocks["kv_memory"], 300);
  const Outcome outcome = hardwire({"sim", "qwen3-8b", "--set", "kv.memory=hbm", "--set", "hbm.gbytes_per_s=9600"});
  EXPECT_EQ(outcome.status, 3);
  EXPECT_THAT(outcome.err, ::testing::HasSubstr("with 12 × hbm, a die needs"));
}

TEST(Speculation, AStepProposesNothingPastTheReplysEnd) {
  const Design design = design_of({"speculation.method=ngram", "speculation.tokens=7", "speculation.acceptance=1"});
  for (const int reply : {2, 3, 5}) {
    EXPECT_NEAR(estimate(design, {64, reply}).activity->speculation.accepted,
                simulate(design, {64, reply}).activity->speculation.accepted, 1e-9);
  }
}

TEST(Contexts, WhatCannotWorkIsRefused) {
  const auto refused = [](const Settings& settings, const char* name = "llama-3.1-8b") {
    return refusal<Error>([&] { design_of(settings, name); });
  };
  EXPECT_THAT(refused({"kv.memory=stacked", "kv.tokens=65536"}), HasSubstr("stacked.gbytes is 1.4"));
  EXPECT_THAT(refused({"kv.memory=hbm", "package.kind=substrate"}), HasSubstr("needs an interposer"));
  EXPECT_THAT(refused({"kv.memory=hbm", "hbm.gbytes_per_s=48000"}), HasSubstr("does not fit"));
  EXPECT_THAT(refused({"kv.memory=hbm", "kv.separate_dies=true"}), HasSubstr("kv.separate_dies=false"));
  EXPECT_THAT(refused({"kv.host_gbytes=1", "kv.prefix_cache=false"}), HasSubstr("kv.prefix_cache is false"));
  EXPECT_THAT(refused({"speculation.method=ngram", "speculation.tokens=8"}), HasSubstr("--set fabric.wave_tokens=9"));
  EXPECT_THAT(refused({"speculation.method=draft"}, "smollm2-135m"), HasSubstr("the target's tokenizer"));
  EXPECT_THAT(refusal([] { lower(open_model("smollm2-135m"), default_architecture({"speculation.method=draft"})); }),
              HasSubstr("--draft MODEL"));
  EXPECT_THAT(refusal([] { load_architecture("h200", {"lora.rank=8"}); }), HasSubstr("LoRA on a GPU"));
  EXPECT_THAT(refusal([] { simulate(design_of({"kv.memory=hbm", "kv.tokens=500000"}), {131'072, 1}); }),
              HasSubstr("kv.max_context holds 131,072"));
}

}  // namespace
}  // namespace hardwire::testing
