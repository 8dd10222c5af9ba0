// A faster clock is bought with supply and registers, or refused.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <optional>
#include <regex>
#include <string>
#include <utility>

#include "models/physical/energy.h"
#include "models/physical/power.h"
#include "models/physical/supply.h"
#include "models/support/error.h"
#include "models/timing/pipelining.h"
#include "tests/tools/measure/small_design.h"

namespace hardwire {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

Settings clocked(int clock_mhz, int rated_mhz) {
  return {fmt::format("clock_mhz={}", clock_mhz), fmt::format("technology.rated_clock_mhz={}", rated_mhz)};
}

std::optional<Misfit> misfit_of(const Settings& settings) {
  Design design;
  design.arch = default_architecture(settings);
  return clock_misfit(design);
}

std::string reason_of(const Settings& settings) {
  return misfit_of(settings).value_or(Misfit{.reason = "fits"}).reason;
}

// At the nominal supply.
double token_pj(const Design& design, Energy::Use use) {
  double pj = 0;
  for (const InstructionEnergy& energy : instruction_energies(design)) pj += energy.per_token.pj[use];
  return pj / switching_scale(design.arch);
}

// (0.58^1.3 / 0.88) / (0.45^1.3 / 0.75) = 1.1854
TEST(Clock, StopsAtTheHighestSupply) {
  EXPECT_EQ(reason_of({"clock_mhz=1185"}), "fits");
  EXPECT_NEAR(voltage_v(default_architecture({"clock_mhz=1185"})), 0.88, 1e-3);
  EXPECT_THAT(reason_of({"clock_mhz=1186"}), AllOf(HasSubstr("clock_mhz is 1186"), HasSubstr("reaches 1185")));
  EXPECT_EQ(reason_of({"technology.max_v=0.75"}), "fits");
  EXPECT_THAT(reason_of({"technology.logic_speed_ratio=0.8"}), HasSubstr("reaches 948"));
  EXPECT_EQ(voltage_v(default_architecture({"clock_mhz=5000"})), 0.88);
  EXPECT_THROW(small_design({"clock_mhz=2000"}), DoesNotFit);
  EXPECT_THROW(default_architecture({"technology.max_v=0.3"}), InputError);
}

TEST(Clock, ALoopOrTheRegistersLimitTheRating) {
  EXPECT_EQ(reason_of({"technology.loop_ps=500", "technology.rated_clock_mhz=2000"}), "fits");
  EXPECT_THAT(reason_of({"technology.loop_ps=500", "technology.rated_clock_mhz=2001"}),
              AllOf(HasSubstr("more than 2000"), HasSubstr("technology.loop_ps")));
  EXPECT_THAT(reason_of({"technology.loop_ps=100", "technology.register_ps=200", "technology.rated_clock_mhz=5000"}),
              AllOf(HasSubstr("more than 2500"), HasSubstr("technology.register_ps")));
}

TEST(Clock, EveryRemedyFits) {
  const std::regex alternative("[^;]+"), setting("--set ([^ ]+)");
  for (const auto& [clock_mhz, rated_mhz] :
       {std::pair(1200, 1000), {1900, 1000}, {5000, 1000}, {1000, 500}, {1000, 2000}, {1700, 2000}, {5000, 5000}}) {
    const std::string remedy = misfit_of(clocked(clock_mhz, rated_mhz)).value_or(Misfit{}).remedy;
    ASSERT_THAT(remedy, HasSubstr("--set"));
    for (std::sregex_token_iterator one(remedy.begin(), remedy.end(), alternative), end; one != end; ++one) {
      Settings settings = clocked(clock_mhz, rated_mhz);
      settings.insert(settings.end(), std::sregex_token_iterator(one->first, one->second, setting, 1), end);
      EXPECT_EQ(reason_of(settings), "fits") << remedy;
    }
  }
}

// 800 ps of logic must fit into 600 - 200.
TEST(Clock, PipeliningMatchesAHandCalculation) {
  Architecture arch =
      default_architecture({"technology.register_ps=200", "technology.loop_ps=500", "technology.rank_gate_ratio=0.25",
                            "technology.flip_flops_per_gate=0.05", "technology.rank_flip_flops_per_gate=0.04",
                            "technology.wire_ps_per_mm=400"});
  arch.clock_mhz = arch.technology.rated_clock_mhz = 1e6 / 600;
  EXPECT_NEAR(pipelining(arch.technology).depth, 2, 1e-9);
  EXPECT_NEAR(pipelining(arch.technology).gates, 1.25, 1e-9);
  EXPECT_NEAR(flip_flops_per_gate(arch.technology), 0.09 / 1.25, 1e-9);
  EXPECT_NEAR(wire_registers(arch, 10), 2 * 4, 1e-9);
}

// The RTL's own tests hold the default rating to the RTL.
TEST(Clock, ASlowerRatingEarnsNoShallowerPipeline) {
  const Design rtl = small_design(clocked(500, 1000)), slow = small_design(clocked(500, 500));
  for (size_t i = 0; i < rtl.program.instructions.size(); ++i)
    EXPECT_EQ(slow.program.instructions[i].timing.pipeline, rtl.program.instructions[i].timing.pipeline);
  EXPECT_EQ(slow.contents().gates, rtl.contents().gates);
}

TEST(Clock, AFasterRatingLengthensEveryInstruction) {
  const std::string one_tile = "fabric.lanes=2048";  // So that both have the same grid.
  const Design rtl = small_design({one_tile}), deep = small_design({one_tile, "technology.rated_clock_mhz=1450"});
  for (size_t i = 0; i < rtl.program.instructions.size(); ++i) {
    const Instruction& instruction = rtl.program.instructions[i];
    const Timing &before = instruction.timing, &after = deep.program.instructions[i].timing;
    SCOPED_TRACE(instruction.name);
    EXPECT_EQ(after.work, before.work);
    EXPECT_GT(after.pipeline, before.pipeline + 2);
    if (instruction.opcode == Opcode::kLinear) {
      EXPECT_EQ(after.busy, before.busy);
    } else {
      EXPECT_GT(after.busy - after.wires, before.busy - before.wires);
    }
  }
}

TEST(Clock, EachStepOfTheRatingCostsAreaAndEnergy) {
  Design slower = small_design();
  for (const int mhz : {1050, 1200, 1350, 1450}) {
    SCOPED_TRACE(mhz);
    const Design faster = small_design(clocked(mhz, mhz));
    EXPECT_NEAR(voltage_v(faster.arch), 0.75, 1e-9);
    EXPECT_GT(faster.contents().logic_mm2, slower.contents().logic_mm2);
    for (const Energy::Use use : {Energy::kTileClock, Energy::kVectorClock, Energy::kWiring})
      EXPECT_GT(token_pj(faster, use), token_pj(slower, use)) << use;
    slower = faster;
  }
}

TEST(Energy, WiderLanesAndMoreBanksCostMore) {
  const auto lanes_pj = [](const char* bits) {
    return token_pj(small_design({"weights.high_bits=3", bits}), Energy::kLanes);
  };
  EXPECT_GT(lanes_pj("weights.code_bits=4"), 1.1 * lanes_pj("weights.code_bits=3"));
  EXPECT_GT(token_pj(small_design({"kv.banks=96"}), Energy::kAttention),
            token_pj(small_design({"kv.banks=48"}), Energy::kAttention));
}

}  // namespace
}  // namespace hardwire
