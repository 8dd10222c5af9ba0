#include "models/physical/cost.h"

#include <gtest/gtest.h>

#include <cmath>
#include <map>

#include "models/physical/die_area.h"
#include "models/support/random.h"

namespace hardwire {
namespace {

// As HNLPU counts dies, with no scribe lanes and no edge.
Technology n5() {
  return default_architecture({"technology.node=n5", "technology.scribe_mm=0", "technology.wafer_edge_mm=0"})
      .technology;
}

// Ten tiles of 50 mm² and 100 mm² of the rest. A spare has SRAM for its 40 mm² of ROM.
Layout tiled_die() {
  return {.width_mm = 20,
          .height_mm = 30,
          .parts = std::vector(10, Part{.contents = {.rom_bits = 1, .rom_mm2 = 40, .logic_mm2 = 10}})};
}

TEST(Cost, GivesHnlpusPublishedYield) {
  const DieCost die = die_cost(n5(), {.width_mm = 827, .height_mm = 1}, 0);
  EXPECT_EQ(die.per_wafer, 62);
  EXPECT_NEAR(die.yield, 0.43, 0.005);
  EXPECT_NEAR(die.usd, 629, 10) << "they round to 27 good dies";
}

TEST(Cost, ScribeLanesAndTheWafersEdgeHoldNoDies) {
  Technology technology = n5();
  technology.scribe_mm = 1;
  technology.wafer_edge_mm = 5;
  EXPECT_EQ(dies_per_wafer(technology, 81), 596);  // Sites of 100 mm² on 290 mm: 660.5 less 64.4.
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
  const double spare_mm2 = spare_tile_mm2(technology, tiled_die());
  ASSERT_GT(spare_mm2, 50);
  Random random(1);
  const auto uniform = [&] { return static_cast<double>(random.between(0, 999'999)) / 1e6; };
  for (const int spares : {0, 1, 3}) {
    constexpr int kDies = 40'000;
    int good = 0;
    for (int die = 0; die < kDies; ++die) {
      const double per_mm2 = 0.003 * (uniform() + uniform());
      const auto struck = [&](double mm2) { return uniform() >= std::exp(-per_mm2 * mm2); };
      int bad = 0;
      for (int tile = 0; tile < 10 + spares; ++tile) bad += struck(tile < 10 ? 50 : spare_mm2) ? 1 : 0;
      good += !struck(100) && bad <= spares ? 1 : 0;
    }
    const DieCost die = die_cost(technology, tiled_die(), spares);
    EXPECT_NEAR(die.area_mm2, 600 + spare_mm2 * spares, 1e-9);
    EXPECT_NEAR(die.yield, static_cast<double>(good) / kDies, 0.008) << spares;
  }
}

// 90 dies of 600 mm² to a wafer, all good, at $100 each.
Design round_design(const std::vector<std::string>& more = {}) {
  std::vector<std::string> settings = {"technology.wafer_usd=9000",
                                       "technology.defects_per_cm2=0",
                                       "technology.mask_set_usd=1e7",
                                       "technology.custom_mask_usd=1e5",
                                       "technology.design_usd=2e7",
                                       "cost.volume=1000",
                                       "cost.lifetime_years=2",
                                       "cost.utilization=0.25",
                                       "cost.usd_per_kwh=0.1",
                                       "cost.pue=1.5",
                                       "cost.package_usd_per_mm2=0.2",
                                       "cost.board_usd=300",
                                       "cost.host_usd=8000",
                                       "cost.host_w=400",
                                       "technology.scribe_mm=0",
                                       "technology.wafer_edge_mm=0",
                                       "technology.substrate_bond_yield=1"};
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
  const Cost cost =
      cost_of(round_design(), {.card_w = 200, .idle_w = 80, .boards = {.supply_usd = 90, .coolers_usd = 40}}, 10'000);
  const std::map<std::string, double> expected = {
      {"dies", 100},      {"packages", 120},
      {"boards", 390},    {"coolers", 40},
      {"network", 0},     {"kv_memory", 0},
      {"host", 800},      {"masks", 10'000},
      {"design", 20'000}, {"electricity", (0.050 + 0.060 + 0.040) * 17'532 * 1.5 * 0.1}};
  const auto usd = lifetime_usd(cost);
  EXPECT_EQ(usd.size(), expected.size());
  for (const auto& [item, dollars] : expected) EXPECT_NEAR(usd.at(item), dollars, 1e-6) << item;
  EXPECT_NEAR(cost.usd_per_million_tokens * kMillionTokens, 31'450 + 394.47, 1e-6);
  EXPECT_NEAR(cost.one_off_usd_per_million_tokens * kMillionTokens, 30'000, 1e-6);
  EXPECT_NEAR(cost.card_usd, 650, 1e-9);
  EXPECT_EQ(cost.respin_usd, 200'000);
}

TEST(Cost, SeveralCardsPayForWholeHosts) {
  EXPECT_NEAR(lifetime_usd(cost_of(round_design(), {}, 10'000, 16)).at("host"), 2 * 8000 / 16.0, 1e-6);
}

TEST(Cost, AHungryBoardTakesSeveralSlotsOfItsHost) {
  const auto host_usd = [](double design_w) {
    return lifetime_usd(cost_of(round_design(), {.boards = {.design_w = design_w}}, 10'000)).at("host");
  };
  EXPECT_NEAR(host_usd(400), 800, 1e-6);
  EXPECT_NEAR(host_usd(1000), 2.5 * 800, 1e-6);
}

TEST(Cost, EachFloorplanHasAMaskSetAndEachRomPatternItsOwnMasks) {
  Design design = round_design({"die.count=16", "kv.separate_dies=true"});
  design.layouts[0].dies = 8;
  design.layouts[0].rom_patterns = 4;
  design.layouts.push_back({.width_mm = 20, .height_mm = 30, .dies = 8, .rom_patterns = 0});
  const Cost cost = cost_of(design, {}, 10'000);
  EXPECT_EQ(cost.respin_usd, 4 * 2 * 1e5);
  EXPECT_EQ(cost.one_off_usd, 2 * 1e7 + 6e5 + 2e7);
  EXPECT_EQ(cost.mask_sets, 2);
  const double cables_usd = (8 + 8) * 64;  // A loop of the weight dies, and a link to each KV die.
  EXPECT_NEAR(cost.card_usd, 16 * 520 + cables_usd, 1e-9);
  design.layouts.push_back(design.layouts[0]);
  EXPECT_EQ(cost_of(design, {}, 10'000).one_off_usd, 2 * 1e7 + 14e5 + 2e7);
  design.layouts.back().width_mm += 1;
  EXPECT_EQ(cost_of(design, {}, 10'000).one_off_usd, 3 * 1e7 + 12e5 + 2e7);
}

TEST(Cost, APackageTakesOneSlotAndASwitchHasAPrice) {
  const auto usd = [](const std::string& setting) {
    Design design = round_design({"die.count=4", "die.group=4", "package.kind=substrate", setting});
    design.layouts[0].dies = 4;
    return lifetime_usd(cost_of(design, {}, 10'000));
  };
  EXPECT_NEAR(usd("package.kind=substrate").at("host"), 800, 1e-6);
  EXPECT_NEAR(usd("package.kind=board").at("host"), 4 * 800, 1e-6);
  EXPECT_EQ(usd("package.kind=substrate").at("network"), 0);
  EXPECT_NEAR(usd("link.topology=switch").at("network"), 4 * 128 * (0.5 + 4), 1e-6);
}

TEST(Cost, AModuleWithHbmHasOnlyItsPriceAndItsPower) {
  const Design design = round_design({"weights.memory=hbm", "die.count=4", "hbm.module_usd=25000", "hbm.module_w=600"});
  const Power power = power_of(design, {.pcie_bytes = 1e9, .gpu_working_s = 4}, 1);
  EXPECT_EQ(power.card_w, 2400);
  const Cost cost = cost_of(design, power, 10'000);
  EXPECT_EQ(cost.card_usd, 100'000);
  EXPECT_EQ(cost.one_off_usd, 0);
}

}  // namespace
}  // namespace hardwire
