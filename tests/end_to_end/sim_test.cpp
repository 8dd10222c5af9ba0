// hardwire sim, and the presets that it reads.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "models/support/file.h"
#include "tests/end_to_end/commands.h"

namespace hardwire::testing {
namespace {

using ::testing::HasSubstr;
using SimCommand = Commands;

double sum_of(const Json& parts) {
  double sum = 0;
  for (const Json& part : parts) sum += part.get<double>();
  return sum;
}

TEST_F(SimCommand, GivesPartsThatSumToTheirTotals) {
  Json result =
      json_of({"sim", "llama-3.2-1b", "--input-tokens", "1e2", "--output-tokens", "010", "--set", "clock_mhz=900"});
  EXPECT_EQ(result["schema"], 1);
  EXPECT_EQ(result["arch"]["clock_mhz"], 900);
  EXPECT_EQ(result["workload"]["output_tokens"], 10);
  EXPECT_EQ(result["model"]["parameters"], 1'235'814'400);
  EXPECT_NEAR(sum_of(result["chip"]["area_by_block_mm2"]), result["chip"]["area_mm2"], 1e-9);
  Json& speed = result["performance"];
  EXPECT_NEAR(sum_of(speed["tpot_by_cause_us"]), speed["tpot_us"], 1e-9);
  const double seconds = speed["ttft_ms"].get<double>() / 1e3 + 9 * speed["tpot_us"].get<double>() / 1e6;
  EXPECT_NEAR(result["simulation"]["simulated_s"], seconds, 2e-6);
  EXPECT_NEAR(speed["tokens_per_s_total"], 10 / seconds, 0.01 / seconds * 10);
}

TEST_F(SimCommand, OneOutputTokenHasNoGap) {
  for (const char* fidelity : {"cycle", "estimate"}) {
    EXPECT_TRUE(
        json_of({"sim", model, "--output-tokens", "1", "--fidelity", fidelity})["performance"]["tpot_us"].is_null());
  }
}

TEST_F(SimCommand, TheTimelineHoldsEveryInstructionAndNoTrackOverlaps) {
  json_of({"sim", model, "--input-tokens", "11", "--output-tokens", "3", "--set", "clock_mhz=1400", "--set",
           "technology.rated_clock_mhz=1400", "--timeline", folder / "trace.json"});
  std::map<int, std::vector<std::pair<int64_t, int64_t>>> spans;
  std::map<std::string, int> counts;
  const Json trace = read_json(folder / "trace.json");
  for (const Json& event : trace["traceEvents"]) {
    if (event["ph"] != "X") continue;
    ++counts[event["name"]];
    spans[event["tid"]].emplace_back(std::llround(event["ts"].get<double>() * 1e3),
                                     std::llround(event["dur"].get<double>() * 1e3));
  }
  EXPECT_EQ(counts["layers.2.down"], 11 + 2);
  EXPECT_EQ(counts["head"], 3);
  for (auto& [track, list] : spans) {
    std::ranges::sort(list);
    for (size_t i = 1; i < list.size(); ++i) ASSERT_LE(list[i - 1].first + list[i - 1].second, list[i].first) << track;
  }
}

TEST_F(SimCommand, APresetsListingIsAnArchitectureFile) {
  EXPECT_THAT(hardwire({"presets"}).out, HasSubstr("smollm2-135m"));
  EXPECT_EQ(json_of({"presets", "ucie"})["arch"]["link"]["kind"], "ucie");
  write_file(folder / "mini.yaml", hardwire({"presets", "mini"}).out);
  EXPECT_EQ(
      json_of({"sim", model, "--arch", folder / "mini.yaml", "--input-tokens", "9", "--output-tokens", "9"})["arch"],
      json_of({"sim", model, "--arch", "mini", "--fidelity", "estimate", "--input-tokens", "9", "--output-tokens",
               "9"})["arch"]);
}

TEST_F(SimCommand, AClockAboveTheSupplysCeilingDoesNotFit) {
  const Outcome outcome = hardwire({"sim", model, "--set", "clock_mhz=5000"});
  EXPECT_EQ(outcome.status, 3);
  EXPECT_THAT(outcome.err, HasSubstr("reaches 1185 at technology.max_v"));
}

TEST_F(SimCommand, DoubtfulRequestsGetAWarning) {
  const Words sim = {"sim", "llama-3.1-8b", "--output-tokens", "2"};
  EXPECT_EQ(hardwire(sim + Words{"--fidelity", "estimate"}).err, "");
  EXPECT_THAT(hardwire(sim + Words{"--users", "6", "--fidelity", "estimate"}).err, HasSubstr("hold 5 of"));
  EXPECT_THAT(hardwire({"sim", model, "--input-tokens", "5000"}).err, HasSubstr("trained on at most"));
}

TEST(OutsideCommands, Llama70bExitsWithStatusThree) {
  const auto config = outside_data("configs/Llama-3.1-70B-Instruct.json");
  if (!config) GTEST_SKIP() << "needs configs in $HARDWIRE_TEST_DATA";
  expect_refusal({"sim", *config}, "ROM needs", 3);
}

}  // namespace
}  // namespace hardwire::testing
