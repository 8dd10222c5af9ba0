// Routing that `eval` measures and `sim` follows, and a router's own hold on the cycles.
#include "models/timing/routing.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "compiler/import/seeded.h"
#include "models/numerics/rom.h"
#include "models/support/file.h"
#include "sim/execute/executor.h"
#include "tests/support/files.h"
#include "tests/support/tokenizer.h"
#include "tools/api/compile.h"
#include "tools/api/eval.h"
#include "tools/api/internal.h"
#include "tools/api/run.h"
#include "tools/api/sim.h"

namespace hardwire::testing {
namespace {

using ::testing::HasSubstr;
using Counts = std::vector<std::vector<int64_t>>;
using Settings = std::vector<std::string>;

const Settings kByExpert = {"die.count=2", "die.group=2", "die.experts=by_expert"};

Json json_in(const api::CommandResult& result) {
  EXPECT_EQ(result.status, api::Status::kDone) << result.error;
  return result.json ? *result.json : Json();
}

// Three layers, of which the first is dense. A token uses two of eight experts.
class Routing : public ::testing::Test {
 protected:
  Routing() {
    write_seeded_checkpoint(model, tiny_config("qwen3", R"({"model_type": "qwen3_moe", "num_hidden_layers": 3,
        "mlp_only_layers": [0], "num_experts": 8, "num_experts_per_tok": 2, "moe_intermediate_size": 256,
        "vocab_size": 300, "eos_token_id": 257})"));
    write_tiny_tokenizer(model, 300);
    write_file(text, "Once upon a time there was a quick brown fox, who jumped over 12 lazy dogs.");
  }

  void compile_chip() const {
    json_in(api::compile({.model = model, .output = chip, .architecture = {.set = kByExpert}, .method = "nearest"}));
  }

  static Json routing_of(const Counts& counts, int64_t tokens = 100) {
    return {{"format", "hardwire-routing"},
            {"version", 1},
            {"model", "other"},
            {"tokens", tokens},
            {"active", 2},
            {"counts", counts}};
  }

  api::CommandResult sim(const Json& routing, const Settings& settings = kByExpert,
                         const char* fidelity = "cycle") const {
    write_file(file, routing.dump());
    return api::sim({.design = model,
                     .architecture = {.set = settings},
                     .load = {.input_tokens = 1, .output_tokens = 200, .fidelity = fidelity},
                     .routing = routing.is_null() ? std::nullopt : std::optional(file)});
  }

