// Programs that an image can hold but a Llama never needs: the RTL either builds them, or refuses them by name.
#include <gmock/gmock.h>

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "models/support/file.h"
#include "rtl/export/chip.h"
#include "sim/execute/executor.h"
#include "sim/verilated/lockstep.h"
#include "sim/verilated/rtl_chip.h"
#include "tests/rtl/chip/chips.h"
#include "tests/support/refusal.h"

namespace hardwire::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

constexpr Unit kUnits[] = {Unit::kTiles, Unit::kVector, Unit::kAttention, Unit::kSampler};

// Each test edits a copy of a compiled design.
class RtlLimits : public ::testing::Test {
 protected:
  explicit RtlLimits(int geometry = 0) : chip_(geometries()[geometry]) {}

  Instruction& last(Opcode opcode) {
    return *std::ranges::find(program_.instructions.rbegin(), program_.instructions.rend(), opcode,
                              &Instruction::opcode);
  }

  // On every path: export, the whole chip, and lockstep. If only one unit lacks something, the others still build.
  void expect_refusal(const std::string& message, std::optional<Unit> only = {}) {
    EXPECT_THAT(refusal([&] { export_rtl(design_, &chip_.rom, chip_.folder / "export"); }), HasSubstr(message));
    EXPECT_THAT(refusal([&] { return RtlChip(design_, chip_.rom); }), HasSubstr(message));
    Executor executor(chip_.design, chip_.rom, 1);
    for (const Unit unit : kUnits) {
      if (only && unit != only) {
        EXPECT_EQ(refusal([&] { unit_module(design_, 0, unit); }), "accepted");
      } else {
        EXPECT_THAT(refusal([&] { return Lockstep(design_, chip_.rom, executor, {unit}); }), HasSubstr(message));
      }
    }
    design_ = chip_.design;
  }

  // Makes every instruction with an opcode an `add` of its first input to itself.
  void remove_op(Opcode opcode) {
    for (Instruction& step : program_.instructions) {
      if (step.opcode != opcode) continue;
      step.opcode = Opcode::kAdd;
      step.unit = Unit::kVector;
      step.inputs = {step.inputs[0], step.inputs[0]};
      step.constant = step.state = -1;
      step.head_dim = 0;
    }
  }

  std::string exported(const std::string& file) {
    export_rtl(design_, &chip_.rom, chip_.folder / "export");
    return read_text(chip_.folder / "export" / file);
  }

  const Chip chip_;
  Design design_ = chip_.design;
  Program& program_ = design_.program;
};

// Three stages, with head norms.
class RtlStageLimits : public RtlLimits {
 protected:
  RtlStageLimits() : RtlLimits(1) {}
};

class RtlExpertLimits : public RtlLimits {
 protected:
  RtlExpertLimits() : RtlLimits(4) {}
};

TEST_F(RtlLimits, SettingsAreNamedWithTheirValueAndLimit) {
  design_.arch.fabric.wave_tokens = 128;
  expect_refusal("fabric.wave_tokens is 128, but the RTL supports at most 64\n--set fabric.wave_tokens=64");
  design_.arch.die.count = 4;
  expect_refusal("die.count is 4, but the RTL supports at most 2");
  design_.arch.technology.rated_clock_mhz = 1200;
  expect_refusal("rated_clock_mhz is 1200, which needs deeper pipelines, but the RTL supports at most 1000");
  design_.arch.kv.multipliers = 32;
  expect_refusal("kv.multipliers is 32, but the RTL supports no fewer than the 64 query channels of layers.0.");
}

TEST_F(RtlLimits, OpsWithoutRtlAreRefused) {
  const std::string name = last(Opcode::kAdd).name;
  for (const Opcode opcode : {Opcode::kLatentAttention, Opcode::kConvolve, Opcode::kAllReduce, Opcode::kExchange}) {
    last(Opcode::kAdd).opcode = opcode;
    expect_refusal("the op of " + name + " is " + op_info(opcode).name + ", but the RTL supports only embed, norm");
  }
  program_.matrices[1].copies = 4;
  expect_refusal(program_.matrices[1].name + " has 4 copies, but the RTL supports only a copy for each expert",
                 Unit::kTiles);
  last(Opcode::kAttention).chunked = true;
  expect_refusal("layers.1.attention attends in chunks");
  last(Opcode::kAttention).top_positions = 16;
  expect_refusal("layers.1.attention reads only its top 16 positions");
}

TEST_F(RtlLimits, ConstantsMustLieInRomAndStatesInSram) {
  program_.matrices[1].memory = Memory::kSram;
  expect_refusal("matrix " + program_.matrices[1].name + " is sram, but the RTL supports only rom");
  program_.gains[1].memory = Memory::kOffDie;
  expect_refusal("gain " + program_.gains[1].name + " is off_die, but the RTL supports only rom");
  program_.states.back().memory = Memory::kOffDie;
  expect_refusal(last(Opcode::kAttention).name + "'s state is off_die, but the RTL supports only sram");
}

