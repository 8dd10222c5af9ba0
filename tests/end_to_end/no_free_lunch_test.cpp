// What an optimiser would look for in random designs: a resource that costs less when raised, or a lucky workload.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>

#include "compiler/emit/compile.h"
#include "models/physical/cost.h"
#include "models/physical/die_area.h"
#include "models/settings/settings.h"
#include "tests/end_to_end/random_design.h"
#include "tools/measure/simulate.h"

namespace hardwire::testing {
namespace {

struct Resource {
  const char* key;
  double most;                          // In this test.
  std::vector<std::string> components;  // Whose area pays for it.
};

const std::vector<Resource>& resources() {
  static const std::vector<Resource> all = {
      {"fabric.lanes", 1 << 20, {"weight_rom", "lanes"}},
      {"fabric.wave_tokens", 64, {"vector"}},
      {"weights.bits", 8, {"weight_rom"}},
      {"weights.high_bits", 8, {"weight_rom", "embedding_rom"}},
      {"weights.high_share", 1, {"weight_rom"}},
      {"weights.code_bits", 4, {"lanes"}},
      {"vector.width", 4096, {"vector"}},
      {"kv.tokens", 1 << 14, {"kv_sram", "host_interface"}},
      {"kv.bits", 16, {"kv_sram"}},
      {"kv.banks", 256, {"kv_sram", "attention"}},
      {"kv.multipliers", 1 << 16, {"attention"}},
      {"sampler.candidates", 256, {"sampler"}},
      {"sampler.width", 1024, {"sampler"}},
      {"host.slots", 256, {"host_interface"}},
      {"pcie.lanes", 16, {"host_interface"}},
      {"pcie.generation", 5, {"host_interface"}},
      {"pcie.data_credits", 8192, {"host_interface"}},
      {"link.gbytes_per_s", 512, {"links"}},
      {"link.credits", 2048, {"links"}},
      {"technology.rated_clock_mhz", 1450, {"lanes", "attention", "vector", "sampler"}},
  };
  return all;
}

// Over all the dies.
std::map<std::string, double> areas_of(const Design& design) {
  std::map<std::string, double> areas;
  for (const Layout& layout : design.layouts) {
    for (const auto& [name, mm2] : area_by_block_mm2(design.arch, layout)) areas[name] += layout.dies * mm2;
  }
  return areas;
}

// Boards and coolers are left out: a larger or slower die can need less of both.
double dies_usd(const Design& design) {
  double usd = 0;
  for (const Layout& layout : design.layouts) usd += layout.dies * die_cost(design.arch.technology, layout, 0).usd;
  return usd;
}

// The bits that the ROM gives the lanes in a cycle. The compiler may build fewer for other widths, and the chip is then
// slower.
int64_t rom_port_bits(const Design& design) {
  int widest = 0;
  for (const Matrix& matrix : design.program.matrices) widest = std::max(widest, std::ranges::max(matrix.planes));
  int64_t tiles = 0;
  for (const Stage& stage : design.stages) tiles += stage.tile_rows * stage.tile_columns;
  return tiles * design.arch.tile_lanes() * widest;
}

// The compiler shapes a grid for speed, so other widths can give the same tiles a shape that needs less wiring.
bool has_reshaped_grid(const Design& before, const Design& after) {
  return !std::ranges::equal(before.stages, after.stages, [](const Stage& a, const Stage& b) {
    return a.tile_rows == b.tile_rows || a.tile_rows * a.tile_columns != b.tile_rows * b.tile_columns;
  });
}

// By a small step or a large one.
double raised(const Setting& setting, double value, double most, Random& random) {
  const double factor = setting.step == Setting::Step::kPowerOfTwo ? 2 : 1 + std::pow(random.uniform(), 2);
  return std::min(most, setting.is_whole() ? std::ceil(value * factor) : value * factor);
}

TEST(NoFreeLunch, RaisingAResourceNeverLowersItsAreaOrTheDiesPrice) {
  constexpr double kRounding = 1 - 1e-9;
  std::map<std::string, int> rises;
  for (int seed = 0; seed < 40; ++seed) {
    Random random(seed);
    const Model model = random_model(random);
    std::vector<std::string> settings = random_settings(random, model);
    settings.push_back("kv.multipliers=" + std::to_string(random.between(32, 1024)));
    if (seed % 3 == 0) settings.insert(settings.end(), {"die.count=2", "die.group=2"});
    const Architecture arch = default_architecture(settings);
    const Design before = draft_design(model, arch);
    const std::map<std::string, double> before_mm2 = areas_of(before);
    for (const Resource& resource : resources()) {
      const Setting& setting = *find_setting(resource.key);
      const double value = raised(setting, setting.get(arch), resource.most, random);
      if (value <= setting.get(arch)) continue;
      std::vector<std::string> more = settings;
      more.push_back(setting.key + "=" + std::to_string(value));
      SCOPED_TRACE("seed " + std::to_string(seed) + ", from " + setting.text(arch) + " to " + more.back());
      const Design after = draft_design(model, default_architecture(more));
      if (rom_port_bits(after) < rom_port_bits(before)) continue;
      const std::map<std::string, double> after_mm2 = areas_of(after);
      double own_before = 0, own_after = 0;
      for (const std::string& component : resource.components) {
        own_before += before_mm2.at(component);
        own_after += after_mm2.at(component);
      }
      EXPECT_GE(own_after, own_before * kRounding);
      EXPECT_GE(dies_usd(after), has_reshaped_grid(before, after) ? 0 : dies_usd(before) * kRounding);
      rises[resource.key] += own_after > own_before ? 1 : 0;
    }
  }
  for (const Resource& resource : resources()) EXPECT_GT(rises[resource.key], 0) << resource.key << " is free";
}

TEST(NoFreeLunch, OneMorePromptTokenMovesASteadyRateByUnderThreePerCent) {
  double worst = 0;
  for (int seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Model model = random_model(random);
    std::vector<std::string> settings = random_settings(random, model);
    settings.emplace_back("kv.tokens=8192");
    const Design design = lower(model, default_architecture(settings));
    // At a whole number of waves, one more token makes all the prompts end together.
    const int input_tokens = design.arch.fabric.wave_tokens * static_cast<int>(random.between(1, 4));
    const int users = static_cast<int>(random.between(1, 12));
    const double change = simulate(design, {input_tokens + 1, 400, users}).tpot_us() /
                          simulate(design, {input_tokens, 400, users}).tpot_us();
    EXPECT_NEAR(change, 1, 0.03);
    worst = std::max(worst, std::abs(change - 1));
  }
  std::printf("largest change: %.2f%%\n", 100 * worst);
}

TEST(NoFreeLunch, UsersWhosePromptsEndInOneWaveSpreadOverTheStages) {
  const Design design = lower(open_model("llama-3.2-1b"), default_architecture({"fabric.stages=8"}));
  const double apart_us = simulate(design, {1024, 256, 4}).tpot_us();
  EXPECT_NEAR(simulate(design, {1025, 256, 4}).tpot_us() / apart_us, 1, 0.03);
  EXPECT_LT(apart_us, 2 * simulate(design, {1024, 256, 1}).tpot_us());
}

}  // namespace
}  // namespace hardwire::testing
