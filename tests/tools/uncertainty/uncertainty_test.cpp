#include "tools/uncertainty/uncertainty.h"

#include <gmock/gmock.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "compiler/emit/compile.h"
#include "compiler/import/seeded.h"
#include "models/physical/cost.h"
#include "models/settings/settings.h"
#include "models/support/file.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"
#include "tools/measure/measure.h"
#include "tools/measure/result_json.h"

namespace hardwire::testing {
namespace {

using ::testing::HasSubstr;

constexpr Workload kShort{16, 8, 1};
const std::string kDensity = "technology.rom_mbit_per_mm2";

class Uncertainties : public ::testing::Test {
 protected:
  // Large enough that its ROM is macros, and not gates.
  Uncertainties() {
    write_file(folder / "small.json", tiny_config("llama", R"({"hidden_size": 512, "intermediate_size": 1024})"));
    model = open_model(folder / "small.json");
  }

  static Architecture mini(const std::vector<std::string>& settings = {}) {
    return load_architecture("mini", settings);
  }

  // Only this constant keeps its range.
  static Architecture uncertain_of(const std::string& key, Architecture arch) {
    std::erase_if(arch.evidence, [&](const auto& entry) { return entry.first != key; });
    return arch;
  }

  Figures figures_with(const std::string& key, double value) const {
    const Architecture arch = mini({key + "=" + Json(value).dump()});
    return ParametricDesign(model, arch, kShort).figures(arch);
  }

