// Sweep files, and the parts of a sweep that need no chip.
#include <algorithm>
#include <set>

#include "models/settings/settings.h"
#include "models/support/random.h"
#include "tests/support/program.h"
#include "tests/support/refusal.h"
#include "tests/tools/sweep/fixture.h"
#include "tools/sweep/search.h"
#include "tools/sweep/table.h"

namespace hardwire::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using SweepFiles = SweepTest;

TEST_F(SweepFiles, MistakesAreRefusedWithTheirLineBeforeAnyWork) {
  const std::string vary = "vary:\n  clock_mhz: [600, 800]\n";
  const std::string wide = "{from: 1, to: 1000, step: 1}";
  const std::vector<std::vector<std::string>> cases = {
      {"vary:\n  fabric.lane: [512]", "sweep.yaml:5: fabric.lane is not a setting", "\nfabric.lanes"},
      {"vary:\n  users: {from: 1, to: 2, step: 1}", "sweep.yaml:5: users is not", "\nworkload.users"},
      {vary + "maximise: [chip.area_mm2]", "sweep.yaml:6: maximise is not a key", "\nmaximize"},
      {vary + "maximize: [performance.tokens_per_sec]", "sweep.yaml:6: performance.tokens_per_sec is not",
       "\nperformance.tokens_per_s"},
      {vary + "require: [chip.area <= 815]", "sweep.yaml:6: chip.area is not", "\nchip.area_mm2"},
      {vary + "minimize: simulation.wall_s", "sweep.yaml:6: simulation.wall_s is not"},
      {vary + "minimize: kv.bits", "sweep.yaml:6: kv.bits is a setting that this sweep does not vary"},
      {vary + "minimize: accuracy.perplexity", "sweep.yaml:6: accuracy.perplexity needs a text"},
      {vary + "accuracy: {text: sweep.yaml}", "sweep.yaml:6: ", "weights"},
      {vary + "require: chip.area_mm2 <= 815 mm2", "sweep.yaml:6: `chip.area_mm2 <= 815 mm2` is not a constraint"},
      {vary + "require: chip.area_mm2 =< 815", "sweep.yaml:6: ", "is not a constraint"},
      {vary + "require: {chip.area_mm2: 815}", "sweep.yaml:6: require.chip.area_mm2 cannot take"},
      {vary + "maximize: chip.dies\nminimize: chip.dies", "sweep.yaml:7: chip.dies is an objective twice"},
      {vary + "search: {point: 1}", "sweep.yaml:6: search.point is not", "\nsearch.points"},
      {vary + "search: {seed: 1}", "sweep.yaml:6: a search needs a budget"},
      {vary + "search: {points: 1}", "sweep.yaml:6: a search needs something to look for"},
      {vary + "timeout_s: 0", "sweep.yaml:6: timeout_s is `0`"},
      {vary + "  clock_mhz: [1]", "sweep.yaml:6: vary.clock_mhz is repeated"},
      {vary + "  kv.bits: []", "sweep.yaml:6: kv.bits has no values"},
      {vary + "  kv.bits: {}", "sweep.yaml:6: kv.bits has no values"},
      {vary + "  kv.bits: {from: 8, to: 4, step: 1}", "sweep.yaml:6: the range of kv.bits is empty"},
      {vary + "  kv.bits: {from: 4, to: 8, step: 0}", "sweep.yaml:6: the range of kv.bits has a step of 0"},
      {vary + "  kv.bits: {from: 4, to: 8, times: 1}", "sweep.yaml:6: the range of kv.bits needs `times` above 1"},
      {vary + "  kv.bits: {from: 4, to: 8}", "sweep.yaml:6: the range of kv.bits needs"},
      {vary + "  kv.bits: {from: 4, to: 8, stp: 1}", "sweep.yaml:6: stp is not", "\nstep"},
      {vary + "  kv.bits: [4, 99]", "sweep.yaml:6: kv.bits is 99, and must be"},
      {vary + "  kv.bits: [4, [5, 6]]", "sweep.yaml:6: kv.bits takes one value, one list"},
      {vary + "  kv.tokens: [1000, 1e3]", "sweep.yaml:6: kv.tokens takes 1000 twice"},
      {vary + "  fabric.lanes: [65536, 131,072]", "sweep.yaml:6: ", "\n131072"},
      {vary + "  kv.tokens: {from: 1,024, to: 2048, step: 1}", "sweep.yaml:6: 024 is not",
       "a comma starts the next key"},
      {"vary: {clock_mhz: 1,200}", "sweep.yaml:4: 200 is not", "a comma starts the next key"},
      {vary + "timeout_s: 1e-320", "sweep.yaml:6: timeout_s is `1e-320`"},
      {vary + "  workload.users: [0]", "sweep.yaml:6: workload.users is 0"},
      {vary + "  technology.node: [n6, n99]", "sweep.yaml:6: technology.node is n99"},
      {vary + "  model: [llama-3.1-8]", "sweep.yaml:6: the model 'llama-3.1-8' is not"},
      {vary + "  arch: [hc9]", "sweep.yaml:6: the architecture hc9 is not"},
      {vary + "  link.latency_ns: {from: 0, to: 1e6, step: 1e-300}",
       "sweep.yaml:6: the range of link.latency_ns has 1e+306 values"},
      {vary + "  kv.banks: " + wide + "\n  fabric.stages: " + wide, "sweep.yaml:5: the grid has 2,000,000 points",
       "search:"},
      {"vary:\n", "sweep.yaml varies nothing"},
  };
  for (const auto& words : cases) {
    const std::string said = refusal([&] { run(kTiny + words[0]); });
    for (size_t part = 1; part < words.size(); ++part) EXPECT_THAT(said, HasSubstr(words[part])) << words[0];
  }
  EXPECT_THAT(refusal([&] { run(vary); }), HasSubstr("names no model"));
  EXPECT_FALSE(std::filesystem::exists(folder_ / "out"));
}

