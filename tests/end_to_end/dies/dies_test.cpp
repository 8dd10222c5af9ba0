// Designs of several dies, with experts, and with weights in HBM. Expected times are worked by hand.
#include <gmock/gmock.h>

#include <set>

#include "compiler/emit/compile.h"
#include "compiler/import/seeded.h"
#include "models/support/random.h"
#include "models/timing/routing.h"
#include "sim/estimate/estimate.h"
#include "sim/execute/executor.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"
#include "tools/measure/simulate.h"

namespace hardwire {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using Settings = std::vector<std::string>;

Design design_for(const std::string& model, const Settings& settings) {
  return lower(open_model(model), default_architecture(settings));
}

double us_on(Cause cause, const Design& design, const Workload& workload = {16, 9}) {
  return simulate(design, workload).tpot_by_cause_us->at(cause);
}

Settings operator+(Settings first, const Settings& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

struct Replies {
  std::vector<std::vector<int>> tokens;
  Performance performance;
};

// Three users at once, one greedy and two sampled.
Replies replies_of(const Model& model, const Settings& settings) {
  const testing::TempFolder folder;
  compile(model, default_architecture(Settings{"weights.bits=8"} + settings),
          {QuantizeOptions{QuantizeMethod::kNearest}}, folder / "chip");
  const Image image = open_image(folder / "chip");
  const Rom rom(image.rom_file(), image.design.program);
  Executor executor(image.design, rom, 1);
  const std::vector<Request> requests = {{.prompt = {1, 9, 5, 30, 5, 7, 77, 100, 3, 41, 8}, .max_tokens = 32},
                                         {.prompt = {1}, .max_tokens = 32, .temperature = 1, .seed = 4},
                                         {.prompt = {1, 200, 6}, .max_tokens = 32, .temperature = 3, .seed = 5}};
  Replies replies{std::vector<std::vector<int>>(requests.size())};
  replies.performance =
      simulate(image.design, requests, {.executor = &executor, .listener = [&](const Output& output) {
                                          replies.tokens[output.request].push_back(output.token.value());
                                        }});
  EXPECT_EQ(simulate(image.design, requests).cycles, replies.performance.cycles) << "values must not change the time";
  return replies;
}

void expect_same_tokens_on_any_dies(const Model& model) {
  const Replies one = replies_of(model, {});
  EXPECT_GT(std::set(one.tokens[2].begin(), one.tokens[2].end()).size(), 10);
  for (const Settings& dies :
       {Settings{"die.count=3"}, Settings{"die.count=2", "die.group=2", "link.topology=switch"},
        Settings{"die.count=6", "die.group=3", "link.topology=chain"},
        Settings{"die.count=4", "die.group=4", "fabric.stages=2"},
        Settings{"die.count=8", "die.group=8", "link.topology=mesh3d", "link.kind=ucie"},
        Settings{"die.count=16", "die.group=2", "kv.separate_dies=true", "die.separate_prefill=true"}}) {
    SCOPED_TRACE(::testing::PrintToString(dies));
    const Replies clean = replies_of(model, dies);
    const Replies noisy = replies_of(model, dies + Settings{"link.bit_error_rate=5e-5"});
    EXPECT_EQ(clean.tokens, one.tokens);
    EXPECT_EQ(noisy.tokens, one.tokens);
    EXPECT_GT(clean.performance.tpot_by_cause_us->at(kLinks), 0);
    EXPECT_GT(noisy.performance.activity->link_bytes, 1.02 * clean.performance.activity->link_bytes) << "no replays";
  }
}

TEST(Dies, ChangeNoToken) {
  const testing::TempFolder folder;
  for (const char* family : {"qwen2", "qwen3"}) {
    const std::string config = tiny_config(family, R"({"num_hidden_layers": 4, "attention_bias": true})");
    expect_same_tokens_on_any_dies(write_seeded_checkpoint(folder / family, config));
  }
}

TEST(OutsideDies, ChangeNoTokenOfStories260K) {
  const auto folder = testing::outside_data("stories260K");
  if (!folder) GTEST_SKIP() << "needs stories260K in $HARDWIRE_TEST_DATA";
  expect_same_tokens_on_any_dies(open_model(*folder, Need::kWeights));
}

TEST(Dies, AutoTakesTheFewestThatFitAndHoldsEveryWeight) {
  for (const char* name : {"llama-3.1-70b", "gpt-oss-120b", "deepseek-r1"}) {
    SCOPED_TRACE(name);
    const Design design = design_for(name, {"die.count=auto", "die.base=separate"});
    for (const Layout& layout : design.layouts) EXPECT_LE(layout.area_mm2(), 858);
    int64_t weights = 0, bits = 0;
    for (const Matrix& matrix : design.program.matrices) {
      weights += matrix.weights();
      bits += matrix.weights() * weight_bits(matrix.planes);
    }
    EXPECT_NEAR(weights, design.model.parameters, 1e-3 * design.model.parameters);
    EXPECT_GT(design.contents().rom_bits, bits);
    EXPECT_LT(design.contents().rom_bits, 1.15 * bits);

    for (int fewer = design.arch.die.count - 3; fewer < design.arch.die.count; ++fewer) {
      EXPECT_THAT(testing::refusal<DoesNotFit>([&] { design_for(name, {"die.count=" + std::to_string(fewer)}); }),
                  HasSubstr("on the largest"));
    }
    EXPECT_GT(us_on(kLinks, design, {2, 2}), 0);
  }
  EXPECT_EQ(design_for("llama-3.1-8b", {"die.count=auto"}).arch.die.count, 1);
}

TEST(Dies, CountsThatCannotBeBuiltAreRefused) {
  const auto refusal = [](const Settings& settings) {
    return testing::refusal([&] { design_for("smollm2-135m", settings); });
  };
  EXPECT_THAT(refusal({"die.group=4"}), AllOf(HasSubstr("a multiple of 4"), HasSubstr("die.count=4")));
  EXPECT_THAT(refusal({"die.count=6", "kv.separate_dies=true", "die.separate_prefill=true"}),
              HasSubstr("a multiple of 4"));
  EXPECT_THAT(refusal({"die.count=31", "die.group=1"}), HasSubstr("30 layers"));
  EXPECT_THAT(refusal({"die.count=4", "fabric.stages=16"}), HasSubstr("layers of die 0"));
}

// Links so wide that only their latency counts.
const Settings kWideChain = {
    "link.topology=chain",  "link.gbytes_per_s=100000",      "link.credits=65536",
    "link.latency_ns=1000", "link.port_gbytes_per_s=100000", "technology.substrate_gbytes_per_s_per_mm=100000",
    "link.pj_per_bit=0"};

TEST(Dies, ATokenPaysForEachCrossing) {
  const auto on_links = [](const Settings& dies) {
    return us_on(kLinks, design_for("smollm2-135m", kWideChain + dies));
  };
  EXPECT_NEAR(on_links({"die.count=4"}), 3 + 3, 0.05);                           // Out along the chain, and back.
  EXPECT_NEAR(on_links({"die.count=2", "kv.separate_dies=true"}), 2 * 30, 0.1);  // Each layer's attention.
  EXPECT_NEAR(on_links({"die.count=2", "die.group=2"}), 2 * 30 + 2,
              0.1);  // Two sums a layer, the embedding and the head.
}

TEST(Dies, UsersSpreadOverThePipeline) {
  const Design design = design_for("llama-3.1-70b", {"die.count=8"});
  const double alone = simulate(design, Workload{1, 60}).tpot_us();
  const Workload six{1, 60, 6};
  EXPECT_LT(simulate(design, six).tpot_us(), 1.1 * alone);
  EXPECT_LT(estimate(design, six).tpot_us(), 1.1 * alone);
}

// With 8 dies 5 µs apart, the way back takes 35 µs, in which the last stage serves several other users.
TEST(Dies, TheWayBackHoldsNoStage) {
  const Design design = design_for("smollm2-135m", kWideChain + Settings{"die.count=8", "link.latency_ns=5000"});
  EXPECT_LT(simulate(design, Workload{1, 60, 4}).tpot_us(), 1.1 * simulate(design, Workload{1, 60}).tpot_us());
}

TEST(Dies, AGroupDividesTheLanesWork) {
  const Settings plain = {"weights.high_share=0"};
  const double one = us_on(kLayerLanes, design_for("llama-3.1-8b", plain));
  EXPECT_NEAR(us_on(kLayerLanes, design_for("llama-3.1-8b", plain + Settings{"die.count=2", "die.group=2"})), one / 2,
              0.05 * one);
}

TEST(Dies, SeparatePrefillHandsOverTheKvAndSparesDecode) {
  const Settings apart = {"die.count=2", "die.separate_prefill=true", "link.gbytes_per_s=10", "link.overhead_bytes=0"};
  const Design design = design_for("llama-3.1-8b", apart);
  const double bytes = 200.0 * 32 * 2 * 1024;
  EXPECT_NEAR(us_on(kLinks, design, {200, 2}), bytes / 10e3, 0.02 * bytes / 10e3);
  const Design three_legs = design_for("llama-3.1-8b", apart + Settings{"die.count=4", "kv.separate_dies=true"});
  EXPECT_NEAR(us_on(kLinks, three_legs, {200, 2}), 3 * bytes / 10e3, 0.2 * bytes / 10e3);

  // A short request decodes beside a long prompt.
  const std::vector<Request> requests = {{.prompt = {1}, .max_tokens = 20},
                                         {.prompt = std::vector<int>(400), .max_tokens = 1}};
  EXPECT_LT(3 * simulate(design, requests).tpot_us(), simulate(design_for("llama-3.1-8b", {}), requests).tpot_us());
}

TEST(Dies, ARequestCancelledWhileItsKvMovesFreesItsPages) {
  const Design design = design_for("smollm2-135m", {"die.count=2", "die.separate_prefill=true", "link.gbytes_per_s=1"});
  System system(design);
  Engine engine(system.bus(), design);
  std::vector<Output> outputs;
  engine.submit({.prompt = std::vector<int>(50), .max_tokens = 9}, [&](const Output& output) {
    outputs.push_back(output);
    engine.cancel(output.request);
  });
  engine.run();
  ASSERT_EQ(outputs.size(), 2);
  EXPECT_EQ(outputs[1].finish, Finish::kCancelled);
  EXPECT_EQ(engine.free_pages(), design.kv.pages);
}

TEST(Experts, OnlyTheActiveOnesTakeTime) {
  const Design design =
      design_for("mixtral-8x7b", {"die.max_area_mm2=50000", "technology.reticle_mm2=50000", "weights.high_share=0"});
  const double weights = 32 * 4096.0 * (4096 + 1024 + 1024 + 4096 + 2 * 3 * 14336);
  EXPECT_NEAR(us_on(kLayerLanes, design), weights / 196608e3, 0.05 * weights / 196608e3);
}

// Two of eight experts lie on the same of two dies with chance 3/7, so the busier die runs 10/7 of an expert.
TEST(Experts, AGroupWaitsForItsBusiestDie) {
  const Settings two = {"die.max_area_mm2=50000", "technology.reticle_mm2=50000", "weights.high_share=0", "die.count=2",
                        "die.group=2"};
  const double by_tensor = us_on(kLayerLanes, design_for("mixtral-8x7b", two));
  const double by_expert =
      us_on(kLayerLanes, design_for("mixtral-8x7b", two + Settings{"die.experts=by_expert"}), {16, 50});
  const double expert_us = 32 * 3 * 4096.0 * 14336 / 196608e3;
  EXPECT_NEAR(by_expert - by_tensor, expert_us * 3 / 7, 0.05 * expert_us);
}

TEST(Experts, RoutingIsSeededAndFollowsItsSkew) {
  const auto uses = [](const Settings& settings) {
    const ExpertDraw router(design_for("mixtral-8x7b", Settings{"weights.memory=hbm"} + settings));
    std::vector<int> counts(8);
    for (int token = 0; token < 8000; ++token) {
      const std::vector<int> chosen = router.choose(token % 32, token / 32);
      EXPECT_TRUE(chosen.size() == 2 && chosen[0] < chosen[1]);
      for (const int expert : chosen) ++counts.at(expert);
    }
    return counts;
  };
  for (const int count : uses({})) EXPECT_NEAR(count, 2000, 150);
  EXPECT_EQ(uses({}), uses({}));
  EXPECT_NE(uses({}), uses({"seed=2"}));

  // The first expert is drawn first, or second after another.
  double sum = 0, after_another = 0;
  for (int n = 1; n <= 8; ++n) sum += 1.0 / n;
  for (int n = 2; n <= 8; ++n) after_another += 1 / (n * sum) / (sum - 1.0 / n);
  EXPECT_NEAR(uses({"routing.skew=1"})[0], 8000 * (1 / sum + after_another), 150);
}

TEST(Hbm, WeightsStreamOnceForABatch) {
  const Settings settings = {"weights.memory=hbm", "weights.bits=8", "weights.code_bits=8", "hbm.gbytes_per_s=1000"};
  const Design design = design_for("llama-3.1-8b", settings);
  const double stream_us = 7.505e9 / 1e6;
  EXPECT_EQ(design.contents().rom_bits, 0);
  EXPECT_NEAR(simulate(design, Workload{1, 5}).tpot_us(), stream_us, 0.03 * stream_us);
  EXPECT_NEAR(simulate(design, Workload{1, 30, 4}).tpot_us(), stream_us, 0.1 * stream_us);
  const Design staged = design_for("llama-3.1-8b", settings + Settings{"fabric.stages=2"});
  EXPECT_NEAR(simulate(staged, Workload{1, 5}).tpot_us(), 2 * stream_us, 0.06 * stream_us);
  EXPECT_THAT(testing::refusal<DoesNotFit>([] { design_for("deepseek-r1", {"weights.memory=hbm"}); }),
              HasSubstr("hbm.gbytes is 141"));
}

TEST(Dies, WhatHasNoValuesIsRefusedByName) {
  const testing::TempFolder folder;
  const Model model = write_seeded_checkpoint(folder / "model", tiny_config());
  const auto refusal = [&](const Settings& settings) { return testing::refusal([&] { replies_of(model, settings); }); };
  EXPECT_THAT(refusal({"weights.memory=hbm"}), HasSubstr("hbm can only be timed"));
}

TEST(Estimate, FollowsDesignsOfManyDiesForOneUser) {
  double worst = 0, worst_first = 0;
  for (int seed = 0; seed < 60; ++seed) {
    Random random(seed);
    const auto one_of = [&](const Settings& choices) { return choices[random.between(0, std::ssize(choices) - 1)]; };
    Model model = open_model(one_of({"smollm2-135m", "gpt-oss-120b", "deepseek-r1", "qwen3-30b-a3b"}));
    model.shape.layers = 6;
    const int64_t group = random.between(1, 6), kv = random.between(1, 4) / 4, prefill = random.between(1, 4) / 4;
    const int64_t groups = random.between(1, 3);
    const Settings settings = {"die.max_area_mm2=50000",
                               "technology.reticle_mm2=50000",
                               "die.group=" + std::to_string(group),
                               "die.count=" + std::to_string(group * groups << (kv + prefill)),
                               kv > 0 ? "kv.separate_dies=true" : "kv.separate_dies=false",
                               prefill > 0 ? "die.separate_prefill=true" : "die.separate_prefill=false",
                               "fabric.stages=" + (groups > 1 ? "1" : one_of({"1", "2"})),
                               "die.experts=" + one_of({"by_tensor", "by_expert"}),
                               "weights.memory=" + one_of({"rom", "rom", kv > 0 ? "rom" : "hbm"}),
                               "link.kind=" + one_of({"pcie", "cxl", "ucie"}),
                               "link.topology=" + one_of({"chain", "mesh2d", "mesh3d", "switch"})};
    SCOPED_TRACE(model.name + ::testing::PrintToString(settings));
    const Design design = draft_design(model, default_architecture(settings));
    const Workload workload{static_cast<int>(random.between(1, 100)), 30};
    const Performance cycle = simulate(design, workload), closed = estimate(design, workload);
    EXPECT_NEAR(closed.tpot_us() / cycle.tpot_us(), 1, 0.05);
    // The estimate leaves out the queueing of a prompt's waves where several stages share a group's links.
    EXPECT_NEAR(closed.ttft_ms / cycle.ttft_ms, 1, group > 1 && design.arch.fabric.stages > 1 ? 0.15 : 0.1);
    EXPECT_NEAR(closed.activity->link_bytes, cycle.activity->link_bytes, 0.02 * cycle.activity->link_bytes);
    worst = std::max(worst, std::abs(closed.tpot_us() / cycle.tpot_us() - 1));
    worst_first = std::max(worst_first, std::abs(closed.ttft_ms / cycle.ttft_ms - 1));
  }
  std::printf("largest difference between tokens: %.1f%%, to the first: %.1f%%\n", 100 * worst, 100 * worst_first);
}

}  // namespace
}  // namespace hardwire
