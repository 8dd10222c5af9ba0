#include <gmock/gmock.h>

#include <algorithm>
#include <fstream>
#include <map>

#include "models/numerics/linear.h"
#include "models/numerics/tables.h"
#include "models/numerics/vector_ops.h"
#include "tests/rtl/blocks/fixture.h"
#include "tests/support/refusal.h"

namespace hardwire {
namespace {

using ::testing::HasSubstr;

constexpr int kLastPosition = (1 << kPositionBits) - 1;

struct Geometry {
  std::string name;
  testing::TinyShape shape;
  std::vector<std::string> settings;
  int stage = 0;

  Design design() const { return testing::tiny_chip(shape, settings); }
};

void PrintTo(const Geometry& geometry, std::ostream* out) { *out << geometry.name; }

const Geometry kHeadsFillRows{
    "HeadsFillRows", {.layers = 4, .width = 200, .ffn_width = 100, .head_dim = 32}, {"weights.high_bits=8"}};
const Geometry kHeadNorms{
    "HeadNorms",
    {.layers = 4, .width = 150, .ffn_width = 97, .heads = 18, .vocabulary = 300, .head_norms = true},
    {"vector.width=64", "weights.code_bits=4"}};
const Geometry kLaterStage{
    "LaterStage", {.layers = 4, .width = 20, .ffn_width = 33, .head_dim = 2}, {"fabric.stages=2"}, 1};
const Geometry kWideRows{"WideRows",
                         {.layers = 2, .width = 40, .ffn_width = 300, .heads = 6, .head_dim = 32, .head_norms = true},
                         {"vector.width=128", "weights.bits=2", "weights.high_bits=2"}};

// Gains take turns to saturate, to fill a wide value, to leave so few bits that a block keeps them all, and to differ
// as much as they can between channels.
QuantizedGain any_gain(int index, int width, Random& random) {
  constexpr std::pair<int, int> kShifts[] = {{0, 3}, {4, 20}, {30, 32}, {0, kMaxFactorShift}, {26, 27}};
  constexpr int64_t kMaxEpsilon = (int64_t{1} << kEpsilonBits) - 1;
  const auto [least, most] = kShifts[index % std::size(kShifts)];
  const int64_t epsilons[] = {0, random.between(0, kMaxEpsilon) >> random.between(0, 40), kMaxEpsilon};
  QuantizedGain gain{.epsilon = epsilons[index % std::size(epsilons)]};
  for (int i = 0; i < width; ++i) {
    const int64_t multiplier = std::clamp<int64_t>(random.between(-36'000, 36'000), INT16_MIN, INT16_MAX);
    gain.factors.push_back({static_cast<int16_t>(multiplier), static_cast<int16_t>(random.between(least, most))});
  }
  return gain;
}

// With constants from the whole of their ranges, which no quantiser would choose.
Rom any_rom(const Program& program, const std::filesystem::path& path, Random& random) {
  RomWriter writer(path, program);
  for (int i = 0; i < std::ssize(program.matrices); ++i)
    writer.write(i, testing::extreme_matrix(random, program.matrices[i]));
  for (int i = 0; i < std::ssize(program.gains); ++i) writer.write(i, any_gain(i, program.gains[i].width, random));
  writer.finish();
  return {path, program};
}

enum class Values { kOneSize, kAllSizes, kZeros, kTiny, kMassive, kEdges, kLimits, kSigmoidRange };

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
      default: return up_to_bits(kWideFractionBits + 1 + bits % 5);
    }
  };
  std::vector<Wide> values(width);
  std::ranges::generate(values, value);
  return values;
}

class VectorUnitTest : public testing::RtlTest, public ::testing::WithParamInterface<Geometry> {
 protected:
  VectorUnitTest() { write_vector_unit_roms(design_, rom_, stage_, folder.path()); }

  UnitBench bench() { return {design_, unit_module(design_, stage_, Unit::kVector), options()}; }

  std::vector<UnitCommand> any_commands(int count) {
    std::map<Opcode, std::vector<int>> by_opcode;
    for (const int i : testing::instructions_of(design_, Unit::kVector, stage_)) {
      by_opcode[program_.instructions[i].opcode].push_back(i);
    }
    std::vector<UnitCommand> commands(count);
    for (UnitCommand& command : commands) {
      const std::vector<int>& alike =
          std::next(by_opcode.begin(), random.between(0, std::ssize(by_opcode) - 1))->second;
      command.instruction = alike[random.next() % alike.size()];
      for (const int buffer : program_.instructions[command.instruction].inputs) {
        const auto kind = static_cast<Values>(random.between(0, static_cast<int>(Values::kSigmoidRange)));
        command.operands.push_back({.wide = any_vector(program_.buffers[buffer].width, kind, random)});
      }
      command.id = any_up_to(program_.vocabulary - 1);
      command.position = any_up_to(kLastPosition);
    }
    return commands;
  }

