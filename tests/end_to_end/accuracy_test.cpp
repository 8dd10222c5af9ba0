// Accuracy in the commands: compile's check and gate, budgets of bits, and ROM faults.
#include <gmock/gmock.h>

#include "models/support/file.h"
#include "tests/end_to_end/commands.h"

namespace hardwire::testing {
namespace {
namespace fs = std::filesystem;
using ::testing::HasSubstr;

TEST_F(Commands, TheCheckNamesTheLargestCauseAndReachesTheReport) {
  const auto cause = [&](const Words& settings) { return json_of(compile() + settings)["check"]["largest_cause"]; };
  EXPECT_EQ(cause({"--set", "weights.bits=8", "--set", "kv.bits=4"}), "kv");
  EXPECT_EQ(cause({"--set", "weights.bits=8", "--set", "kv.bits=16"}), "activations");
  const Json check = json_of(compile())["check"];
  EXPECT_EQ(check["largest_cause"], "weights");
  const Json verdict = json_of({"report", chip, "-o", folder / "report.html"})["verdict"]["accuracy"];
  EXPECT_EQ(verdict["answer"], "measured");
  EXPECT_EQ(verdict["check"], check);
}

TEST_F(Commands, MaxKlKeepsAWorseChipFromReplacingABetterOne) {
  json_of(compile() + Words{"--set", "weights.bits=8", "--max-kl", "0.02"});
  const std::string manifest = read_text(fs::path(chip) / "manifest.json");
  const Outcome refused = hardwire(compile() + Words{"--max-kl", "0.02", "--json"});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, HasSubstr("--max-kl is 0.02"));
  EXPECT_GT(Json::parse(refused.out)["check"]["kl_divergence"], 0.02);
  EXPECT_EQ(read_text(fs::path(chip) / "manifest.json"), manifest);
  expect_refusal({"compile", model, "-o", chip, "--weights", "random", "--max-kl", "1"},
                 "--max-kl compares with a checkpoint");
  expect_refusal(compile() + Words{"--calibration-tokens", "2048"}, "needs --method calibrated");
  expect_refusal({"compile", model, "-o", chip, "--calibration-cache", chip + "/cache"}, "outside the image");
}

TEST(Budget, IsMetFromAShapeAloneAndRefusedBelowTwoBits) {
  for (const double budget : {2.5, 3.5, 4.25}) {
    const Json chip = json_of(
        {"compile", "llama-3.2-1b", "--emit", "llm", "--set", "weights.budget_bits=" + std::to_string(budget)})["chip"];
    EXPECT_NEAR(chip["bits_per_weight"], budget, 0.01);
  }
  expect_refusal({"sim", "smollm2-135m", "--set", "weights.budget_bits=2.2"}, "try: --set weights.budget_bits=2.23");
  expect_refusal({"sim", "smollm2-135m", "--set", "weights.bits=8", "--set", "weights.trellis=true"},
                 "stores at most 7");
  expect_refusal({"sim", "smollm2-135m", "--arch", "h100", "--set", "weights.trellis=true"}, "describe a ROM");
}

TEST(Trellis, StoresNoMoreBitsAndCostsLanesOrCycles) {
  const auto sim = [](const Words& settings) {
    return json_of(Words{"sim", "llama-3.2-1b", "--set", "weights.high_bits=3"} + settings);
  };
  const Json plain = sim({}), slow = sim({"--set", "weights.trellis=true"}),
             wide = sim({"--set", "weights.trellis=true", "--set", "weights.code_bits=4"});
  EXPECT_NEAR(wide["chip"]["bits_per_weight"], plain["chip"]["bits_per_weight"], 1e-3);
  EXPECT_GT(wide["chip"]["area_by_block_mm2"]["lanes"],
            1.3 * plain["chip"]["area_by_block_mm2"]["lanes"].get<double>());
  EXPECT_LT(slow["performance"]["tokens_per_s_per_user"],
            0.8 * plain["performance"]["tokens_per_s_per_user"].get<double>());
}

TEST_F(Commands, TheAlternativesThatCompileOffersDoAsItSays) {
  const Words calibrate = {"compile", model, "-o", chip, "--calibration-cache", folder / "cache"};
  const Json first = json_of(calibrate + Words{"--set", "weights.budget_bits=none"});
  ASSERT_EQ(first["rounding"]["alternatives"].size(), 2);
  for (const Json& alternative : first["rounding"]["alternatives"]) {
    Words words = calibrate;
    for (const std::string setting : alternative["set"]) words = words + Words{"--set", setting};
    const Json other = json_of(words);
    EXPECT_LE(other["chip"]["rom_bits"], first["chip"]["rom_bits"].get<double>() * 1.01);
    EXPECT_LT(other["check"]["kl_divergence"], first["check"]["kl_divergence"]);
  }
  EXPECT_EQ(std::distance(fs::directory_iterator(folder / "cache"), {}), 1);
}

TEST_F(Commands, EccAndRepairUndoWhatRomFaultsDo) {
  json_of(compile() + Words{"--set", "weights.bits=8"});
  write_file(folder / "text", "it was the best of times, it was the worst of times");
  const Words eval = {"eval", chip, "--reference", model, "--text", folder / "text", "--no-breakdown"};
  const Json result = json_of(eval + Words{"--rom-faults", "2e-4", "--repair-words", "40", "--chips", "2"});
  const Json &faults = result["rom_faults"], &sound = result["accuracy"]["kl_divergence"];
  EXPECT_FALSE(result["accuracy"].contains("breakdown"));
  EXPECT_NEAR(faults["none"]["wrong_bits"].get<double>() / faults["exposed_bits"].get<double>(), 2e-4, 4e-5);
  EXPECT_GT(faults["none"]["kl_divergence"], 2 * sound.get<double>());
  EXPECT_LT(faults["ecc"]["wrong_bits"], 0.2 * faults["none"]["wrong_bits"].get<double>());
  EXPECT_EQ(faults["ecc_and_repair"]["kl_divergence"], sound);
  EXPECT_GT(faults["ecc_and_repair"]["flawless_yield"], 0.99);
  EXPECT_GT(faults["ecc_and_repair"]["area_mm2"], faults["ecc"]["area_mm2"]);
  expect_refusal(eval + Words{"--rom-faults", "0.5"}, "--rom-faults is 0.5");
  expect_refusal(eval + Words{"--chips", "2"}, "need faults");
}

}  // namespace
}  // namespace hardwire::testing
