// `hardwire run --rtl`, as a user runs it.
#include <gmock/gmock.h>

#include <cstdlib>

#include "models/support/file.h"
#include "tests/rtl/chip/chips.h"
#include "tests/support/program.h"

namespace hardwire::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

void expect_error(const Outcome& outcome, int status, const std::string& message) {
  EXPECT_EQ(outcome.status, status);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, HasSubstr(message));
}

class RtlLockstep : public ::testing::Test {
 protected:
  // Each of the variables is NAME=VALUE.
  Outcome run(Words options, const Words& variables = {}) const {
    options.insert(options.begin(), {"run", chip.image.folder, "--token-ids", "1,2,3", "--max-tokens", "4",
                                     "--ignore-eos", "--temperature", "1"});
    Words command = hardwire_command(options);
    command.insert(command.begin() + 1, variables.begin(), variables.end());
    return run_program(command);
  }

  std::string exported() const {
    const fs::path folder = chip.folder / "exported chip";
    EXPECT_EQ(hardwire({"export", chip.image.folder, "--format", "rtl", "-o", folder}).status, 0);
    return folder;
  }

  const Chip chip{geometries().front()};
};

TEST_F(RtlLockstep, EveryChoiceGivesTheModelsTokens) {
  const Outcome model = run({});
  ASSERT_EQ(model.status, 0) << model.err;
  int64_t instructions = 0;  // Two of the six tokens are not sampled from.
  for (const Instruction& instruction : chip.design.program.instructions) {
    instructions += instruction.only_to_sample ? 4 : 6;
  }

  const Outcome units = run({"--rtl", "tile,rope,attention,sampler"});
  EXPECT_EQ(units.out, model.out);
  EXPECT_THAT(units.err, HasSubstr("matched the model in all " + std::to_string(instructions) + " instructions"));
  EXPECT_THAT(run({"--rtl", "sampler"}).err, HasSubstr("in all 4 instructions"));
  EXPECT_EQ(run({"--rtl", "chip"}).out, model.out);
}

TEST_F(RtlLockstep, OneFlippedRomBitIsFoundAndNamed) {
  const std::string folder = exported();
  EXPECT_EQ(run({"--rtl", "tile"}, {"HARDWIRE_RTL=" + folder}).status, 0);

  // The first word holds a bit of each code of the first matrix's first block: 32 for each of a tile's outputs.
  const fs::path file = folder + "/rom/stage0_tile0_0_code0.hex";
  std::string text = read_text(file);
  char& digit = text[text.find('\n') - 1 - 2 * kBlockSize / 4];
  digit = "0123456789abcdef"[std::stoi(std::string(1, digit), nullptr, 16) ^ 1];
  write_file(file, text);
  expect_error(run({"--rtl", "tile"}, {"HARDWIRE_RTL=" + folder}), 1,
               "at token 0, layer 0, tile unit (layers.0.q): lane 2 is ");
}

TEST_F(RtlLockstep, AnExportsOwnTopLevelIsTheOneThatRuns) {
  const std::string folder = exported();
  write_file(folder + "/hardwire_chip.sv", "module hardwire_chip;\n  assign = 1;\nendmodule\n");
  expect_error(run({"--rtl", "chip"}, {"HARDWIRE_RTL=" + folder}), 1, "hardwire_chip.sv:2");
}

// The top level there holds an example design, which must give way to the chip's own.
TEST_F(RtlLockstep, ACopyOfTheSourceTreeRunsAnyDesign) {
  const Outcome outcome = run({"--rtl", "chip"}, {"HARDWIRE_RTL=" + (source_dir() / "rtl").string()});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(outcome.out, run({}).out);
}

// Perl, which starts Verilator, then prints a warning.
TEST_F(RtlLockstep, RunsUnderALocaleThatIsNotInstalled) {
  EXPECT_THAT(run({"--rtl", "sampler"}, {"LC_ALL=xx_XX.UTF-8"}).err, HasSubstr("matched the model"));
}

TEST_F(RtlLockstep, WavesAreFst) {
  ASSERT_EQ(run({"--rtl", "sampler", "--waves", chip.folder / "waves.fst"}).status, 0);
  const MappedFile waves(chip.folder / "waves.fst");
  EXPECT_EQ(waves.text().substr(0, 9), std::string("\0\0\0\0\0\0\0\x01\x49", 9));  // The header block, of 329 bytes.
  EXPECT_GT(waves.text().size(), 5000);
}

TEST_F(RtlLockstep, BadRequestsAreRefusedByName) {
  expect_error(run({"--rtl", "tile,adder"}), 2, "'adder'");
  expect_error(run({"--rtl", "tile,chip"}), 2, "chip alone");
  expect_error(run({"--rtl", "tile,"}), 2, "''");
  expect_error(run({"--waves", chip.folder / "waves.fst"}), 2, "--waves needs --rtl");
}

TEST_F(RtlLockstep, WhatTheComputerLacksIsNamed) {
  const auto with = [&](const Words& variables) { return run({"--rtl", "sampler"}, variables); };
  const std::string folder = chip.folder.path();
  expect_error(with({"PATH=" + folder}), 2, "needs verilator, which is not on PATH\n  try: apt-get install");
  expect_error(with({"TMPDIR=" + folder + "/none"}), 2, "/none: No such file or directory\n  try: set TMPDIR");

  const char* path = std::getenv("PATH");
  ASSERT_NE(path, nullptr);
  write_file(folder + "/g++", "#!/bin/sh\n[ $1 = --version ] && exit\necho zlib.h is missing >&2\nexit 1\n");
  fs::permissions(folder + "/g++", fs::perms::owner_all);
  expect_error(with({"PATH=" + folder + ":" + path, "XDG_CACHE_HOME=" + folder}), 1,
               "zlib.h is missing\n\n  try: apt-get install verilator g++ zlib1g-dev");
}

TEST(RtlExpertLockstep, ChoicesWeightsAndCopiesAreTheModels) {
  const Chip chip(geometries()[4]);
  Words options = {"run", chip.image.folder, "--token-ids", "1,2,3", "--max-tokens", "9", "--ignore-eos"};
  const Outcome model = hardwire(options);
  options.insert(options.end(), {"--rtl", "tile,vector"});
  const Outcome units = hardwire(options);
  EXPECT_THAT(units.err, HasSubstr("the RTL matched the model in all"));
  EXPECT_EQ(units.out, model.out);
}

}  // namespace
}  // namespace hardwire::testing
