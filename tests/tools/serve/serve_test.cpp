// hardwire serve as a program, and against the official OpenAI client and lm-eval.
#include <gmock/gmock.h>

#include <iostream>

#include "tests/support/variable.h"
#include "tests/tools/serve/tiny_chip.h"

namespace hardwire::testing {
namespace {

using ::testing::HasSubstr;

void expect_client_to_pass(const std::string& script, const std::string& chip, const std::string& argument) {
  const Outcome outcome = run_program({*outside_python(), "-B", source_dir() / "tests/tools/serve" / script,
                                       binary_dir() / "bin/hardwire", chip, argument});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  std::cout << outcome.out;  // What it measured.
}

constexpr const char* kRealModel = "HuggingFaceTB/SmolLM2-135M-Instruct";

std::string compile_real_chip(const TempFolder& folder, const std::string& kv_tokens = "6144") {
  const Outcome outcome =
      run_program(hardwire_command({"compile", kRealModel, "-o", folder / "chip", "--method", "nearest", "--set",
                                    "weights.bits=8", "--set", "kv.tokens=" + kv_tokens},
                                   true));
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return folder / "chip";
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

// The address is refused after the key has been read, so no server starts.
TEST(Serve, TakesTheKeyFromTheEnvironmentUnlessItIsGiven) {
  const TempFolder folder;
  const std::string chip = compile_tiny_chip(folder);
  const Variable key("HARDWIRE_API_KEY", "");
  EXPECT_THAT(hardwire({"serve", chip, "--host", ""}).err, HasSubstr("API key is empty"));
  EXPECT_THAT(hardwire({"serve", chip, "--host", "", "--api-key", "key"}).err, HasSubstr("host is empty"));
}

TEST(OutsideOpenAi, ThirtyTwoClientsGetRightRepliesInFlatMemory) {
  if (!outside_python()) GTEST_SKIP() << "needs HARDWIRE_TEST_PYTHON";
  const TempFolder folder;
  expect_client_to_pass("openai_client.py", compile_tiny_chip(folder), "crowd");
}

TEST(OutsideOpenAi, RealModelSpeaksChineseAndEmoji) {
  if (!outside_python() || !outside_hub()) GTEST_SKIP() << "needs HARDWIRE_TEST_PYTHON and HARDWIRE_TEST_HUB";
  const TempFolder folder;
  expect_client_to_pass("openai_client.py", compile_real_chip(folder), "languages");
}

TEST(OutsideOpenAi, ShortChatsPassEightWithoutLimits) {
  if (!outside_python() || !outside_hub()) GTEST_SKIP() << "needs HARDWIRE_TEST_PYTHON and HARDWIRE_TEST_HUB";
  const TempFolder folder;
  expect_client_to_pass("openai_client.py", compile_real_chip(folder, "1536"), "unlimited");
}

TEST(OutsideLmEval, TotalAgreesWithEvalOnARealModel) {
  if (!outside_python() || !outside_hub()) GTEST_SKIP() << "needs HARDWIRE_TEST_PYTHON and HARDWIRE_TEST_HUB";
  const TempFolder folder;
  expect_client_to_pass("lm_eval_client.py", compile_real_chip(folder), kRealModel);
}

}  // namespace
}  // namespace hardwire::testing
