// The card's tokens come from its ROM.
#include <gtest/gtest.h>

#include "compiler/emit/compile.h"
#include "compiler/import/seeded.h"
#include "sim/execute/executor.h"
#include "tests/support/files.h"
#include "tools/measure/simulate.h"

namespace hardwire {
namespace {

// The logits of the first output token, as the SystemC card computes them.
std::vector<Wide> logits_on_card(const Design& design, const std::filesystem::path& rom_file) {
  const Rom rom(rom_file, design.program);
  Executor executor(design, rom, 1);
  std::vector<Wide> logits;
  executor.observe([&](const Observation& seen) {
    if (design.program.instructions[seen.instruction].opcode == Opcode::kHead)
      logits.assign(seen.wide.begin(), seen.wide.end());
  });
  const Request request{.prompt = {5, 9, 5, 30, 5}, .max_tokens = 1};
  simulate(design, {&request, 1}, {.executor = &executor});
  return logits;
}

TEST(Rom, OneChangedCodeInAnyMatrixChangesTheLogits) {
  const testing::TempFolder folder;
  const Model model = write_seeded_checkpoint(folder / "model", tiny_config());
  const Image image =
      compile(model, default_architecture(), {QuantizeOptions{QuantizeMethod::kNearest}}, folder / "chip").image;
  const Program& program = image.design.program;
  const Rom rom(image.rom_file(), program);
  const std::vector<Wide> before = logits_on_card(image.design, image.rom_file());
  ASSERT_EQ(std::ssize(before), program.vocabulary);

  const auto logits_with = [&](int changed, int row) {
    RomWriter writer(folder / "changed", program);
    for (int gain = 0; gain < std::ssize(program.gains); ++gain) writer.write(gain, rom.gain(gain));
    for (int index = 0; index < std::ssize(program.matrices); ++index) {
      QuantizedMatrix matrix = rom.matrix(index).unpack();
      if (index == changed) matrix.codes[row * matrix.columns + row] ^= 4;
      writer.write(index, matrix);
    }
    writer.finish();
    return logits_on_card(image.design, folder / "changed");
  };
  EXPECT_EQ(logits_with(-1, 0), before);
  // A small hidden channel may round to the same 8-bit activation either way, so a second weight has its chance.
  for (int changed = 0; changed < std::ssize(program.matrices); ++changed)
    EXPECT_TRUE(logits_with(changed, 5) != before || logits_with(changed, 9) != before) << changed;
}

}  // namespace
}  // namespace hardwire