  TempFolder folder;
  Model model;
};

TEST_F(Uncertainties, FiguresAreThoseThatSimGives) {
  const Image image = compile(model, mini(), {}, folder / "chip").image;
  const ParametricDesign parametric(open_image(image.folder), {16, 8, 3});
  const Figures figures = parametric.figures(parametric.arch());
  const Result result = measure(image, {16, 8, 3}, Fidelity::kEstimate);
  for (int metric = 0; metric < kMetricCount; ++metric) {
    std::string path = "/" + std::string(kMetricKeys[metric]);
    std::ranges::replace(path, '.', '/');
    EXPECT_DOUBLE_EQ(figures[metric], result.json().at(Json::json_pointer(path))) << path;
  }
}

TEST_F(Uncertainties, DrawsPriceTheSimulatedRunAgain) {
  const Image image{.design = lower(model, mini()), .model_config = model.config};
  const Workload users{16, 8, 3};
  const SimulatedRun closed{perform(image.design, users, Fidelity::kCycle), Fidelity::kCycle, 3 * 8};
  const ParametricDesign parametric(image, users, closed);
  const Result result = measure(image, users, Fidelity::kCycle);
  const Figures nominal = parametric.figures(parametric.arch());
  for (int metric = 0; metric < kMetricCount; ++metric) {
    EXPECT_DOUBLE_EQ(nominal[metric], value_at(result.json(), std::string(kMetricKeys[metric]))) << metric;
  }

  // A slower chip lengthens a run of waiting users, but not one whose length the arrivals set.
  Architecture slow = parametric.arch();
  slow.clock_mhz /= 2;
  const Result slow_result = measure({.design = lower(model, slow)}, users, Fidelity::kCycle);
  const double slowdown =
      slow_result.json()["simulation"]["simulated_s"].get<double>() / closed.performance.simulated_s;
  ASSERT_GT(slowdown, 1.5);
  EXPECT_NEAR(parametric.figures(slow).slowdown - 1, slowdown - 1, 0.1 * (slowdown - 1));
  EXPECT_GT(parametric.figures(slow)[kUsdPerMillionTokens], 1.5 * nominal[kUsdPerMillionTokens]);

  SimulatedRun open = closed;
  open.span_s = 999 * closed.performance.simulated_s;
  open.performance.simulated_s *= 1000;
  const ParametricDesign idle(image, users, open);
  const double idle_usd = idle.figures(idle.arch())[kUsdPerMillionTokens];
  EXPECT_GT(idle_usd, 900 * nominal[kUsdPerMillionTokens]);
  EXPECT_NEAR(idle.figures(slow)[kUsdPerMillionTokens], idle_usd, 0.01 * idle_usd);
}

TEST_F(Uncertainties, DrawsCountEveryKindOfMisfit) {
  const ParametricDesign parametric(model, mini(), kShort);
  EXPECT_TRUE(parametric.figures(parametric.arch()).fits());
  Architecture arch = parametric.arch();
  arch.technology.max_v = 0.4;
  EXPECT_THAT(parametric.figures(arch).broken, ::testing::ElementsAre(Misfit::Limit::kClock));
  arch = parametric.arch();
  arch.technology.max_junction_c = arch.cooling.inlet_c = 55;
  EXPECT_THAT(parametric.figures(arch).broken, ::testing::ElementsAre(Misfit::Limit::kHeat));
}

TEST_F(Uncertainties, CalibratedImageKeepsItsMatricesOfHighWidth) {
  const Architecture arch = mini({"weights.high_share=0.25"});
  const Image image{.design = lower(model, arch, {.most_sensitive = {"layers.1.k"}}, 200),
                    .provenance = {"checkpoint", "calibrated"},
                    .model_config = model.config};
  ASSERT_NE(image.design.contents().transistors(), lower(model, arch).contents().transistors());
  EXPECT_EQ(ParametricDesign(image, kShort).figures(arch)[kTransistors], image.design.contents().transistors());
}

TEST_F(Uncertainties, ImageWithHeadroomKeepsItUnderOtherConstants) {
  const Image image = compile(model, mini(), {.base = {.headroom = 1}}, folder / "chip").image;
  const ParametricDesign roomy(image, kShort), alone(model, mini(), kShort);
  EXPECT_EQ(roomy.figures(mini())[kAreaMm2], image.design.largest_die().area_mm2());
  Architecture sparse = mini();
  sparse.technology.rom_mbit_per_mm2 /= 2;
  const auto growth = [&](const ParametricDesign& design) {
    return design.figures(sparse)[kAreaMm2] - design.figures(mini())[kAreaMm2];
  };
  EXPECT_GT(growth(roomy), 1.1 * growth(alone));
}

// The release passed over these keys, so they are in the configs of images that were built without them.
TEST_F(Uncertainties, AreOfTheImagesOwnNetworkWhateverItsConfigMeansToday) {
  const Workload long_enough{200, 8, 1};
  const Figures expected = ParametricDesign(model, mini(), long_enough).figures(mini());
  for (const char* keys : {R"("sliding_window": 4, "per_layer_config": {"0": {}})",
                           R"("model_type": "mistral", "architectures": null, "sliding_window": 4)"}) {
    Json config = Json::parse(model.config);
    config.update(Json::parse(std::string("{") + keys + "}"));
    const Image image{.design = lower(model, mini()), .model_config = config.dump()};
    EXPECT_EQ(ParametricDesign(image, long_enough).figures(mini()), expected) << keys;
  }
}

TEST_F(Uncertainties, ImageWithoutItsConfigOpensAndSaysWhyItHasNoIntervals) {
  model.config.clear();
  const Image image = open_image(compile(model, mini(), {}, folder / "chip").image.folder);
  EXPECT_THAT(refusal([&] { ParametricDesign(image, kShort); }), HasSubstr("does not hold its model's config"));
}

TEST_F(Uncertainties, ResultsDependOnTheSeedAndNotOnTheThreads) {
  const ParametricDesign parametric(model, mini(), kShort);
  const Spread one = sample_spread(parametric, {.samples = 20, .seed = 7, .threads = 1});
  EXPECT_EQ(one.samples, sample_spread(parametric, {.samples = 20, .seed = 7, .threads = 3}).samples);
  EXPECT_NE(one.samples, sample_spread(parametric, {.samples = 20, .seed = 8, .threads = 1}).samples);
}

// By hand: a log-triangular 40, 57.8, 85 has its 5% and 95% points at 45.00 and 75.35, and 0.4884 of it below 57.8.
TEST_F(Uncertainties, OneUncertainConstantGivesTheQuantilesOfItsDistribution) {
  Architecture arch = uncertain_of(kDensity, mini());
  arch.technology.rom_mbit_per_mm2 = 57.8;
  arch.evidence.at(kDensity).low = 40;
  arch.evidence.at(kDensity).high = 85;
  arch.die.max_area_mm2 = figures_with(kDensity, 57.8)[kAreaMm2];
  const Spread spread = sample_spread(ParametricDesign(model, arch, kShort), {.samples = 200});
  const Interval& area = spread.intervals[kAreaMm2];
  EXPECT_GT(area.p5, figures_with(kDensity, 75.35 * 1.01)[kAreaMm2]);
  EXPECT_LT(area.p5, figures_with(kDensity, 75.35 / 1.01)[kAreaMm2]);
  EXPECT_GT(area.p95, figures_with(kDensity, 45.00 * 1.01)[kAreaMm2]);
  EXPECT_LT(area.p95, figures_with(kDensity, 45.00 / 1.01)[kAreaMm2]);
  EXPECT_NEAR(spread.fit_probability, 1 - 0.4884, 0.006);
  EXPECT_EQ(spread.intervals[kTransistors].p5, spread.intervals[kTransistors].p95);
}

TEST_F(Uncertainties, TornadoRanksOnlyTheConstantsThatMoveAFigure) {
  const Uncertainty uncertainty = analyze_uncertainty(ParametricDesign(model, mini(), kShort), {.samples = 2});
  double widest = INFINITY;
  std::vector<std::string> keys;
  for (const Swing& swing : uncertainty.tornado(kAreaMm2)) {
    const double width = std::abs(swing.at_high[kAreaMm2] - swing.at_low[kAreaMm2]);
    EXPECT_LE(width, std::exchange(widest, width));
    keys.push_back(swing.key);
  }
  EXPECT_THAT(keys, ::testing::Contains(kDensity));
  EXPECT_THAT(keys, ::testing::Not(::testing::Contains("technology.wafer_usd")));

  // Each end is what --set gives.
  for (const Swing& swing : uncertainty.swings)
    EXPECT_EQ(swing.at_low, figures_with(swing.key, swing.low)) << swing.key;

  const Json json = to_json(uncertainty);
  EXPECT_EQ(json["samples"], 2);
  EXPECT_EQ(json["results"]["chip.area_mm2"]["tornado"][0]["setting"], keys[0]);
}

TEST_F(Uncertainties, BreakEvenDensityIsWhereTheCompilerStartsToRefuse) {
  const auto limited = [&](double limit_mm2) {
    Architecture arch = uncertain_of("", mini());
    arch.die.max_area_mm2 = limit_mm2;
    return arch;
  };
  const auto break_even = [&](double limit_mm2) {
    return analyze_uncertainty(ParametricDesign(model, limited(limit_mm2), kShort), {.samples = 1})
        .break_even_rom_mbit_per_mm2;
  };
  for (const double density : {9.0, 130.0}) {
    Architecture arch = limited(figures_with(kDensity, density)[kAreaMm2]);
    arch.technology.rom_mbit_per_mm2 = break_even(arch.die.max_area_mm2).value();
    EXPECT_NEAR(arch.technology.rom_mbit_per_mm2, density, density * 2e-4);
    EXPECT_NO_THROW(lower(model, arch));
    arch.technology.rom_mbit_per_mm2 *= 0.999;
    EXPECT_THROW(lower(model, arch), DoesNotFit);
  }
  EXPECT_EQ(break_even(0.01), std::nullopt);
  EXPECT_EQ(break_even(858), find_setting(kDensity)->min);
}

TEST_F(Uncertainties, SpareTilesCountAgainstTheLimitOfTheDie) {
  Architecture arch = uncertain_of("", mini({"fabric.lanes=2048"}));  // A denser ROM can make room for one of 16 tiles.
  const Design bare = lower(model, arch);
  arch.die.max_area_mm2 = 1.001 * bare.largest_die().area_mm2();
  const auto studied = [&] { return analyze_uncertainty(ParametricDesign(model, arch, kShort), {.samples = 1}); };
  EXPECT_EQ(studied().spread.fit_probability, 1);

  arch.cost.spare_tiles = 1;
  const Uncertainty spared = studied();
  EXPECT_EQ(spared.nominal[kAreaMm2], die_cost(arch.technology, bare.largest_die(), 1).area_mm2);
  EXPECT_EQ(spared.spread.fit_probability, 0);
  EXPECT_GT(spared.break_even_rom_mbit_per_mm2.value(), arch.technology.rom_mbit_per_mm2);
}

TEST_F(Uncertainties, SolvesForAConstantInEitherDirectionOrSaysThatNoneServes) {
  const ParametricDesign parametric(model, mini(), kShort);
  const std::string key = "technology.rom_pj_per_bit";
  for (const double value : {0.001, 0.9}) {
    EXPECT_NEAR(parametric.solve(key, kCardW, figures_with(key, value)[kCardW]).value(), value, value * 2e-4);
  }
  EXPECT_EQ(parametric.solve(key, kCardW, 1e-3), std::nullopt);
  EXPECT_EQ(parametric.solve(key, kAreaMm2, 100), std::nullopt);
}

TEST_F(Uncertainties, KeepsTheDiesThatTheCompilerChose) {
  model = open_model("llama-3.1-8b");
  Architecture arch = default_architecture({"die.count=auto", "die.max_area_mm2=400"});
  const Design design = lower(model, arch);
  ASSERT_GT(design.arch.die.count, 1);
  const ParametricDesign parametric(model, arch, kShort);
  EXPECT_EQ(parametric.arch().die.count, design.arch.die.count);
  EXPECT_EQ(parametric.figures(arch)[kAreaMm2], design.largest_die().area_mm2());
  arch.technology.rom_mbit_per_mm2 /= 10;
  EXPECT_GT(parametric.figures(arch)[kAreaMm2], arch.die.max_area_mm2);
  EXPECT_THAT(parametric.figures(arch).broken, ::testing::Contains(Misfit::Limit::kArea));
}

TEST_F(Uncertainties, SamplesThatCannotRunUnderTheCapDoNotFit) {
  Architecture arch = uncertain_of("power.board_w", mini());
  arch.power.cap_w =
      measure({.design = lower(model, arch)}, kShort, Fidelity::kEstimate).json()["power"]["least_cap_w"];
  const Spread spread = sample_spread(ParametricDesign(model, arch, kShort), {.samples = 40});
  EXPECT_NEAR(spread.fit_probability, 0.45, 0.05);  // The share of a log-triangular 2, 5, 15 below 5.
  EXPECT_LT(spread.full_speed_probability, spread.fit_probability);
  EXPECT_LE(spread.intervals[kCardW].p95, arch.power.cap_w);
  for (const Figures& sample : spread.samples) EXPECT_GT(sample[kAreaMm2], 0);
}

}  // namespace
}  // namespace hardwire::testing