TEST_F(RtlLimits, AnAttentionUnitHasOneShape) {
  last(Opcode::kAttention).head_dim = 8;
  expect_refusal("head_dim is 16 in layers.0.attention and 8 in layers.1.attention", Unit::kAttention);
  program_.states.back().width = 16;
  expect_refusal("the KV width is 32 in layers.0.attention and 16 in layers.1.attention", Unit::kAttention);
  last(Opcode::kAttention).output = static_cast<int>(program_.buffers.size());
  program_.buffers.push_back({Buffer::Kind::kWide, 32});
  expect_refusal("the query width is 64 in layers.0.attention and 32 in layers.1.attention", Unit::kAttention);
}

TEST_F(RtlLimits, AVectorUnitHasOneHeadSize) {
  last(Opcode::kRope).head_dim = 8;
  expect_refusal("head_dim is 8 in " + last(Opcode::kRope).name + ", but the RTL supports only the model's largest, 16",
                 Unit::kVector);
}

TEST_F(RtlStageLimits, AHeadNormHasTheVectorUnitsHeadSize) {
  program_.gains[last(Opcode::kHeadNorm).constant].width = 4;
  expect_refusal("head_dim is 4 in " + last(Opcode::kHeadNorm).name, Unit::kVector);
}

TEST_F(RtlLimits, AChipHasOneEmbeddingWithoutABias) {
  program_.matrices[last(Opcode::kEmbed).constant].from.bias = "bias";
  expect_refusal("has a bias, but the RTL supports only embeddings without one", Unit::kVector);
  Instruction& second = last(Opcode::kAdd);
  second = {.opcode = Opcode::kEmbed, .name = "second", .output = second.output, .constant = 1};
  expect_refusal(program_.matrices[1].name + " in second, but the RTL supports only one for each chip", Unit::kVector);
}

TEST_F(RtlLimits, AGluHasAGateForEachChannel) {
  Instruction& step = last(Opcode::kSwiglu);
  step.opcode = Opcode::kGlu;
  step.inputs[0] = static_cast<int>(program_.buffers.size());
  program_.buffers.push_back({Buffer::Kind::kWide, 1});
  expect_refusal("the gate of layers.1.swiglu is a single value", Unit::kVector);
}

TEST_F(RtlExpertLimits, AStageHasOneRouterOneLimitAndOneKindOfSoftmax) {
  last(Opcode::kRoute).router.normalize = last(Opcode::kCombine).router.normalize = false;
  expect_refusal("normalised softmax over 1 of 1 groups in layers.0.route and softmax over", Unit::kVector);
  last(Opcode::kRoute).constant = 0;
  expect_refusal("layers.1.route adds a bias to a softmax's logits", Unit::kVector);
  last(Opcode::kClampedSwiglu).limit = 7;
  expect_refusal("the limit is 1.25 in layers.0.", Unit::kVector);
  last(Opcode::kAttention).limit = 50;
  expect_refusal("the soft cap is 0 in layers.0.attention and 50 in layers.1.attention", Unit::kAttention);
  last(Opcode::kAttention).constant = -1;
  expect_refusal("sinks for each head is 1 in layers.0.attention and 0 in layers.1.attention", Unit::kAttention);
}

TEST_F(RtlExpertLimits, EachExpertsPartStartsABlockAndARow) {
  design_.arch.vector.width = 128;
  expect_refusal(
      "layers.0.combine is 64 wide, but the RTL supports only multiples of vector.width, which is 128\n"
      "--set vector.width=64",
      Unit::kVector);
  const Chip narrow({"",
                     "llama",
                     R"({"model_type": "mixtral", "intermediate_size": 40, "num_local_experts": 4,
      "num_experts_per_tok": 2})",
                     {}});
  EXPECT_THAT(refusal([&] { unit_module(narrow.design, 0, Unit::kVector); }),
              HasSubstr("each expert's part of layers.0.swiglu is 40 wide, but the RTL supports only multiples of 32"));
}