  TempFolder folder;
  const std::string model = folder / "model", chip = folder / "chip", text = folder / "text",
                    file = folder / "routing.json";
  const std::vector<int64_t> one_die = {100, 0, 100, 0, 0, 0, 0, 0}, both_dies = {100, 100, 0, 0, 0, 0, 0, 0};
};

TEST_F(Routing, TheDrawGivesEachExpertItsMeasuredShare) {
  const Counts counts = {{}, {100, 0, 50, 25, 15, 6, 3, 1}, {2, 90, 3, 5, 0, 70, 10, 20}};
  write_file(file, routing_of(counts).dump());
  const ExpertDraw draw(api::open_design(model, {.set = kByExpert}, file).design);
  for (const int layer : {1, 2}) {
    std::vector<double> percent(8);
    for (int token = 0; token < 20'000; ++token) {
      const std::vector<int> chosen = draw.choose(layer, token);
      ASSERT_TRUE(chosen.size() == 2 && chosen[0] < chosen[1]);
      for (const int expert : chosen) percent.at(expert) += 0.005;
    }
    for (int expert = 0; expert < 8; ++expert) {
      const int64_t count = counts[layer][expert];
      EXPECT_NEAR(percent[expert], count, count % 100 == 0 ? 1e-6 : 1) << layer << ", " << expert;
    }
  }
}

// Two of eight experts that are drawn evenly lie on one of two dies with chance 3/7.
TEST_F(Routing, MeasuredSharesSetTheTimeOfEachLayerAtBothLevels) {
  for (const char* fidelity : {"cycle", "estimate"}) {
    const auto us = [&](const Json& routing) {
      const Json result = json_in(sim(routing, kByExpert, fidelity));
      EXPECT_EQ(result.at("routing"),
                Json({{"source", routing.is_null() ? "seeded" : "measured"}, {"sets_cycles", true}}));
      return result.at("performance").at("tpot_by_cause_us").at("layer_lanes").get<double>();
    };
    const double fast = us(routing_of({{}, both_dies, both_dies})), slow = us(routing_of({{}, one_die, one_die}));
    ASSERT_GT(slow, 1.1 * fast) << fidelity;
    const auto share_of_gap = [&](const Json& routing) { return (us(routing) - fast) / (slow - fast); };
    const std::vector<int64_t> even(8, 25);
    EXPECT_NEAR(share_of_gap(routing_of({{}, one_die, both_dies})), 0.5, 0.02) << fidelity;
    EXPECT_NEAR(share_of_gap(routing_of({{}, even, even})), 3.0 / 7, 0.07) << fidelity;
    EXPECT_NEAR(share_of_gap(nullptr), 3.0 / 7, 0.07) << fidelity;
  }
}

// Every sixteenth expert gets all the tokens, so a group of 2, 4 or 8 dies would leave all the work to one.
TEST_F(Routing, AutoSettingsAreChosenUnderTheMeasuredShares) {
  std::vector<int64_t> layer(128);
  for (int expert = 0; expert < 128; expert += 16) layer[expert] = 100;
  Json routing = routing_of(Counts(48, layer));
  routing["active"] = 8;
  write_file(file, routing.dump());
  const api::ArchitectureOptions options{
      .set = {"die.count=auto", "die.objective=speed", "die.experts=by_expert", "link.kind=ucie"}};
  EXPECT_EQ(api::open_design("qwen3-30b-a3b", options).design.arch.die.group % 2, 0);
  EXPECT_EQ(api::open_design("qwen3-30b-a3b", options, file).design.arch.die.group % 2, 1);
}

TEST_F(Routing, OneDieSaysThatRoutingChangesNothing) {
  const api::CommandResult result = sim(routing_of({{}, one_die, one_die}), {});
  EXPECT_THAT(result.text, HasSubstr("changes no cycle"));
  EXPECT_EQ(json_in(result).at("simulation").at("cycles"), json_in(sim(nullptr, {})).at("simulation").at("cycles"));
}

TEST_F(Routing, EvalSavesWhatTheChipsRouterChose) {
  compile_chip();
  const api::EvalOptions options{.chip = chip, .reference = model, .text = text, .context = 16, .save_routing = file};
  const Json result = json_in(api::eval(options));
  const Json saved = read_json(file);
  EXPECT_EQ(saved.at("tokens"), result.at("accuracy").at("tokens"));
  const auto counts = saved.at("counts").get<Counts>();
  ASSERT_THAT(counts, ::testing::ElementsAre(::testing::IsEmpty(), ::testing::SizeIs(8), ::testing::SizeIs(8)));
  EXPECT_NE(counts[1], counts[2]);
  const int64_t most = std::max(std::ranges::max(counts[1]), std::ranges::max(counts[2]));
  EXPECT_DOUBLE_EQ(result.at("routing").at("busiest_ratio_max"), 4.0 * most / saved.at("tokens").get<double>());
  EXPECT_EQ(result.at("routing").at("unused_experts"),
            std::ranges::count(counts[1], 0) + std::ranges::count(counts[2], 0));
  const Json timed =
      json_in(api::sim({.design = chip, .load = {.input_tokens = 4, .output_tokens = 4}, .routing = file}));
  EXPECT_EQ(timed.at("routing").at("source"), "measured");

  json_in(api::eval(options));  // It replaces its own file, and no other.
  write_file(file, "{}");
  EXPECT_THAT(api::eval(options).error, HasSubstr("it is not a routing file"));
}

// Prompts of one token take the same time, but for the layers in which both of the token's experts lie on one die.
TEST_F(Routing, WithWeightsTheRouterSetsTheCycles) {
  compile_chip();
  const Image image = api::open_chip(chip);
  const Rom rom(image.rom_file(), image.design.program);
  Executor executor(image.design, rom, 1);
  int crowded_layers = 0;
  executor.observe([&](const Observation& seen) {
    if (image.design.program.instructions[seen.instruction].opcode != Opcode::kRoute) return;
    crowded_layers += seen.experts[0] % 2 == seen.experts[1] % 2 ? 1 : 0;
  });
  std::vector<std::vector<double>> lanes_us(3);
  for (int id = 10; id < 30; ++id) {
    const Json result =
        json_in(api::run({.chip = chip, .token_ids = std::vector{id}, .max_tokens = 2, .ignore_eos = true}));
    EXPECT_EQ(result.at("routing").at("source"), "weights");
    // The time of a token is that of the reply's first, which the router sees at position 1.
    const auto sequence = executor.begin_sequence();
    for (const int token : {id, result.at("output").at("token_ids").at(0).get<int>()}) {
      crowded_layers = 0;
      executor.extend_sequence(*sequence, {&token, 1}, [](int, std::span<const float>) {});
    }
    lanes_us.at(crowded_layers).push_back(result.at("performance").at("tpot_by_cause_us").at("layer_lanes"));
  }
  for (const int crowded : {0, 1}) {
    ASSERT_FALSE(lanes_us[crowded].empty() || lanes_us[crowded + 1].empty());
    EXPECT_LT(std::ranges::max(lanes_us[crowded]), std::ranges::min(lanes_us[crowded + 1]));
  }
}

TEST_F(Routing, WhatCannotBeFollowedIsRefused) {
  const Json good = routing_of({{}, one_die, one_die});
  const auto expect_refused = [](const api::CommandResult& result, const std::string& error) {
    EXPECT_EQ(result.status, api::Status::kBadInput) << error;
    EXPECT_THAT(result.error, HasSubstr(error));
  };
  const auto with = [&](const char* pointer, const Json& value) {
    Json changed = good;
    changed[Json::json_pointer(pointer)] = value;
    return sim(changed);
  };
  expect_refused(sim(Json::array({1})), "is not a routing file");
  expect_refused(with("/version", 2), "of version 2, and this Hardwire reads version 1");
  expect_refused(with("/tokens", 0), "tokens is 0; it must be a whole number from 1 to");
  expect_refused(with("/counts", nullptr), "counts is null; it must be a list");
  expect_refused(with("/counts/1/0", 101), "counts[1][0] is 101; it must be a whole number from 0 to 100");
  expect_refused(with("/counts/1/1", -1), "counts[1][1] is -1");
  expect_refused(with("/counts/2/1", 0.5), "counts[2][1] is 0.5");
  expect_refused(with("/counts/1/0", 99),
                 "counts[1] adds up to 199, but 100 tokens with 2 active experts each make 200");
  expect_refused(with("/counts/3", one_die), "has 4 layers, and");
  expect_refused(with("/counts/0", one_die), "has 8 experts in layer 0, and");
  expect_refused(with("/counts/2/8", 0), "has 9 experts in layer 2, and");
  Json one_active = routing_of({{}, one_die, one_die}, 200);
  one_active["active"] = 1;
  expect_refused(sim(one_active), "has 1 active experts, and");
  expect_refused(sim(good, {"routing.skew=1"}), "cannot be combined with routing.skew, which is 1");
  expect_refused(api::sim({.design = model, .architecture = {.arch = "h100"}, .routing = file}),
                 "not implemented for GPUs");
  expect_refused(api::sim({.design = "smollm2-135m", .routing = file}), "is dense");
  write_file(file, good.dump().substr(0, 50));
  expect_refused(api::sim({.design = model, .routing = file}), "is not valid JSON");
}

}  // namespace
}  // namespace hardwire::testing
