#include <gmock/gmock.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <numeric>

#include "compiler/emit/compile.h"
#include "models/numerics/linear.h"
#include "models/numerics/tables.h"
#include "models/numerics/vector_ops.h"
#include "models/support/random.h"
#include "sim/verilated/unit_bench.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"

namespace hardwire {
namespace {

using ::testing::HasSubstr;

constexpr int kLastPosition = (1 << kPositionBits) - 1;

struct Geometry {
  std::string name;
  int width = 0, ffn_width = 0, heads = 0, head_dim = 0;
  bool head_norms = false;
  std::vector<std::string> settings;
  int stage = 0;
};

void PrintTo(const Geometry& geometry, std::ostream* out) { *out << geometry.name; }

const Geometry kHeadsFillRows{"HeadsFillRows", 200, 100, 4, 32, false, {"weights.high_bits=8"}};
const Geometry kHeadNorms{"HeadNorms", 150, 97, 18, 8, true, {"vector.width=64", "weights.code_bits=4"}};
const Geometry kLaterStage{"LaterStage", 20, 33, 2, 2, false, {"fabric.stages=2"}, 1};
const Geometry kWideRows{
    "WideRows", 40, 600, 6, 64, true, {"vector.width=256", "weights.bits=2", "weights.high_bits=2"}};

Design design_for(const Geometry& geometry) {
  NetworkShape shape{.layers = 4,
                     .width = geometry.width,
                     .ffn_width = geometry.ffn_width,
                     .heads = geometry.heads,
                     .kv_heads = 2,
                     .head_dim = geometry.head_dim,
                     .vocabulary = 300,
                     .max_positions = 512,
                     .norm_epsilon = 1e-5,
                     .head_norms = geometry.head_norms};
  for (int pair = 0; pair < shape.head_dim / 2; ++pair) shape.rope_frequencies.push_back(5.9 * std::pow(0.37, pair));
  return lower({.name = geometry.name, .shape = shape}, load_architecture("mini", geometry.settings));
}

int16_t any_multiplier(Random& random) {
  const int64_t choices[] = {INT16_MIN, INT16_MAX, random.between(INT16_MIN, INT16_MAX)};
  return static_cast<int16_t>(choices[std::min<int64_t>(random.between(0, 15), 2)]);
}

QuantizedMatrix any_matrix(const Matrix& shape, Random& random) {
  QuantizedMatrix matrix(shape);
  const int planes = static_cast<int>(shape.planes.size());
  const int bits = std::reduce(shape.planes.begin(), shape.planes.end());
  for (Levels& levels : matrix.levels) {
    for (int8_t& level : levels) level = static_cast<int8_t>(random.between(INT8_MIN / planes, INT8_MAX / planes));
    levels[0] = static_cast<int8_t>(INT8_MIN / planes);
  }
  for (uint8_t& code : matrix.codes) code = random.next() % (1U << bits);
  for (int8_t& scale : matrix.scales) scale = static_cast<int8_t>(random.between(kMinGroupScale, kMaxGroupScale));
  for (Factor& factor : matrix.factors) {
    factor = {any_multiplier(random), static_cast<int16_t>(random.between(0, kMaxFactorShift))};
  }
  return matrix;
}

// Gains take turns to saturate, to fill a wide value, to leave so few bits that a block keeps them all, and to differ
// as much as they can between channels.
QuantizedGain any_gain(int index, int width, Random& random) {
  constexpr std::pair<int, int> kShifts[] = {{0, 3}, {4, 20}, {30, 32}, {0, kMaxFactorShift}, {26, 27}};
  constexpr int64_t kMaxEpsilon = (int64_t{1} << kEpsilonBits) - 1;
  const auto [least, most] = kShifts[index % std::size(kShifts)];
  const int64_t epsilons[] = {0, random.between(0, kMaxEpsilon) >> random.between(0, 40), kMaxEpsilon};
  QuantizedGain gain{.epsilon = epsilons[index % std::size(epsilons)]};
  for (int i = 0; i < width; ++i) {
    gain.factors.push_back({any_multiplier(random), static_cast<int16_t>(random.between(least, most))});
  }
  return gain;
}

// With constants from the whole of their ranges, which no quantiser would choose.
Rom any_rom(const Program& program, const std::filesystem::path& path, Random& random) {
  RomWriter writer(path, program);
  for (int i = 0; i < std::ssize(program.matrices); ++i) writer.write(i, any_matrix(program.matrices[i], random));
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

class VectorUnitTest : public ::testing::TestWithParam<Geometry> {
 protected:
  VectorUnitTest() { write_vector_unit_roms(design_, rom_, stage_, folder_.path()); }

  UnitBench bench() {
    return {
        design_, unit_module(design_, stage_, Unit::kVector), {.rom_folder = folder_.path(), .seed = random_.next()}};
  }

  std::vector<UnitCommand> any_commands(int count) {
    std::map<Opcode, std::vector<int>> by_opcode;
    for (int i = design_.stages[stage_].first_instruction; i < design_.stages[stage_].end_instruction; ++i) {
      if (program_.instructions[i].unit == Unit::kVector) by_opcode[program_.instructions[i].opcode].push_back(i);
    }
    std::vector<UnitCommand> commands(count);
    for (UnitCommand& command : commands) {
      const std::vector<int>& alike =
          std::next(by_opcode.begin(), random_.between(0, std::ssize(by_opcode) - 1))->second;
      command.instruction = alike[random_.next() % alike.size()];
      for (const int buffer : program_.instructions[command.instruction].inputs) {
        const auto kind = static_cast<Values>(random_.between(0, static_cast<int>(Values::kSigmoidRange)));
        command.operands.push_back({.wide = any_vector(program_.buffers[buffer].width, kind, random_)});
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
    return static_cast<int>(std::clamp<int64_t>(random_.between(-last / 8, last + last / 8), 0, last));
  }

  testing::TempFolder folder_;
  Random random_{1};
  const int stage_ = GetParam().stage;
  const Design design_ = design_for(GetParam());
  const Program& program_ = design_.program;
  const Rom rom_ = any_rom(program_, folder_ / "rom.safetensors", random_);
  std::map<Opcode, int64_t> saturations_;
};

using RtlVectorUnit = VectorUnitTest;
INSTANTIATE_TEST_SUITE_P(, RtlVectorUnit, ::testing::Values(kHeadsFillRows, kHeadNorms, kLaterStage),
                         ::testing::PrintToStringParamName());

TEST_P(RtlVectorUnit, IsExactAtFullRateAndSaturatesInEveryOperation) {
  UnitBench unit = bench();
  check(unit, 2000, UnitBench::Pace::kFullRate);
  for (const auto& [opcode, count] : saturations_) EXPECT_GT(count, 0) << kOpcodeNames[static_cast<int>(opcode)];
}

TEST_P(RtlVectorUnit, IsExactWithGaps) {
  UnitBench unit = bench();
  check(unit, 400, UnitBench::Pace::kStalls);
}

TEST_P(RtlVectorUnit, ForgetsACommandThatResetInterrupts) {
  UnitBench unit = bench();
  for (int round = 0; round < 200 && !HasFailure(); ++round) {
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
  void seek(int64_t word) { word_ = word, bit_ = 0; }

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
  RomReader levels(folder_ / "embedding_levels.hex"), factors(folder_ / "embedding_factors.hex"),
      weights(folder_ / "embedding_weights.hex");
  int bits = 0;
  for (size_t plane = 0; plane < stored.planes.size(); bits += stored.planes[plane++]) {
    for (int code = 0; code < 1 << stored.planes[plane]; ++code) {
      ASSERT_EQ(levels.take_signed(8), stored.levels[plane][code]);
    }
  }
  QuantizedMatrix decoded = stored;
  decoded.codes.clear(), decoded.scales.clear(), decoded.factors.clear();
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
  RomReader directory(folder_ / "stage0_gain_directory.hex"), gains(folder_ / "stage0_gains.hex");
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
  const Design design = design_for(kLaterStage);
  EXPECT_EQ(vector_unit_parameters(design, 0).at("EmbedTokens"), 300);
  EXPECT_EQ(vector_unit_parameters(design, 1).at("EmbedTokens"), 0);
  EXPECT_EQ(vector_unit_parameters(design, 1).at("HeadNorms"), 0);
}

TEST(RtlVectorParameters, RefuseHeadsThatDoNotTileARow) {
  const auto refusal_of = [](int head_dim) {
    return testing::refusal([&] { vector_unit_parameters(design_for({"odd", 64, 64, 2, head_dim}), 0); });
  };
  EXPECT_THAT(refusal_of(12), HasSubstr("head_dim is 12"));
  EXPECT_THAT(refusal_of(64), HasSubstr("--set vector.width=64"));
}

// A block keeps only the top bits of what the sigmoid and a norm's root go into, so the tables are also read directly.
TEST(RtlFunctionTable, IsExactForEveryArgument) {
  RtlModel model({.name = "all_tables", .text = R"(
    module all_tables import table_pkg::*; (input logic clk_i, input fraction_t argument_i, output fraction_t [4:0] value_o);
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