TEST_F(SweepFiles, ValuesHaveOneSpelling) {
  const auto file =
      sweep::read_sweep_file(write_sweep("\xef\xbb\xbfmodel: tiny.json\r\nvary:\r\n"
                                         "  kv: {tokens: [2_000, '1e3', 03000], separate_dies: [False, TRUE]}\r\n"
                                         "  weights.high_share: {from: 0.1, to: 0.3, step: 0.1}\r\n"
                                         "  vector.width: &doubling {from: 32, to: 130, times: 2}\r\n"
                                         "  sampler.width: {<<: *doubling, to: 64}\r\n"
                                         "  die.count: [auto, 2]\r\n  workload.users: 4"));
  const auto values = [&](const char* key) { return file.grid.find(key)->values; };
  EXPECT_THAT(values("kv.tokens"), ElementsAre("1000", "2000", "3000"));
  EXPECT_THAT(values("kv.separate_dies"), ElementsAre("false", "true"));
  EXPECT_THAT(values("weights.high_share"), ElementsAre("0.1", "0.2", "0.3"));
  EXPECT_THAT(values("vector.width"), ElementsAre("32", "64", "128"));
  EXPECT_THAT(values("sampler.width"), ElementsAre("32", "64"));
  EXPECT_THAT(values("die.count"), ElementsAre("auto", "2"));
  EXPECT_THAT(values("workload.users"), ElementsAre("4"));
  EXPECT_THAT(values("workload.input_tokens"), ElementsAre("1024"));
  EXPECT_EQ(file.points(), 3 * 2 * 3 * 3 * 2 * 2);
}

