#include "models/physical/cost.h"

#include <gtest/gtest.h>

#include <cmath>
#include <map>

#include "models/support/random.h"

namespace hardwire {
namespace {

Technology n5() { return default_architecture({"technology.node=n5"}).technology; }

// Ten tiles of 50 mm² and 100 mm² of the rest. A spare has SRAM for its 40 mm² of ROM.
Layout tiled_die() {
  return {
      .width_mm = 20, .height_mm = 30, .parts = std::vector(10, Part{.contents = {.rom_mm2 = 40, .logic_mm2 = 10}})};
}

TEST(Cost, GivesHnlpusPublishedYield) {
  const DieCost die = die_cost(n5(), {.width_mm = 827, .height_mm = 1}, 0);
  EXPECT_EQ(die.per_wafer, 62);
  EXPECT_NEAR(die.yield, 0.43, 0.005);
  EXPECT_NEAR(die.usd, 629, 10) << "they round to 27 good dies";
}

TEST(Cost, HasAnAnswerAtTheEndsOfItsRanges) {
  Technology technology = n5();
  EXPECT_EQ(dies_per_wafer(technology, 50'000), 1);
  technology.defects_per_cm2 = 10;
  EXPECT_TRUE(std::isfinite(die_cost(technology, tiled_die(), 1024).usd));
  technology.defects_per_cm2 = 0;
  for (const int spares : {0, 3}) EXPECT_NEAR(die_cost(technology, tiled_die(), spares).yield, 1, 1e-12);
}

TEST(Cost, YieldWithSparesMatchesThrowingDefectsAtDies) {
  Technology technology = n5();
  technology.defects_per_cm2 = 0.3;
  technology.rom_mbit_per_mm2 = 2 * technology.sram_mbit_per_mm2;
  Random random(1);
  const auto uniform = [&] { return static_cast<double>(random.between(0, 999'999)) / 1e6; };
  for (const int spares : {0, 1, 3}) {
    constexpr int kDies = 40'000;
    int good = 0;
    for (int die = 0; die < kDies; ++die) {
      const double per_mm2 = 0.003 * (uniform() + uniform());
      const auto struck = [&](double mm2) { return uniform() >= std::exp(-per_mm2 * mm2); };
      int bad = 0;
      for (int tile = 0; tile < 10 + spares; ++tile) bad += struck(tile < 10 ? 50 : 90) ? 1 : 0;
      good += !struck(100) && bad <= spares ? 1 : 0;
    }
    const DieCost die = die_cost(technology, tiled_die(), spares);
    EXPECT_NEAR(die.area_mm2, 600 + 90 * spares, 1e-9);
    EXPECT_NEAR(die.yield, static_cast<double>(good) / kDies, 0.008) << spares;
  }
}

// 90 dies of 600 mm² to a wafer, all good, at $100 each.
Design round_design(const std::vector<std::string>& more = {}) {
  std::vector<std::string> settings = {"technology.wafer_usd=9000",    "technology.defects_per_cm2=0",
                                       "technology.mask_set_usd=1e7",  "technology.custom_mask_usd=1e5",
                                       "technology.design_usd=2e7",    "cost.volume=1000",
                                       "cost.lifetime_years=2",        "cost.utilization=0.25",
                                       "cost.usd_per_kwh=0.1",         "cost.pue=1.5",
                                       "cost.package_usd_per_mm2=0.2", "cost.board_usd=300",
                                       "cost.host_usd=8000",           "cost.host_w=400"};
  settings.insert(settings.end(), more.begin(), more.end());
  return {.arch = default_architecture(settings), .layouts = {tiled_die()}};
}

constexpr double kMillionTokens = 10'000 * 0.25 * 17'532 * 3600 / 1e6;  // Two years are 17,532 hours.

std::map<std::string, double> lifetime_usd(const Cost& cost) {
  std::map<std::string, double> usd;
  for (const auto& [item, per_million] : cost.by_item_usd) usd[item] = per_million * kMillionTokens;
  return usd;
}

TEST(Cost, MatchesAHandCalculation) {
  const Cost cost = cost_of(round_design(), {.card_w = 200, .idle_w = 80}, 10'000);
  const std::map<std::string, double> expected = {{"dies", 100},
                                                  {"packages", 120},
                                                  {"boards", 300},
                                                  {"host", 800},
                                                  {"masks", 10'200},
                                                  {"design", 20'000},
                                                  {"electricity", (0.050 + 0.060 + 0.040) * 17'532 * 1.5 * 0.1}};
  const auto usd = lifetime_usd(cost);
  EXPECT_EQ(usd.size(), expected.size());
  for (const auto& [item, dollars] : expected) EXPECT_NEAR(usd.at(item), dollars, 1e-6) << item;
  EXPECT_NEAR(cost.usd_per_million_tokens * kMillionTokens, 31'520 + 394.47, 1e-6);
  EXPECT_NEAR(cost.one_off_usd_per_million_tokens * kMillionTokens, 30'200, 1e-6);
  EXPECT_NEAR(cost.card_usd, 520, 1e-9);
  EXPECT_EQ(cost.respin_usd, 200'000);
}

TEST(Cost, SeveralCardsPayForWholeHosts) {
  EXPECT_NEAR(lifetime_usd(cost_of(round_design(), {}, 10'000, 16)).at("host"), 2 * 8000 / 16.0, 1e-6);
  EXPECT_EQ(server_w(round_design(), 200, 16), 16 * 200 + 2 * 400);
}

TEST(Cost, EachFloorplanHasAMaskSetAndEachRomPatternItsOwnMasks) {
  Design design = round_design({"die.count=16", "kv.separate_dies=true"});
  design.layouts[0].dies = 8;
  design.layouts[0].rom_patterns = 4;
  design.layouts.push_back({.width_mm = 20, .height_mm = 30, .dies = 8, .rom_patterns = 0});
  const Cost cost = cost_of(design, {}, 10'000);
  EXPECT_EQ(cost.respin_usd, 4 * 2 * 1e5);
  EXPECT_EQ(cost.one_off_usd, 2 * 1e7 + 8e5 + 2e7);
  EXPECT_NEAR(cost.card_usd, 16 * 520, 1e-9);
  design.layouts.push_back(design.layouts[0]);
  EXPECT_EQ(cost_of(design, {}, 10'000).one_off_usd, 2 * 1e7 + 16e5 + 2e7);
  design.layouts.back().width_mm += 1;
  EXPECT_EQ(cost_of(design, {}, 10'000).one_off_usd, 3 * 1e7 + 16e5 + 2e7);
}

TEST(Cost, AModuleWithHbmHasOnlyItsPriceAndItsPower) {
  const Design design = round_design({"weights.memory=hbm", "die.count=4", "hbm.module_usd=25000", "hbm.module_w=600"});
  const Power power = power_of(design, {.pcie_bytes = 1e9}, 1);
  EXPECT_EQ(power.card_w, 2400);
  const Cost cost = cost_of(design, power, 10'000);
  EXPECT_EQ(cost.card_usd, 100'000);
  EXPECT_EQ(cost.one_off_usd, 0);
}

}  // namespace
}  // namespace hardwire
