// `hardwire run --rtl`, as a user runs it.
#include <gmock/gmock.h>

#include "models/support/file.h"
#include "tests/rtl/chip/chips.h"
#include "tests/rtl/variable.h"
#include "tests/support/program.h"

namespace hardwire::testing {
namespace {

using ::testing::HasSubstr;

class RtlLockstep : public ::testing::Test {
 protected:
  Outcome run(std::vector<std::string> more) const {
    more.insert(more.begin(), {"run", chip.image.folder, "--token-ids", "1,2,3", "--max-tokens", "4", "--ignore-eos",
                               "--temperature", "1"});
    return hardwire(more);
  }

  const Chip chip{geometries().front()};
};

TEST_F(RtlLockstep, EveryChoiceGivesTheModelsTokens) {
  const Outcome model = run({});
  ASSERT_EQ(model.status, 0) << model.err;
  int64_t instructions = 0;  // Two of the six tokens are not sampled from.
  for (const Instruction& instruction : chip.design.program.instructions)
    instructions += instruction.only_to_sample ? 4 : 6;

  const Outcome blocks = run({"--rtl", "tile,rope,attention,sampler"});
  EXPECT_EQ(blocks.out, model.out);
  EXPECT_THAT(blocks.err, HasSubstr("matched the model in all " + std::to_string(instructions) + " instructions"));
  EXPECT_THAT(run({"--rtl", "sampler"}).err, HasSubstr("in all 4 instructions"));
  EXPECT_EQ(run({"--rtl", "chip"}).out, model.out);
}

TEST_F(RtlLockstep, OneFlippedRomBitIsFoundAndNamed) {
  const std::filesystem::path exported = chip.folder / "exported";
  ASSERT_EQ(hardwire({"export", chip.image.folder, "--format", "rtl", "-o", exported}).status, 0);
  const Variable sources("HARDWIRE_RTL", exported);
  EXPECT_EQ(run({"--rtl", "tile"}).status, 0);

  // The first word holds a bit of each code of the first matrix's first block: 32 for each of a tile's outputs.
  const std::filesystem::path file = exported / "rom/stage0_tile0_0_code0.hex";
  std::string text = read_text(file);
  char& digit = text[text.find('\n') - 1 - 2 * kBlockSize / 4];
  digit = "0123456789abcdef"[std::stoi(std::string(1, digit), nullptr, 16) ^ 1];
  write_file(file, text);
  const Outcome outcome = run({"--rtl", "tile"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, HasSubstr("at token 0, layer 0, block tile (layers.0.q): lane 2 is "));
}

TEST_F(RtlLockstep, WavesAreFst) {
  ASSERT_EQ(run({"--rtl", "sampler", "--waves", chip.folder / "waves.fst"}).status, 0);
  const MappedFile waves(chip.folder / "waves.fst");
  EXPECT_EQ(waves.text().substr(0, 9), std::string("\0\0\0\0\0\0\0\x01\x49", 9));  // The header block, of 329 bytes.
  EXPECT_GT(waves.text().size(), 5000);
}

TEST_F(RtlLockstep, BadRequestsAreRefusedByName) {
  const auto expect_refusal = [&](const std::vector<std::string>& options, const char* message) {
    const Outcome outcome = run(options);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr(message));
  };
  expect_refusal({"--rtl", "tile,adder"}, "'adder'");
  expect_refusal({"--rtl", "tile,chip"}, "chip alone");
  expect_refusal({"--rtl", "tile,"}, "''");
  expect_refusal({"--waves", chip.folder / "waves.fst"}, "--waves needs --rtl");

  std::filesystem::create_symlink("/usr/bin/env", chip.folder / "env");
  const Variable path("PATH", chip.folder.path());
  expect_refusal({"--rtl", "tile"}, "needs verilator");
}

}  // namespace
}  // namespace hardwire::testing