TEST_F(SweepFiles, CountsPastTheirLimitsAreRefusedQuickly) {
  const auto list = [](int count, const std::string& start) {
    std::string text = "[";
    for (int item = 1; item <= count; ++item) text += start + std::to_string(item) + ", ";
    return text + "]";
  };
  std::string every_fraction = "vary:\n";
  for (const Setting& setting : settings()) {
    if (setting.is_whole() || setting.min > 1 || setting.max < 2) continue;
    every_fraction += "  " + setting.key + ": {from: 1, to: 1.99999, step: 0.00001}\n";
  }
  const std::string vary = "vary: {kv.bits: 4}\n", search = "minimize: chip.dies\nsearch: {points: 10}\n";
  const std::pair<std::string, const char*> cases[] = {
      {search + every_fraction, "the grid has 1e+20 points, and the limit is 1,000,000, or 1e+15 for a search"},
      {"vary: {clock_mhz: {from: 600, to: 700, step: 1e-9}}", "has 1e+11 values, and the limit is 100,000"},
      {"vary: {clock_mhz: {from: 600, to: 700, times: 1.000000000001}}", "values, and the limit is 100,000"},
      {"vary: {seed: " + list(100'001, "") + "}", "sweep.yaml"},
      {vary + "search: {points: 1000001}", "must be a whole number from 1 to 1,000,000"},
      {vary + "require: " + list(101, "chip.dies < "), "more than 100 constraints and objectives"},
      {vary + "maximize: " + list(101, "key"), "more than 100 constraints and objectives"},
      {"vary: {model: " + list(1001, "model") + "}", "there are 1,001 models, and the limit is 1,000"},
      {search + "vary: {arch: " + list(1000, "arch") + ", technology.node: " + list(1000, "n") + "}",
       "there are 1,000,000 combinations of arch, technology.node and link.kind, and the limit is 1,000"},
  };
  for (const auto& [text, reason] : cases) {
    const Outcome outcome = capped_hardwire({"sweep", write_sweep(kTiny + text), "-o", folder_ / "out"});
    EXPECT_EQ(outcome.status, 2) << reason;
    EXPECT_THAT(outcome.err, HasSubstr(reason));
  }
  EXPECT_THAT(capped_hardwire({"sweep", write_sweep(grid_), "-o", folder_ / "out", "--jobs", "513"}).err,
              HasSubstr("--jobs is 513, and must be a whole number from 1 to 512"));
  EXPECT_FALSE(std::filesystem::exists(folder_ / "out"));
}

TEST(SweepGoals, RelationsHoldExactlyAtTheirLimits) {
  const auto holds = [](const char* text, const char* value) {
    std::string reason;
    return sweep::Goals{{}, {sweep::parse_constraint({"", text})}}.score({.cells = {{"x", value}}}, reason).feasible;
  };
  EXPECT_TRUE(holds("x<=1_000", "1000") && holds("x >= 1e3", "1000") && holds("x == -2", "-2"));
  EXPECT_TRUE(holds("x < 5", "4.99") && holds("x > 5", "5.01"));
  for (const char* text : {"x < 5", "x > 5", "x == 6", "x <= 4", "x >= 6"}) EXPECT_FALSE(holds(text, "5")) << text;
  EXPECT_FALSE(holds("x <= 5", ""));
}

TEST(SweepGoals, FrontMatchesBruteForceWithTies) {
  Random random(1);
  for (int trial = 0; trial < 100; ++trial) {
    sweep::Goals goals;
    goals.objectives.resize(random.between(1, 4));
    for (auto& objective : goals.objectives) objective.maximize = random.between(0, 1) == 1;
    std::vector<sweep::Score> scores(60);
    for (auto& score : scores) {
      score = {std::vector<double>(goals.objectives.size()), random.between(0, 4) > 0};
      for (double& value : score.values) value = static_cast<double>(random.between(-3, 3));
    }
    std::vector<size_t> expected;
    for (size_t index = 0; index < scores.size(); ++index) {
      const auto dominates = [&](const sweep::Score& other) {
        bool no_worse = other.feasible;
        for (size_t i = 0; i < other.values.size(); ++i) {
          no_worse &= (other.values[i] - scores[index].values[i]) * (goals.objectives[i].maximize ? 1 : -1) >= 0;
        }
        return no_worse && other.values != scores[index].values;
      };
      if (scores[index].feasible && std::ranges::none_of(scores, dominates)) expected.push_back(index);
    }
    EXPECT_THAT(goals.front(scores), ::testing::UnorderedElementsAreArray(expected));
  }
}

TEST(SweepSearch, SpendsItsBudgetOnDistinctPointsWhateverTheScores) {
  const std::vector<std::string> values(7);
  const sweep::Grid grid{{{"a", "", values, true}, {"b", "", values, false}, {"c", "", values, true}}};
  const sweep::Goals goals{{{"x", "", true}, {"y", "", false}}, {sweep::parse_constraint({"", "x == 0"})}};
  const std::vector<std::function<sweep::Score(double)>> landscapes = {
      [](double) { return sweep::Score{}; }, [](double) { return sweep::Score{{0, 0, 0}, true}; },
      [](double point) {
        return point < 20 ? sweep::Score{{-point, 1e300 * point, -point}, point == 0} : sweep::Score{};
      }};
  for (const auto& landscape : landscapes) {
    for (const int64_t budget : {1, 342}) {
      sweep::Search search(grid, goals, budget, 1);
      std::set<int64_t> tried;
      for (auto batch = search.propose(); !batch.empty(); batch = search.propose()) {
        for (const int64_t point : batch) {
          EXPECT_TRUE(point >= 0 && point < 343 && tried.insert(point).second);
          search.learn(point, landscape(static_cast<double>(point)));
        }
      }
      EXPECT_EQ(std::ssize(tried), budget);
    }
  }
}

TEST(SweepTable, TextCannotBecomeAFormulaAndNumbersStayNumbers) {
  EXPECT_EQ(
      sweep::csv_line({"=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1", "\r=1", "a;=1", "\"=1\",b", "-1.5e-07", "a-b", ""}),
      "'=1+1,'+1,'-1+1,'@SUM(A1), '=1, '=1,\"a;'=1\",\"\"\"'=1\"\",b\",-1.5e-07,a-b,\n");
}

}  // namespace
}  // namespace hardwire::testing
