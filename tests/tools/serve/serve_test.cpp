// hardwire serve as a program, and against the official OpenAI client.
#include <gmock/gmock.h>

#include <iostream>

#include "tests/tools/serve/tiny_chip.h"

namespace hardwire::testing {
namespace {

using ::testing::HasSubstr;

void expect_client_to_pass(const std::string& chip, const std::string& scenario) {
  const Outcome outcome = run_program({*outside_python(), source_dir() / "tests/tools/serve/openai_client.py",
                                       binary_dir() / "bin/hardwire", chip, scenario});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  std::cout << outcome.out;  // What it measured.
}

TEST(Serve, RefusesWhatItCannotServe) {
  const TempFolder mute, folder;
  const auto refusal = [](const Words& words) {
    const Outcome outcome = hardwire(words);
    EXPECT_EQ(outcome.status, 2);
    return outcome.err;
  };
  EXPECT_THAT(refusal({"serve", compile_tiny_chip(mute, false), "--port", "0"}), HasSubstr("has no tokenizer"));
  const std::string chip = compile_tiny_chip(folder);
  EXPECT_THAT(refusal({"serve", chip, "--port", "65536"}), HasSubstr("from 0 to 65,535"));
  EXPECT_THAT(refusal({"serve", chip, "--port", "0", "--api-key", ""}), HasSubstr("API key is empty"));
}

TEST(OutsideOpenAi, ThirtyTwoClientsGetRightRepliesInFlatMemory) {
  if (!outside_python()) GTEST_SKIP() << "needs HARDWIRE_TEST_PYTHON";
  const TempFolder folder;
  expect_client_to_pass(compile_tiny_chip(folder), "crowd");
}

TEST(OutsideOpenAi, RealModelSpeaksChineseAndEmoji) {
  if (!outside_python() || !outside_hub()) GTEST_SKIP() << "needs HARDWIRE_TEST_PYTHON and HARDWIRE_TEST_HUB";
  const TempFolder folder;
  const Outcome compiled =
      run_program(hardwire_command({"compile", "HuggingFaceTB/SmolLM2-135M-Instruct", "-o", folder / "chip", "--method",
                                    "nearest", "--set", "weights.bits=8"},
                                   true));
  ASSERT_EQ(compiled.status, 0) << compiled.err;
  expect_client_to_pass(folder / "chip", "languages");
}

}  // namespace
}  // namespace hardwire::testing