TEST_F(RtlExpertLimits, WhatARouteLeavesMustLast) {
  const auto export_refusal = [&] {
    const std::string message = refusal([&] { exported("files.f"); });
    design_ = chip_.design;
    return message;
  };
  last(Opcode::kCombine).router.normalize = false;
  EXPECT_THAT(export_refusal(), HasSubstr("layers.1.combine differs from layers.1.route in its logits or its router"));
  last(Opcode::kLinear).output = last(Opcode::kRoute).inputs[1];
  EXPECT_THAT(export_refusal(), HasSubstr("layers.1.combine differs from layers.1.route"));
  last(Opcode::kClampedSwiglu).output = last(Opcode::kRoute).inputs[0];
  last(Opcode::kClampedSwiglu).waits = false;
  EXPECT_THAT(export_refusal(), HasSubstr("overwrites the input of layers.1.route before layers.1.expert_"));
  std::ranges::find(program_.instructions, Opcode::kRoute, &Instruction::opcode)->opcode = Opcode::kQuantize;
  EXPECT_THAT(export_refusal(), HasSubstr("waits for no route in its stage"));
  std::next(&last(Opcode::kRoute))->waits = false;
  EXPECT_THAT(export_refusal(), HasSubstr("layers.1.expert_gate waits for no route in its stage"));
}

TEST_F(RtlLimits, AStageNeedsWorkForEachUnit) {
  remove_op(Opcode::kNorm);
  expect_refusal("the number of gains in stage 0 is 0", Unit::kVector);
  // Lockstep builds no unit that has no instruction.
  remove_op(Opcode::kAttention);
  EXPECT_THAT(refusal([&] { exported("files.f"); }), HasSubstr("the number of attention layers in stage 0 is 0"));
  EXPECT_THAT(refusal([&] { return RtlChip(design_, chip_.rom); }), HasSubstr("attention layers in stage 0 is 0"));
  for (const Opcode opcode : {Opcode::kLinear, Opcode::kHead}) remove_op(opcode);
  EXPECT_THAT(refusal([&] { exported("files.f"); }), HasSubstr("the number of matrices in stage 0 is 0"));
}

TEST_F(RtlLimits, AProgramNeedsNoRopeTable) {
  remove_op(Opcode::kRope);
  program_.rope_tables.clear();
  EXPECT_EQ(exported("rom/stage0_frequencies.hex"), std::string(8 * kPhaseBits / 4, '0') + "\n");
}

TEST_F(RtlStageLimits, EachStageMayHaveItsOwnRopeTable) {
  const std::string first = exported("rom/stage0_frequencies.hex");
  program_.rope_tables.push_back({std::vector<double>(4, 0.5)});
  for (int index = design_.stages[2].first_instruction; index < design_.stages[2].end_instruction; ++index) {
    if (program_.instructions[index].opcode == Opcode::kRope) program_.instructions[index].constant = 1;
  }
  EXPECT_EQ(exported("rom/stage1_frequencies.hex"), first);
  // 0.5 radians is 0x145f306e / 2^32 of a turn.
  EXPECT_EQ(exported("rom/stage2_frequencies.hex"), "145f306e145f306e145f306e145f306e\n");
}

TEST_F(RtlLimits, InstructionsShareMatricesAndGains) {
  program_.instructions.clear();
  for (const Instruction& step : chip_.design.program.instructions) {
    const bool twice = step.opcode == Opcode::kLinear || step.opcode == Opcode::kNorm;
    program_.instructions.insert(program_.instructions.end(), twice ? 2 : 1, step);
  }
  design_.stages[0].end_instruction = static_cast<int>(program_.instructions.size());
  for (const Unit unit : kUnits) {
    EXPECT_EQ(unit_module(design_, 0, unit).parameters, unit_module(chip_.design, 0, unit).parameters);
  }

  Executor executor(design_, chip_.rom, 1);
  Lockstep lockstep(design_, chip_.rom, executor, {Unit::kTiles, Unit::kVector});
  System system(design_, &executor, nullptr, &lockstep);
  const Request request = seeded_request(design_, 3, 2, 3);
  EXPECT_EQ(serve(system.bus(), design_, {request})[0].tokens, serve_on_model(chip_, {request})[0].tokens);
  EXPECT_GT(lockstep.compared(), std::ssize(program_.instructions));
}

// The low four bits of exchange's code are those of norm, so this also needs the whole opcode to arrive.
TEST_F(RtlLimits, EveryUnitRejectsAnOpThatItDoesNotImplement) {
  Instruction& step = last(Opcode::kAdd);
  step.opcode = Opcode::kExchange;
  step.inputs.clear();
  const UnitCommand command{.instruction = static_cast<int>(&step - program_.instructions.data())};
  for (const Unit unit : kUnits) {
    const TempFolder roms;
    write_unit_roms(chip_.design, chip_.rom, 0, unit, roms.path());
    UnitBench bench(design_, unit_module(chip_.design, 0, unit), {.rom_folder = roms.path()});
    const std::string name = kRtlUnitNames[static_cast<int>(unit)];
    EXPECT_THAT([&] { bench.run(command); },
                ThrowsMessage<RtlFailure>(HasSubstr("the " + name + " unit does not implement opcode 17")));
  }
}

}  // namespace
}  // namespace hardwire::testing
