// Whole compiled chips against the oracle: every logit, sampled token and saturation count.
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "compiler/emit/compile.h"
#include "compiler/import/seeded.h"
#include "sim/execute/executor.h"
#include "tests/oracle/twins.h"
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

// Issues `batch` tokens before it reads any of them.
void expect_values(const Design& design, Executor& executor, const std::vector<Token>& tokens, int batch) {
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

// Returns the oracle's saturations.
oracle::Counts expect_oracles_bits(const Design& design, const std::filesystem::path& rom_file) {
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
    for (const auto& [threads, batch] : {std::pair{1, 1}, {1, kTokens}, {2, 1}, {2, 6}, {5, kTokens}}) {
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

class OracleChip : public ::testing::Test {
 protected:
  Image build(const std::string& config, const std::vector<std::string>& settings, const SeededOptions& seeded = {}) {
    const Model model = write_seeded_checkpoint(folder_ / "model", config, seeded);
    const CompileOptions options{QuantizeOptions{.method = QuantizeMethod::kNearest, .threads = 1}};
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
  check(tiny_config("mistral"), {"weights.bits=4", "weights.high_bits=7", "weights.code_bits=4", "kv.bits=4"});
}

TEST_F(OracleChip, BiasesAndAwkwardWidths) {
  check(tiny_config("qwen2", R"({"hidden_size": 72, "intermediate_size": 99, "vocab_size": 211})"),
        {"weights.bits=5", "kv.bits=11", "kv.banks=3", "sampler.candidates=256"});
}

TEST_F(OracleChip, HeadNormsAtTwoBits) { check(tiny_config("qwen3"), {"weights.bits=2", "sampler.candidates=5"}); }

TEST_F(OracleChip, OverdrivenChipCountsItsSaturations) {
  Image image = build(tiny_config("qwen3"), {});
  Program& program = image.design.program;
  const Rom rom(image.rom_file(), program);
  const auto amplified = [](auto constant) {
    for (Factor& factor : constant.factors) factor.shift = static_cast<int16_t>(std::max(0, factor.shift - 22));
    return constant;
  };
  RomWriter writer(folder_ / "loud", program);
  for (int i = 0; i < std::ssize(program.gains); ++i) writer.write(i, amplified(rom.gain(i)));
  for (int i = 0; i < std::ssize(program.matrices); ++i) writer.write(i, amplified(rom.matrix(i).unpack()));
  writer.finish();
  program.vocabulary -= 21;  // The head's last rows become padding, which must not be counted.

  oracle::Counts counts = expect_oracles_bits(image.design, folder_ / "loud");
  for (const char* kind : {"matrix", "norm", "rope", "score", "swiglu", "add"}) EXPECT_GT(counts[kind], 0) << kind;
}

}  // namespace
}  // namespace hardwire::testing
