// A network whose layers differ in head size, RoPE table and kind, from its IR to the simulated card, against the
// oracle.
#include <gmock/gmock.h>
#include <mlir/Parser/Parser.h>
#include <mlir/Pass/PassManager.h>

#include "compiler/emit/emit.h"
#include "compiler/passes/passes.h"
#include "models/image/design_check.h"
#include "models/image/features.h"
#include "models/support/file.h"
#include "runtime/engine/engine.h"
#include "sim/execute/executor.h"
#include "sim/system/system.h"
#include "tests/oracle/oracle.h"
#include "tests/sim/execute/small_chip.h"
#include "tests/support/files.h"

namespace hardwire::testing {
namespace {

constexpr int kPromptTokens = 20, kReplyTokens = 12;  // Past the first layer's window, and past a KV page.

// `old` is replaced by `replacement` in the IR's text.
Design compile_mixed_layers(const std::string& old, const std::string& replacement) {
  std::string text = read_text(source_dir() / "tests/lit/inputs/mixed_layers.mlir");
  text.replace(text.rfind(old), old.size(), replacement);
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  context.loadDialect<llm::LlmDialect>();
  auto module = mlir::parseSourceString<mlir::ModuleOp>(text, &context);
  mlir::PassManager manager(&context);
  passes::add_llm_pipeline(manager, {});
  passes::add_fabric_pipeline(manager, {});
  if (!module || mlir::failed(manager.run(*module))) throw std::runtime_error("the IR does not compile");
  return parse_design(to_text(emit_design(*module)), "design.json");
}

Design with_settings(const std::string& settings) {
  return compile_mixed_layers("kv.banks = 2", "kv.banks = 2, " + settings);
}

class MixedLayers : public ::testing::TestWithParam<const char*> {};

// Every mapping has the same ROM, so all of them are held to the oracle's reading of the one-die program.
TEST_P(MixedLayers, GiveTheOraclesLogitsAndTokens) {
  const TempFolder folder;
  const Design one_die = with_settings("die.count = 1"), design = with_settings(GetParam());
  const Rom rom = seeded_rom(folder / "rom", one_die.program);

  std::vector<int> tokens;
  tokens.reserve(kPromptTokens + kReplyTokens);
  for (int position = 0; position < kPromptTokens; ++position) tokens.push_back(position * 7 % 48);
  const std::vector<int> prompt = tokens;
  std::vector<oracle::Values> logits;
  oracle::Chip chip(one_die.program, folder / "rom", design.arch.kv.bits, design.arch.sampler.candidates);
  for (int position = 0; position + 1 < kPromptTokens + kReplyTokens; ++position) {
    const oracle::Chip::Step step = chip.step(tokens[position], true, {});
    logits.push_back(step.logits);
    if (position + 1 >= kPromptTokens) tokens.push_back(step.token);
  }

  Executor executor(design, rom, 1);
  executor.run_sequence(std::span(tokens).first(logits.size()), [&](int position, std::span<const float> row) {
    for (size_t id = 0; id < row.size(); ++id) ASSERT_EQ(row[id], static_cast<float>(to_real(logits[position][id])));
  });

  System system(design, &executor);
  Engine engine(system.bus(), design);
  std::vector<int> served = prompt;
  engine.submit({prompt, kReplyTokens}, [&](const Output& output) { served.push_back(*output.token); });
  engine.run();
  EXPECT_EQ(served, tokens);
}

INSTANTIATE_TEST_SUITE_P(Mappings, MixedLayers,
                         ::testing::Values("die.count = 1", "fabric.stages = 3", "die.count = 3",
                                           "die.count = 4, die.group = 4",
                                           "die.count = 4, die.group = 2, kv.separate_dies = true"));

TEST(MixedLayersImage, ListsEachStateTableAndConstantOnce) {
  const Program program = with_settings("die.count = 1").program;
  EXPECT_EQ(program.layers(), 3);
  EXPECT_THAT(program.states,
              ::testing::ElementsAre(::testing::Field(&State::width, 16), ::testing::Field(&State::width, 32)));
  EXPECT_EQ(program.rope_tables, (std::vector<RopeTable>{{{1.0, 0.1}}, {{1.0, 0.1, 0.01, 0.001}}}));
  EXPECT_EQ(std::ranges::count(program.matrices, "layers.2.up", &Matrix::name), 1);
  EXPECT_EQ(std::ranges::find(program.matrices, "layers.1.v", &Matrix::name)->from.first_row, 32);
  EXPECT_THAT(required_features(program),
              ::testing::IsSupersetOf({"shared_constants", "tensor_slices", "op:head_norm"}));
}

// 128 x 64 weights of 3 bits, and a scale of 6 bits for each 32.
constexpr int64_t kUpTileBits = 128 * 64 * 3 + 128 * 64 / 32 * 6;

int64_t tile_bits(const Design& design, int64_t Contents::* memory) {
  int64_t bits = 0;
  for (const Part& part : design.layouts[0].parts) bits += part.kind == Part::Kind::kTile ? part.contents.*memory : 0;
  return bits;
}

TEST(MixedLayersImage, StoresASharedMatrixOnceInTheMemoryThatItNames) {
  const Design in_rom = with_settings("die.count = 1");
  const Design in_sram = compile_mixed_layers(R"(from "up2")", R"(from "up2" {memory = "sram"})");
  EXPECT_EQ(tile_bits(in_sram, &Contents::sram_bits), kUpTileBits);
  EXPECT_EQ(tile_bits(in_rom, &Contents::rom_bits) - tile_bits(in_sram, &Contents::rom_bits), kUpTileBits);
  EXPECT_GT(in_sram.contents().sram_mm2, in_rom.contents().sram_mm2);
}

}  // namespace
}  // namespace hardwire::testing
