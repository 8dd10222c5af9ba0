// A routing source steers the card's cycles.
#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <utility>
#include <vector>

#include "runtime/engine/engine.h"
#include "sim/card/routing_source.h"
#include "sim/system/system.h"
#include "tests/support/tiny_design.h"

namespace hardwire {
namespace {

constexpr int kExpertCycles = 10'000;

struct ScriptedRouting : RoutingSource {
  explicit ScriptedRouting(std::function<std::vector<int>(int)> script) : at_position(std::move(script)) {}

  std::vector<int> experts_of(int /*layer*/, const WaveToken& token) override { return at_position(token.position); }

  std::function<std::vector<int>(int)> at_position;
};

// The tiny design, in which one instruction uses two of eight experts.
Design with_experts(Split split, Timing timing) {
  Design design = testing::tiny_design();
  Instruction& instruction = design.program.instructions[2];
  instruction.layer = 0;
  instruction.experts = 8;
  instruction.active_experts = 2;
  instruction.split = split;
  instruction.timing = timing;
  return design;
}

Design experts_on_two_dies() {
  Design design = with_experts(Split::kCopies, {.per_kv_row = kExpertCycles});
  design.arch.die.count = design.arch.die.group = 2;
  return design;
}

int64_t cycles_of(const Design& design, RoutingSource* routing, int prompt_tokens, int max_tokens) {
  System system(design, nullptr, nullptr, nullptr, routing);
  Engine engine(system.bus(), design);
  engine.submit({std::vector(prompt_tokens, 1), max_tokens}, [](const Output&) {});
  engine.run();
  return system.cycles();
}

TEST(RoutingSource, ExpertsOnOneDieRunOneAfterTheOther) {
  const Design design = experts_on_two_dies();
  ScriptedRouting spread([](int) { return std::vector{0, 1}; });
  ScriptedRouting crowded_at_three([](int position) { return std::vector{0, position < 3 ? 2 : 1}; });
  EXPECT_EQ(cycles_of(design, &crowded_at_three, 1, 5) - cycles_of(design, &spread, 1, 5), 3 * kExpertCycles);
}

TEST(RoutingSource, TheDefaultIsTheSeededDraw) {
  const Design design = experts_on_two_dies();
  CardRouting seeded(design, nullptr);
  ScriptedRouting spread([](int) { return std::vector{0, 1}; });
  EXPECT_EQ(cycles_of(design, nullptr, 1, 40), cycles_of(design, &seeded, 1, 40));
  EXPECT_GT(cycles_of(design, nullptr, 1, 40), cycles_of(design, &spread, 1, 40));
}

TEST(RoutingSource, AnExpertThatDoesNotExistEndsTheSimulation) {
  ScriptedRouting beyond([](int) { return std::vector{0, 8}; });
  EXPECT_THROW(cycles_of(experts_on_two_dies(), &beyond, 1, 1), std::out_of_range);
}

}  // namespace
}  // namespace hardwire
