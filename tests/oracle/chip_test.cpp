// Whole compiled chips against the oracle: every instruction's result, sampled token and saturation count.
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "compiler/emit/compile.h"
#include "compiler/import/seeded.h"
#include "runtime/engine/engine.h"
#include "sim/execute/executor.h"
#include "sim/system/system.h"
#include "tests/oracle/twins.h"
#include "tests/sim/execute/families.h"
#include "tests/support/files.h"

namespace hardwire::testing {
namespace {

constexpr int kTokens = 35;  // More than two KV tiles.

struct Token {
  int id = 0;
  bool samples = false;
  Sampling sampling;
  oracle::Chip::Step expected;
};

void expect_result(const Program& program, const Observation& seen, const oracle::Chip::Result& expected) {
  const Instruction& op = program.instructions[seen.instruction];
  // Partial sums show only once they are added, and gathered candidates only in the token.
  if (op.split == Split::kInputs || (op.opcode == Opcode::kCombine && op.routed())) return;
  if (op.opcode == Opcode::kAllGather && program.buffers[op.output].kind == Buffer::Kind::kCandidates) return;
  ASSERT_EQ(Values(seen.wide.begin(), seen.wide.end()), expected.wide) << op.name << " at " << seen.position;
  ASSERT_EQ(plain(std::vector(seen.blocks.begin(), seen.blocks.end())), expected.blocks)
      << op.name << " at " << seen.position;
  ASSERT_EQ(Ints(seen.experts.begin(), seen.experts.end()), expected.experts) << op.name << " at " << seen.position;
}

// Issues `batch` tokens before it reads any of them.
void expect_values(const Design& design, Executor& executor, const std::vector<Token>& tokens, int batch) {
  executor.observe([&](const Observation& seen) {
    if (::testing::Test::HasFailure()) return;
    expect_result(design.program, seen, tokens[seen.position].expected.results.at(seen.instruction));
  });
  std::vector<int> pages(design.kv.pages);
  std::iota(pages.rbegin(), pages.rend(), 0);
  for (int first = 0; first < kTokens; first += batch) {
    std::map<int, std::shared_ptr<TokenValues>> sampling;
    for (int position = first; position < std::min(first + batch, kTokens); ++position) {
      const Token& token = tokens[position];
      const auto values = executor.begin(token.id, position, pages, token.sampling);
      for (int index = 0; index < std::ssize(design.program.instructions); ++index) {
        if (token.samples || !design.program.instructions[index].only_to_sample) executor.issue(index, values);
      }
      if (token.samples) sampling[position] = values;
    }
    executor.flush();
    for (const auto& [position, values] : sampling) {
      const auto logits = executor.logits(*values);
      ASSERT_EQ(oracle::Values(logits.begin(), logits.end()), tokens[position].expected.logits) << position;
      ASSERT_EQ(executor.sampled(*values), tokens[position].expected.token) << position;
    }
  }
}

using Schedules = std::vector<std::pair<int, int>>;  // Threads, and the tokens in a batch.
const Schedules kEverySchedule = {{1, 1}, {1, kTokens}, {2, 1}, {2, 6}, {5, kTokens}}, kOneSchedule = {{2, 6}};

// Returns the oracle's saturations.
oracle::Counts expect_oracles_bits(const Design& design, const std::filesystem::path& rom_file,
                                   const Schedules& schedules = kEverySchedule) {
  Random random(design.identity);
  oracle::Chip chip(design.program, rom_file, design.arch.kv.bits, design.arch.sampler.candidates);
  std::vector<Token> tokens;
  for (int position = 0; position < kTokens; ++position) {
    const int id = position == 0 ? 1 : static_cast<int>(random.between(0, design.program.vocabulary - 1));
    Token token{id, position % 4 != 1, random_sampling(random)};
    token.expected = chip.step(token.id, token.samples, token.sampling);
    tokens.push_back(token);
  }

  const Rom rom(rom_file, design.program);
  for (const InstructionSet set : supported_sets()) {
    for (const auto& [threads, batch] : schedules) {
      SCOPED_TRACE(::testing::Message() << to_string(set) << ", " << threads << " threads, batches of " << batch);
      Executor executor(design, rom, threads, set);
      expect_values(design, executor, tokens, batch);
      oracle::Counts counts;
      for (int kind = 0; const int64_t count : executor.saturations().counts) {
        if (count > 0) counts[std::string(Saturations::kNames[kind])] = count;
        ++kind;
      }
      EXPECT_EQ(counts, chip.counts());
    }
  }
  return chip.counts();
}

// Writes a ROM in which every factor is up to four million times larger.
void amplify(const Image& image, const std::filesystem::path& path) {
  const Program& program = image.design.program;
  const Rom rom(image.rom_file(), program);
  const auto amplified = [](auto constant) {
    for (Factor& factor : constant.factors) factor.shift = static_cast<int16_t>(std::max(0, factor.shift - 22));
    return constant;
  };
  const auto append = [](auto& all, const auto& more) { all.insert(all.end(), more.begin(), more.end()); };
  RomWriter writer(path, program);
  for (int i = 0; i < std::ssize(program.gains); ++i) writer.write(i, amplified(rom.gain(i)));
  for (int i = 0; i < std::ssize(program.matrices); ++i) {
    QuantizedMatrix stacked = rom.matrix(i).unpack();
    for (int copy = 1; copy < program.matrices[i].copies; ++copy) {
      const QuantizedMatrix next = rom.matrix(i, copy).unpack();
      stacked.rows += next.rows;
      append(stacked.codes, next.codes);
      append(stacked.scales, next.scales);
      append(stacked.factors, next.factors);
      append(stacked.biases, next.biases);
    }
    writer.write(i, amplified(stacked));
  }
  writer.finish();
}

class OracleChip : public ::testing::Test {
 protected:
  Image build(const std::string& config, const std::vector<std::string>& settings, const SeededOptions& seeded = {}) {
    return build(write_seeded_checkpoint(folder_ / "model", config, seeded), settings);
  }

