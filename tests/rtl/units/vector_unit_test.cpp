// The vector unit against models/numerics.
#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "models/numerics/experts.h"
#include "models/numerics/linear.h"
#include "models/numerics/tables.h"
#include "models/numerics/vector_ops.h"
#include "models/support/file.h"
#include "tests/rtl/units/vector_chip.h"

namespace hardwire::testing {
namespace {

constexpr int kLastPosition = (1 << kPositionBits) - 1;

enum class Values { kOneSize, kAllSizes, kZeros, kTiny, kMassive, kEdges, kLimits, kNegative, kSigmoidRange };

std::vector<Wide> any_vector(int width, Values kind, Random& random) {
  const auto up_to_bits = [&](int64_t bits) { return random.between(1 - (Wide{1} << bits), (Wide{1} << bits) - 1); };
  const auto either_sign = [&](Wide value) { return random.next() % 2 == 0 ? value : -value; };
  const int64_t bits = random.between(1, kWideBits - 1);
  const auto value = [&]() -> Wide {
    switch (kind) {
      case Values::kOneSize: return up_to_bits(bits);
      case Values::kAllSizes: return up_to_bits(random.between(0, kWideBits - 1));
      case Values::kZeros: return 0;
      case Values::kTiny: return up_to_bits(1 + bits % 8);
      case Values::kMassive: return up_to_bits(random.next() % 40 == 0 ? kWideBits - 1 : 12);
      case Values::kEdges: return either_sign(std::min(kWideMax, (Wide{1} << bits) - random.between(0, 1)));
      case Values::kLimits: return random.next() % 8 == 0 ? up_to_bits(1) : either_sign(kWideMax);
      case Values::kNegative: return -std::abs(up_to_bits(bits));  // Which the zeros of an unused lane would beat.
      default: return up_to_bits(kWideFractionBits + 1 + bits % 5);
    }
  };
  std::vector<Wide> values(width);
  std::ranges::generate(values, value);
  return values;
}

class RtlVectorUnit : public VectorChipTest {
 protected:
  UnitBench bench() { return {design_, unit_module(design_, stage_, Unit::kVector), options()}; }

  std::vector<UnitCommand> any_commands(int count) {
    std::map<Opcode, std::vector<int>> by_opcode;
    for (const int i : instructions_of(design_, Unit::kVector, stage_)) {
      by_opcode[program_.instructions[i].opcode].push_back(i);
    }
    std::vector<UnitCommand> commands(count);
    for (UnitCommand& command : commands) {
      const std::vector<int>& alike =
          std::next(by_opcode.begin(), random.between(0, std::ssize(by_opcode) - 1))->second;
      command.instruction = alike[random.next() % alike.size()];
      const Instruction& instruction = program_.instructions[command.instruction];
      for (const int buffer : instruction.inputs) {
        const auto kind = static_cast<Values>(random.between(0, static_cast<int>(Values::kSigmoidRange)));
        const int width = program_.buffers[buffer].width;  // The bench takes the member that suits the buffer.
        command.operands.push_back({any_vector(width, kind, random), std::vector<Block>(block_count(width))});
      }
      for (int i = 0; i < instruction.active_experts; ++i)
        command.route.weights.push_back(any_up_to(2 * kTableOne - 1));
      command.id = any_up_to(program_.vocabulary - 1);
      command.position = any_up_to(kLastPosition);
    }
    return commands;
  }

  UnitValue expected(const UnitCommand& command) {
    const Instruction& instruction = program_.instructions[command.instruction];
    const Buffer& output = program_.buffers[instruction.output];
    const auto operand = [&](int index) -> const std::vector<Wide>& { return command.operands[index].wide; };
    std::vector<Wide> wide(output.width);
    const Opcode opcode = instruction.opcode;
    if (opcode == Opcode::kQuantize) {
      wide = operand(0);
    } else if (opcode == Opcode::kEmbed) {
      saturations_[opcode] += embed(rom_.matrix(instruction.constant), command.id, wide);
    } else if (opcode == Opcode::kRope) {
      const std::vector<double>& frequencies = program_.rope_tables[instruction.constant].frequencies;
      std::vector<uint32_t> words(frequencies.size());
      std::ranges::transform(frequencies, words.begin(), frequency_word);
      saturations_[opcode] += rope(operand(0), words, command.position, wide);
    } else if (opcode == Opcode::kSwiglu) {
      saturations_[opcode] += swiglu(operand(0), operand(1), wide);
    } else if (opcode == Opcode::kGeglu) {
      saturations_[opcode] += geglu(operand(0), operand(1), wide);
    } else if (opcode == Opcode::kClampedSwiglu) {
      saturations_[opcode] += clamped_swiglu(operand(0), operand(1), instruction.limit, wide);
    } else if (opcode == Opcode::kGlu) {
      glu(operand(0), operand(1), wide);
    } else if (opcode == Opcode::kCombine) {
      std::vector<int64_t> sums = command.operands.size() > 2 ? operand(2) : wide;
      for (int i = 0; i < instruction.active_experts; ++i) {
        add_expert(std::span(operand(0)).subspan(i * wide.size(), wide.size()), command.route.weights[i], sums);
      }
      saturations_[opcode] += saturate_sums(sums, wide);
    } else if (opcode == Opcode::kAdd) {
      saturations_[opcode] += add(operand(0), operand(1), wide);
    } else if (opcode == Opcode::kNorm || opcode == Opcode::kHeadNorm) {
      saturations_[opcode] += norm(operand(0), rom_.gain(instruction.constant), wide);
    } else {
      ADD_FAILURE() << "this test has no expected value for " << op_info(opcode).name;
    }
    if (output.kind == Buffer::Kind::kWide) return {.wide = wide};
    std::vector<Block> blocks(block_count(output.width));
    quantize(wide, blocks);
    return {.blocks = blocks};
  }

