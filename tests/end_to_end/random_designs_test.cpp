// What must hold of any design: the estimate follows the cycle level, and the floorplan is sound.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "compiler/emit/compile.h"
#include "compiler/floorplan/base.h"
#include "compiler/floorplan/redraw.h"
#include "models/numerics/rom.h"
#include "models/support/random.h"
#include "sim/estimate/estimate.h"
#include "tests/end_to_end/random_design.h"
#include "tools/measure/simulate.h"

namespace hardwire {
namespace {

Design random_design(Random& random) {
  const Model model = testing::random_model(random);
  return lower(model, default_architecture(testing::random_settings(random, model)));
}

TEST(Estimate, IsWithinTwoPerCentOfTheCycleLevelForOneUser) {
  double worst = 0;
  for (int seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Design design = random_design(random);
    const Workload workload{static_cast<int>(random.between(1, 8 << random.between(0, 7))),
                            static_cast<int>(random.between(2, 200))};
    const Performance cycle = simulate(design, workload);
    const Performance closed = estimate(design, workload);
    for (const double ratio :
         {closed.tpot_us() / cycle.tpot_us(), closed.ttft_ms / cycle.ttft_ms, closed.simulated_s / cycle.simulated_s}) {
      EXPECT_NEAR(ratio, 1, 0.02);
      worst = std::max(worst, std::abs(ratio - 1));
    }
    for (int cause = 0; cause < kCauseCount; ++cause) {
      EXPECT_NEAR((*closed.tpot_by_cause_us)[cause], (*cycle.tpot_by_cause_us)[cause], 0.02 * cycle.tpot_us())
          << kCauseNames[cause];
    }
  }
  std::printf("largest difference: %.3f%%\n", 100 * worst);
}

TEST(Estimate, FollowsTheThroughputOfSeveralUsers) {
  const Design design = lower(open_model("smollm2-135m"), default_architecture());
  for (const int users : {2, 8, 20, 100}) {
    const Workload workload{100, 200, users};
    EXPECT_NEAR(estimate(design, workload).simulated_s / simulate(design, workload).simulated_s, 1, 0.1) << users;
  }
}

// Which request is pre-empted, and when, depends on single tokens, so this allows what the test below does.
TEST(Estimate, FollowsMostLoadsThatOutgrowTheKvCache) {
  const Design design = lower(open_model("smollm2-135m"), default_architecture({"kv.tokens=1536", "host.slots=16"}));
  std::vector<double> errors;
  for (int seed = 0; errors.size() < 20; ++seed) {
    Random random(seed);
    const auto pick = [&](int low, int high) { return static_cast<int>(random.between(low, high)); };
    const Workload workload{pick(1, 300), pick(50, 300), pick(4, 12 << pick(0, 4))};
    if (std::min(workload.users, users_admitted(design, workload)) <= users_at_once(design, workload)) continue;
    const Performance cycle = simulate(design, workload);
    errors.push_back(std::abs(estimate(design, workload).simulated_s / cycle.simulated_s - 1));
    EXPECT_LT((*cycle.tpot_by_cause_us)[kHost], 0.01 * cycle.tpot_us()) << "a pre-empted user waits for other users";
  }
  std::ranges::sort(errors);
  EXPECT_LT(errors[17], 0.1);
  std::printf("median %.1f%%, ninth decile %.1f%%, largest %.1f%%\n", 100 * errors[9], 100 * errors[17],
              100 * errors.back());
}

// Which waves merge depends on single cycles, so a few designs are far off.
TEST(Estimate, FollowsSeveralUsersOnMostDesigns) {
  std::vector<double> errors;
  for (int seed = 0; seed < 100; ++seed) {
    Random random(seed);
    const Design design = random_design(random);
    const Workload workload{static_cast<int>(random.between(1, 60)), 100, static_cast<int>(random.between(2, 12))};
    const Performance cycle = simulate(design, workload);
    const Performance closed = estimate(design, workload);
    errors.push_back(std::max(std::abs(closed.tpot_us() / cycle.tpot_us() - 1),
                              std::abs(closed.simulated_s / cycle.simulated_s - 1)));
  }
  std::ranges::sort(errors);
  EXPECT_LT(errors[49], 0.02);
  EXPECT_LT(errors[89], 0.1);
  std::printf("median %.1f%%, ninth decile %.1f%%, largest %.1f%%\n", 100 * errors[49], 100 * errors[89],
              100 * errors.back());
}

TEST(Floorplan, IsTheSameWhenRedrawnFromTheFinishedDesign) {
  const auto expect_same = [](const Design& design) {
    Design redrawn = design;
    redrawn.layouts = redraw_floorplans(design);
    if (design.arch.die.base == DieBase::kShared) redrawn = shared_base(redrawn);
    EXPECT_TRUE(to_text(redrawn) == to_text(design));
  };
  for (int seed = 0; seed < 10; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    expect_same(random_design(random));
  }
  for (const char* name : {"llama-3.2-1b", "gpt-oss-120b", "deepseek-r1"}) {
    Model model = open_model(name);
    model.shape.layers = 5;
    model.shape.windows.resize(5);
    for (const char* setting : {"die.experts=by_tensor", "die.experts=by_expert", "kv.separate_dies=true"}) {
      SCOPED_TRACE(std::string(name) + " with " + setting);
      expect_same(draft_design(
          model, default_architecture({"die.count=12", "die.group=3", "fabric.lanes=16384", "host.slots=2", setting})));
    }
  }
}

TEST(Floorplan, PartsLieInsideTheDieApartAndHoldEveryConstant) {
  for (int seed = 0; seed < 30; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Design design = random_design(random);
    const Layout& die = design.largest_die();
    constexpr double kSlack = 1e-9;
    int overlaps = 0;
    for (const Part& part : die.parts) {
      const Rect& a = part.rect;
      ASSERT_NEAR(a.area_mm2(), part.contents.area_mm2(), kSlack);
      ASSERT_TRUE(a.x_mm > -kSlack && a.y_mm > -kSlack && a.x_mm + a.width_mm < die.width_mm + kSlack &&
                  a.y_mm + a.height_mm < die.height_mm + kSlack);
      for (const Part* other = die.parts.data(); other != &part; ++other) {
        const Rect& b = other->rect;
        overlaps += std::abs(a.centre_x_mm() - b.centre_x_mm()) < (a.width_mm + b.width_mm) / 2 - kSlack &&
                    std::abs(a.centre_y_mm() - b.centre_y_mm()) < (a.height_mm + b.height_mm) / 2 - kSlack;
      }
    }
    EXPECT_EQ(overlaps, 0);

    int64_t needed = 0;
    for (const Matrix& matrix : design.program.matrices) needed += rom_bits(matrix);
    for (const Gain& gain : design.program.gains) needed += rom_bits(gain);
    EXPECT_GE(die.contents().rom_bits, needed);
  }
}

}  // namespace
}  // namespace hardwire