  UnitValue expected(const UnitCommand& command) {
    const Instruction& instruction = program_.instructions[command.instruction];
    const Buffer& output = program_.buffers[instruction.output];
    const auto operand = [&](int index) -> const std::vector<Wide>& { return command.operands[index].wide; };
    std::vector<uint32_t> words(program_.rope_frequencies.size());
    std::ranges::transform(program_.rope_frequencies, words.begin(), frequency_word);
    std::vector<Wide> wide(output.width);
    switch (const Opcode opcode = instruction.opcode) {
      case Opcode::kQuantize: wide = operand(0); break;
      case Opcode::kEmbed: saturations_[opcode] += embed(rom_.matrix(instruction.constant), command.id, wide); break;
      case Opcode::kRope: saturations_[opcode] += rope(operand(0), words, command.position, wide); break;
      case Opcode::kSwiglu: saturations_[opcode] += swiglu(operand(0), operand(1), wide); break;
      case Opcode::kAdd: saturations_[opcode] += add(operand(0), operand(1), wide); break;
      default: saturations_[opcode] += norm(operand(0), rom_.gain(instruction.constant), wide);
    }
    if (output.kind == Buffer::Kind::kWide) return {.wide = wide};
    std::vector<Block> blocks(block_count(output.width));
    quantize(wide, blocks);
    return {.blocks = blocks};
  }

  // The bench also holds each command to its Timing.
  void check(UnitBench& bench, int count, UnitBench::Pace pace) {
    const std::vector<UnitCommand> commands = any_commands(count);
    const std::vector<UnitResult> results = bench.run(commands, pace);
    for (int i = 0; i < count; ++i) {
      const UnitValue value = expected(commands[i]);
      const std::string& name = program_.instructions[commands[i].instruction].name;
      ASSERT_EQ(results[i].wide, value.wide) << name << ", command " << i;
      ASSERT_EQ(results[i].blocks, value.blocks) << name << ", command " << i;
    }
  }

  // Often one of the ends.
  int any_up_to(int last) {
    return static_cast<int>(std::clamp<int64_t>(random.between(-last / 8, last + last / 8), 0, last));
  }

  const int stage_ = GetParam().stage;
  const Design design_ = GetParam().design();
  const Program& program_ = design_.program;
  const Rom rom_ = any_rom(program_, folder / "rom.safetensors", random);
  std::map<Opcode, int64_t> saturations_;
};

using RtlVectorUnit = VectorUnitTest;
INSTANTIATE_TEST_SUITE_P(, RtlVectorUnit, ::testing::Values(kHeadsFillRows, kHeadNorms, kLaterStage, kWideRows),
                         ::testing::PrintToStringParamName());