  UnitRoute expected_route(const Instruction& route, std::span<const Wide> logits) const {
    std::span<const Factor> bias;
    if (route.constant >= 0) bias = rom_.gain(route.constant).factors;
    const std::vector<int> experts = choose_experts(logits, bias, route.router, route.active_experts);
    return {experts, expert_weights(logits, experts, route.router)};
  }

  // The bench also holds each command to its Timing.
  void check(UnitBench& bench, int count, UnitBench::Pace pace) {
    const std::vector<UnitCommand> commands = any_commands(count);
    const std::vector<UnitResult> results = bench.run(commands, pace);
    for (int i = 0; i < count; ++i) {
      const Instruction& instruction = program_.instructions[commands[i].instruction];
      SCOPED_TRACE(instruction.name + ", command " + std::to_string(i));
      if (instruction.opcode == Opcode::kRoute) {
        const UnitRoute route = expected_route(instruction, commands[i].operands[1].wide);
        ASSERT_EQ(results[i].route.experts, route.experts);
        ASSERT_EQ(results[i].route.weights, route.weights);
        continue;
      }
      const UnitValue value = expected(commands[i]);
      ASSERT_EQ(results[i].wide, value.wide);
      ASSERT_EQ(results[i].blocks, value.blocks);
    }
  }

  // Often one of the ends.
  int any_up_to(int last) {
    return static_cast<int>(std::clamp<int64_t>(random.between(-last / 8, last + last / 8), 0, last));
  }

  std::map<Opcode, int64_t> saturations_;
};

INSTANTIATE_TEST_SUITE_P(, RtlVectorUnit,
                         ::testing::Values(kHeadsFillRows, kHeadNorms, kLaterStage, kWideRows, kSigmoidExperts,
                                           kSoftmaxExperts),
                         ::testing::PrintToStringParamName());

TEST_P(RtlVectorUnit, IsExactAtFullRateAndSaturatesInEveryOperation) {
  UnitBench unit = bench();
  check(unit, 1200, UnitBench::Pace::kFullRate);
  for (const auto& [opcode, count] : saturations_) EXPECT_GT(count, 0) << op_info(opcode).name;
}

TEST_P(RtlVectorUnit, IsExactWithGaps) {
  UnitBench unit = bench();
  check(unit, 200, UnitBench::Pace::kStalls);
}

TEST_P(RtlVectorUnit, ForgetsACommandThatResetInterrupts) {
  UnitBench unit = bench();
  for (int round = 0; round < 120 && !HasFailure(); ++round) {
    unit.interrupt(any_commands(2));
    check(unit, 2, UnitBench::Pace::kStalls);
  }
}

// A block keeps only the top bits of what the sigmoid and a norm's root go into, so the tables are also read directly.
TEST(RtlFunctionTable, IsExactForEveryArgument) {
  RtlModel model({.name = "all_tables", .text = read_text(source_dir() / "tests/rtl/units/all_tables.sv")});
  const RtlPort argument = model.port("argument_i"), value = model.port("value_o");
  const Tables& all = tables();
  const Table* const in_order[] = {&all.exp2, &all.reciprocal, &all.rsqrt,      &all.sigmoid,
                                   &all.sine, &all.gelu,       &all.quick_gelu, &all.tanh};
  for (int next = 0; next <= kTableOne + 1; ++next) {
    argument.set(std::min(next, kTableOne));
    model.eval();
    model.tick();
    for (int i = 0; next > 0 && i < std::ssize(in_order); ++i) {
      ASSERT_EQ(value.get(17 * i, 17), (*in_order[i])(next - 1)) << "table " << i << " at " << next - 1;
    }
  }
}

}  // namespace
}  // namespace hardwire::testing
