// Power follows from what the card counts.
#include "models/physical/power.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <map>
#include <numeric>

#include "sim/estimate/estimate.h"
#include "tests/support/tiny_design.h"
#include "tests/tools/measure/small_design.h"
#include "tools/measure/simulate.h"

namespace hardwire {
namespace {

// The tiny design with round constants, on a die of 4 x 4 mm whose vector unit is in the middle.
Design design_for_hand() {
  Design design = testing::tiny_design();
  design.arch.tile.outputs = design.arch.vector.width = 32;
  design.arch.power = {.temperature_c = 105, .regulator_efficiency = 0.8, .board_w = 3};
  design.arch.cooling = default_architecture().cooling;
  design.arch.technology = {.wire_ps_per_mm = 250,
                            .rated_clock_mhz = 1000,
                            .logic_speed_ratio = 1,
                            .lane_gates = 400,
                            .nominal_v = 0.75,
                            .max_v = 0.88,
                            .threshold_v = 0.3,
                            .speed_exponent = 1.3,
                            .rom_pj_per_bit = 0.1,
                            .sram_pj_per_bit = 0.2,
                            .lane_pj = 0.05,
                            .add_pj = 0.32,
                            .multiply_pj = 0.064,
                            .vector_pj = 1,
                            .wire_fj_per_bit_mm = 10,
                            .flip_flop_fj = 4,
                            .flip_flops_per_gate = 0.05,
                            .ungated_clock_share = 0.25,
                            .leakage_w_per_mm2 = 0.04,
                            .leakage_doubling_c = 25,
                            .leakage_voltage_exponent = 2,
                            .pcie_pj_per_bit = 5,
                            .phy_idle_share = 0.6};
  design.arch.technology.max_junction_c = 105;
  design.arch.technology.die_thickness_mm = 0.775;
  design.arch.technology.rom_ecc_share = 0.1;
  design.arch.weights.code_bits = 3;
  design.program.instructions[1].timing.per_kv_row = 2;
  design.stages[0].tile_rows = 1;
  design.stages[0].tile_columns = 2;
  using enum Part::Kind;
  design.layouts = {{4,
                     4,
                     {{kTile, 0, 0, 0, {.gates = 8000}, {0, 3, 2, 1}},
                      {kTile, 0, 0, 1, {.gates = 8000}, {2, 3, 2, 1}},
                      {kKvBank, 0, 0, 0, {.gates = 3000}, {0, 1.6, 1, 0.8}},
                      {kVector, 0, 0, 0, {.gates = 2000}, {1.5, 1.5, 1, 1}},
                      {kSampler, 0, 0, 0, {.gates = 1000}, {3, 1.5, 1, 1}},
                      {kEmbedding, 0, 0, 0, {}, {0, 0, 2, 1}},
                      {Part::Kind::kHost, 0, 0, 0, {}, {2, 0, 2, 1}}}}};
  return design;
}

// A prompt of 3 and a reply of 2: four tokens run, attend to 1 + 2 + 3 + 4 positions, and two go through the head.
TEST(Power, MatchesAHandCalculation) {
  const Design design = design_for_hand();
  const Performance run = simulate(design, Workload{3, 2});
  const double seconds = run.simulated_s;
  const Power power = power_of(design, run.activity.value(), seconds);
  std::map<std::string, double> pj;
  for (const auto& [name, watts] : power.by_component_w) pj[name] = watts * seconds * 1e12;

  // An embedding's row is 32 x 3 + 6 + 22 = 124 bits. The head is 64 x (32 x 3 + 6) = 6,528, and its sums have 53.
  // A block, a key and a value are each 32 x 8 + 6 = 262 bits, and a wide vector is 32 x 36 = 1,152.
  std::map<std::string, double> expected = {
      {"embedding_rom", 4 * 124 * 0.11},
      {"weight_rom", 2 * 6528 * 0.11},
      // Two tiles: 32 x 8 products, 1,024 lanes, and for 32 outputs a multiply of 21 by 6 bits and an add.
      {"lanes", 2 * 2 * (256 * 0.064 + 1024 * 0.05 + 32 * (0.126 + 0.53))},
      {"kv_sram", (10 * (2 * 262 + 2 * 32) + 4 * 2 * 262) * 0.2},
      {"attention", 10 * (64 * (0.128 + 0.32) + 1) + 4 * (128 + 3 * 32 * 0.32)},
      // Embed, attention's four buffers, quantize; then the head's inputs and its rows' factors.
      {"vector",
       4 * (32 + 1152 * 0.2 + 4 * 1152 * 0.2 + 32 + (1152 + 262) * 0.2) + 2 * (262 * 0.2 + 64 * (22 * 0.11 + 1))},
      {"sampler", 2 * (64 * 8 * 0.36 + 8)},
      // The embedding lies 2.5 mm away, bank and sampler 1.5. A row's bus is 3.5 mm long, and a column's 2.5.
      // Three further banks lie 0.8 mm apart. A wire has a register of 4 fJ every 4 mm.
      {"wiring", 0.011 * (4 * (124 * 2.5 + 4 * 1152 * 1.5 + 3 * 32 * (16 + 32) * 0.8) + 10 * 2 * 262 * 0.2 +
                          2 * (6528 * 0.25 + 262 * 3.5 + 64 * 53 * 2.5 + 64 * 36 * 1.5))},
      // A thousand gates take 0.2 pJ a cycle, a quarter of it always.
      {"clock", 0.05 * 22 * seconds * 1e9 + 0.15 * (8 * 2 * 2 + 3 * 2 * 10 + 2 * 4 * (100 + 1) + 2 * (500 + 190))},
      {"leakage", 16 * 0.04 * 2 * 1.5 * 1.5 * seconds * 1e12},
      {"host_interface", 0.6 * 2 * 16 * 32e9 * 5 * seconds + 0.4 * 8 * 5 * run.activity->pcie_bytes}};
  double die_pj = 0;
  for (const auto& [name, component_pj] : expected) die_pj += component_pj;
  expected.insert({{"regulator", die_pj / 4},
                   {"board", 3e12 * seconds},
                   {"links", 0},
                   {"wakes", 0},
                   {"switches", 0},
                   {"kv_memory", 0},
                   {"adapters", 0},
                   {"draft", 0},
                   {"hbm_modules", 0}});

  EXPECT_EQ(pj.size(), expected.size());
  for (const auto& [name, component_pj] : expected) EXPECT_WITHIN(1e-9, pj.at(name), component_pj) << name;
  EXPECT_WITHIN(1e-9, power.card_w, die_pj / 0.8 / 1e12 / seconds + 3);
  EXPECT_WITHIN(1e-9, power.idle_w, (0.0011 + 2.88 + 3.072) / 0.8 + 3);
}

TEST(Power, VoltageFollowsTheClockDownToAFloor) {
  const auto volts = [](int mhz) { return voltage_v(default_architecture({fmt::format("clock_mhz={}", mhz)})); };
  EXPECT_NEAR(volts(1000), 0.75, 1e-9);
  const auto speed = [](double v) { return std::pow(v - 0.3, 1.3) / v; };
  for (const int mhz : {700, 900, 1180}) EXPECT_WITHIN(1e-6, speed(volts(mhz)) / speed(0.75), mhz / 1000.0);
  EXPECT_EQ(volts(100), 0.517);
}

TEST(Power, SwitchingEnergyGoesWithTheSquareOfTheVoltage) {
  const auto rom_joules = [](const Design& design) {
    return power_of(design, estimate(design, {}).activity.value(), 1).by_component_w[0].second;
  };
  EXPECT_WITHIN(1e-9, rom_joules(small_design({"clock_mhz=100"})) / rom_joules(small_design()),
                std::pow(0.517 / 0.75, 2));
}

std::map<std::string, double> by_name(const Power& power) {
  return {power.by_component_w.begin(), power.by_component_w.end()};
}

TEST(Power, ThePartsTakeAllButWiresChannelsRegulatorAndBoard) {
  for (const Settings& settings : arrangements()) {
    SCOPED_TRACE(::testing::PrintToString(settings));
    Design design = small_design(settings);
    // With one temperature and no sleep, the channels' share of the leakage is their share of the area.
    design.arch.power.gating = false;
    design.arch.power.temperature_c = 105;
    const Performance run = simulate(design, Workload{20, 20, 3});
    const auto parts = power_by_part_w(design, run.activity.value(), run.simulated_s);
    double parts_w = 0, dies_mm2 = 0;
    for (size_t i = 0; i < design.layouts.size(); ++i) {
      const Layout& die = design.layouts[i];
      ASSERT_EQ(parts.at(i).size(), die.parts.size());
      parts_w += die.dies * std::reduce(parts[i].begin(), parts[i].end());
      dies_mm2 += die.dies * die.area_mm2();
    }
    const Power power = power_in(design, run);
    auto watts = by_name(power);
    const double channels_w = watts["leakage"] * (1 - design.contents().area_mm2() / dies_mm2);
    EXPECT_WITHIN(1e-9, parts_w, power.card_w - watts["wiring"] - channels_w - watts["regulator"] - watts["board"]);
  }
}

std::map<std::string, double> joules_of(const Design& design) {
  return by_name(power_of(design, estimate(design, {20, 20}).activity.value(), 1));
}

TEST(Power, DiesDivideTheReadsAndTheArithmetic) {
  for (const Settings& settings : arrangements()) {
    const Design design = small_design(settings);
    // Each of a stage's banks adds to attention's sums, so both designs have as many.
    auto one = joules_of(small_design({"kv.banks=" + std::to_string(design.kv.banks)})), several = joules_of(design);
    for (const char* component : {"weight_rom", "lanes", "kv_sram", "attention"})
      EXPECT_WITHIN(0.03, several[component], one[component]) << component << ::testing::PrintToString(settings);
  }
}

// Each of the four dies repeats the routers, and the matrices that make the latents.
TEST(Power, ATokenReadsOnlyItsOwnExperts) {
  for (const auto& [name, repeated] :
       {std::pair("qwen3-30b-a3b", 4 * 2048 * 128), {"deepseek-r1", 7168 * (4 * (1536 + 576) + 256)}}) {
    Model model = open_model(name);
    model.shape.layers = 4;
    model.shape.windows.clear();
    for (const char* split : {"die.experts=by_tensor", "die.experts=by_expert"}) {
      const Design design =
          lower(model, default_architecture({"die.count=4", "die.group=4", "die.max_area_mm2=50000",
                                             "technology.reticle_mm2=50000", "weights.high_bits=3", split}));
      const double joules = by_name(power_of(design, estimate(design, {1, 1}).activity.value(), 1))["weight_rom"];
      const double bits =
          static_cast<double>(count_weights(model.shape).macs_per_token + 3 * int64_t{repeated}) * (3 + 6.0 / 32);
      const double with_ecc = 1 + design.arch.technology.rom_ecc_share;
      EXPECT_WITHIN(1e-3, joules, bits * with_ecc * 0.036e-12)
          << name << " " << split;  // The head's shares are padded.
    }
  }
}

TEST(Activity, TheEstimateCountsWhatTheCardDoes) {
  for (const int stages : {1, 3}) {
    const Design design = small_design({fmt::format("fabric.stages={}", stages)}, 24);
    for (const Workload& workload : {Workload{1, 1}, {70, 30}, {9, 40, 5}}) {
      const Activity card = simulate(design, workload).activity.value();
      const Activity closed = estimate(design, workload).activity.value();
      ASSERT_EQ(closed.instructions.size(), card.instructions.size());
      for (size_t i = 0; i < card.instructions.size(); ++i) {
        EXPECT_EQ(closed.instructions[i].tokens, card.instructions[i].tokens) << i;
        EXPECT_EQ(closed.instructions[i].kv_positions, card.instructions[i].kv_positions) << i;
      }
      if (workload.users > 1) continue;
      EXPECT_EQ(closed.waves, card.waves);
      EXPECT_NEAR(closed.pcie_bytes, card.pcie_bytes, 28) << "the last doorbell may not have left";
    }
  }
}

}  // namespace
}  // namespace hardwire