  Image build(const Model& model, const std::vector<std::string>& settings) {
    const CompileOptions options{QuantizeOptions{.method = QuantizeMethod::kNearest, .threads = 1}, {}, /*force=*/true};
    return compile(model, default_architecture(settings), options, folder_ / "chip").image;
  }

  void check(const std::string& config, const std::vector<std::string>& settings, const SeededOptions& seeded = {}) {
    const Image image = build(config, settings, seeded);
    expect_oracles_bits(image.design, image.rom_file());
  }

  TempFolder folder_;
};

TEST_F(OracleChip, LlamaAtTheDefaultWidths) { check(tiny_config("llama3"), {}); }

TEST_F(OracleChip, MassiveActivationsAtEightBits) {
  check(tiny_config(), {"weights.bits=8", "kv.bits=16"}, {.massive_activations = true});
}

TEST_F(OracleChip, SlidingWindowOnFourBitLanes) {
  check(tiny_config("qwen2"), {"weights.trellis=true", "kv.rotate_keys=false"});
  check(tiny_config("mistral"), {"weights.bits=4", "weights.high_bits=7", "weights.code_bits=4", "kv.bits=4"});
}

TEST_F(OracleChip, BiasesAndAwkwardWidths) {
  check(tiny_config("qwen2", R"({"hidden_size": 72, "intermediate_size": 99, "vocab_size": 211})"),
        {"weights.bits=5", "kv.bits=11", "kv.banks=3", "sampler.candidates=256"});
}

TEST_F(OracleChip, HeadNormsAtTwoBits) { check(tiny_config("qwen3"), {"weights.bits=2", "sampler.candidates=5"}); }

TEST_F(OracleChip, OverdrivenChipCountsItsSaturations) {
  Image image = build(tiny_config("qwen3"), {});
  amplify(image, folder_ / "loud");
  image.design.program.vocabulary -= 21;  // The head's last rows become padding, which must not be counted.

  oracle::Counts counts = expect_oracles_bits(image.design, folder_ / "loud");
  for (const char* kind : {"matrix", "norm", "rope", "score", "swiglu", "add"}) EXPECT_GT(counts[kind], 0) << kind;
}

class OracleFamily : public OracleChip, public ::testing::WithParamInterface<std::string> {};

TEST_P(OracleFamily, GivesTheOraclesBits) {
  const Image image = build(family_model(GetParam()), {});
  expect_oracles_bits(image.design, image.rom_file(), kOneSchedule);
}

INSTANTIATE_TEST_SUITE_P(Each, OracleFamily, ::testing::ValuesIn(family_names()),
                         [](const auto& family) { return family.param; });

TEST_F(OracleChip, OverdrivenFamiliesCountTheirSaturations) {
  for (const auto& [family, kind] :
       {std::pair{"deepseek_v3", "score"}, {"qwen3_next", "state"}, {"gpt_oss", "matrix"}, {"gemma2", "swiglu"}}) {
    SCOPED_TRACE(family);
    const Image image = build(family_model(family), {"kv.bits=16"});
    amplify(image, folder_ / family);
    EXPECT_GT(expect_oracles_bits(image.design, folder_ / family, kOneSchedule)[kind], 0);
  }
}

// A family, and a value of die.experts.
class OracleGroup : public OracleChip, public ::testing::WithParamInterface<std::tuple<std::string, std::string>> {};

TEST_P(OracleGroup, FourDiesGiveTheBitsOfOne) {
  const auto& [family, experts] = GetParam();
  const Model model = family_model(family);
  const Image one_die = build(model, {});
  const Design design = lower(model, default_architecture({"die.count=4", "die.group=4", "die.experts=" + experts}));
  amplify(one_die, folder_ / "loud");
  for (const std::filesystem::path& rom_file : {one_die.rom_file(), folder_ / "loud"}) {
    oracle::Counts counts = expect_oracles_bits(design, rom_file, kOneSchedule);
    if (family == "deepseek_v3") {
      EXPECT_EQ(counts["combine"] > 0, rom_file != one_die.rom_file());
    }

    // On the simulated card, the values really cross the links.
    const std::vector<int> prompt = {1, 7, 20, 3, 11};
    std::vector<int> expected = prompt, served = prompt;
    std::vector<Values> logits, expected_logits;
    oracle::Chip chip(one_die.design.program, rom_file, design.arch.kv.bits, design.arch.sampler.candidates);
    for (size_t position = 0; expected.size() < prompt.size() + 6; ++position) {
      const oracle::Chip::Step step = chip.step(expected[position], position + 1 >= prompt.size(), {});
      if (step.token < 0) continue;
      expected.push_back(step.token);
      expected_logits.push_back(step.results.rbegin()->second.wide);
    }
    const Rom rom(rom_file, design.program);
    Executor executor(design, rom, 1);
    executor.observe([&](const Observation& seen) {
      if (design.program.instructions[seen.instruction].opcode == Opcode::kHead)
        logits.emplace_back(seen.wide.begin(), seen.wide.end());
    });
    System system(design, &executor);
    Engine engine(system.bus(), design);
    engine.submit({prompt, 6}, [&](const Output& output) { served.push_back(*output.token); });
    engine.run();
    EXPECT_EQ(served, expected);
    EXPECT_EQ(logits, expected_logits);
  }
}

INSTANTIATE_TEST_SUITE_P(Each, OracleGroup,
                         ::testing::Combine(::testing::Values("deepseek_v3", "gpt_oss", "qwen3_next"),
                                            ::testing::Values("by_tensor", "by_expert")),
                         [](const auto& group) { return std::get<0>(group.param) + "_" + std::get<1>(group.param); });

}  // namespace
}  // namespace hardwire::testing