TEST_P(RtlVectorUnit, IsExactAtFullRateAndSaturatesInEveryOperation) {
  UnitBench unit = bench();
  check(unit, 1200, UnitBench::Pace::kFullRate);
  for (const auto& [opcode, count] : saturations_) EXPECT_GT(count, 0) << kOpcodeNames[static_cast<int>(opcode)];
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

// Reads a ROM file's fields from the right of each line, a digit's bit at a time.
class RomReader {
 public:
  explicit RomReader(const std::filesystem::path& path) {
    std::ifstream file(path);
    for (std::string line; file >> line;) lines_.push_back(line);
  }

  int64_t words() const { return std::ssize(lines_); }
  void seek(int64_t word) {
    word_ = word;
    bit_ = 0;
  }

  int64_t take(int bits) {
    const std::string& line = lines_.at(word_);
    int64_t value = 0;
    for (int i = 0; i < bits; ++i, ++bit_) {
      value |= (std::stol(line.substr(line.size() - 1 - bit_ / 4, 1), nullptr, 16) >> bit_ % 4 & 1) << i;
    }
    return value;
  }
  int64_t take_signed(int bits) { return take(bits) << (64 - bits) >> (64 - bits); }
  Factor take_factor() { return {static_cast<int16_t>(take_signed(16)), static_cast<int16_t>(take(6))}; }

 private:
  std::vector<std::string> lines_;
  int64_t word_ = 0, bit_ = 0;
};

using RtlVectorRoms = VectorUnitTest;
INSTANTIATE_TEST_SUITE_P(, RtlVectorRoms, ::testing::Values(kHeadsFillRows, kHeadNorms, kWideRows),
                         ::testing::PrintToStringParamName());

TEST_P(RtlVectorRoms, DecodeToTheEmbedding) {
  const QuantizedMatrix stored = rom_.matrix(program_.instructions.front().constant).unpack();
  RomReader levels(folder / "embedding_levels.hex"), factors(folder / "embedding_factors.hex"),
      weights(folder / "embedding_weights.hex");
  int bits = 0;
  for (size_t plane = 0; plane < stored.planes.size(); bits += stored.planes[plane++]) {
    for (int code = 0; code < 1 << stored.planes[plane]; ++code) {
      ASSERT_EQ(levels.take_signed(8), stored.levels[plane][code]);
    }
  }
  QuantizedMatrix decoded = stored;
  decoded.codes.clear();
  decoded.scales.clear();
  decoded.factors.clear();
  int64_t word = 0;
  for (int row = 0; row < factors.words(); ++row) {
    factors.seek(row);
    decoded.factors.push_back(factors.take_factor());
    for (int column = 0; column < 32 * stored.groups(); ++column) {
      if (column % design_.arch.vector.width == 0) weights.seek(word++);
      const auto code = static_cast<uint8_t>(weights.take(bits));
      if (column < stored.columns) decoded.codes.push_back(code);
      if (column % 32 == 31) decoded.scales.push_back(static_cast<int8_t>(weights.take_signed(6)));
    }
  }
  EXPECT_EQ(weights.words(), word);
  EXPECT_TRUE(decoded == stored);
}

TEST_P(RtlVectorRoms, DecodeToTheGains) {
  RomReader directory(folder / "stage0_gain_directory.hex"), gains(folder / "stage0_gains.hex");
  const int width = design_.arch.vector.width;
  int entry = 0;
  for (const Instruction& instruction : program_.instructions) {
    if (instruction.opcode != Opcode::kNorm && instruction.opcode != Opcode::kHeadNorm) continue;
    directory.seek(entry++);
    QuantizedGain decoded{.epsilon = directory.take(48)};
    const int64_t first_word = directory.take(ceil_log2(gains.words()));
    for (int channel = 0; channel < program_.gains[instruction.constant].width; ++channel) {
      if (channel % width == 0) gains.seek(first_word + channel / width);
      decoded.factors.push_back(gains.take_factor());
    }
    EXPECT_TRUE(decoded == rom_.gain(instruction.constant)) << instruction.name;
  }
  EXPECT_EQ(directory.words(), entry);
}

TEST(RtlVectorParameters, LeaveOutWhatAStageNeverUses) {
  const Design design = kLaterStage.design();
  EXPECT_EQ(vector_unit_parameters(design, 0).at("EmbedTokens"), kLaterStage.shape.vocabulary);
  EXPECT_EQ(vector_unit_parameters(design, 1).at("EmbedTokens"), 0);
  EXPECT_EQ(vector_unit_parameters(design, 1).at("HeadNorms"), 0);
}

TEST(RtlVectorParameters, RefuseHeadsThatDoNotTileARow) {
  const auto refusal_of = [](int head_dim) {
    return testing::refusal([&] { vector_unit_parameters(testing::tiny_chip({.head_dim = head_dim}), 0); });
  };
  EXPECT_THAT(refusal_of(12), HasSubstr("head_dim is 12"));
  EXPECT_THAT(refusal_of(64), HasSubstr("--set vector.width=64"));
}

// A block keeps only the top bits of what the sigmoid and a norm's root go into, so the tables are also read directly.
TEST(RtlFunctionTable, IsExactForEveryArgument) {
  RtlModel model({.name = "all_tables", .text = R"(
    module all_tables import table_pkg::*;
        (input logic clk_i, input fraction_t argument_i, output fraction_t [4:0] value_o);
      for (genvar i = 0; i < 5; i++) begin : gen_table
        function_table #(.Kind(table_e'(i))) u_table (.clk_i, .argument_i, .value_o(value_o[i]));
      end
    endmodule)"});
  const RtlPort argument = model.port("argument_i"), value = model.port("value_o");
  const Tables& all = tables();
  const Table* const in_order[] = {&all.exp2, &all.reciprocal, &all.rsqrt, &all.sigmoid, &all.sine};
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
}  // namespace hardwire
