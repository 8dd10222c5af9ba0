// Real vocabularies, against llama.cpp's vectors and against what oracle.py gets from the libraries.
#include <gtest/gtest.h>

#include <iterator>
#include <nlohmann/json.hpp>
#include <sstream>

#include "models/support/file.h"
#include "models/support/json.h"
#include "models/support/unicode.h"
#include "tests/models/tokenizer/oracle.h"

namespace hardwire::testing {
namespace {

namespace fs = std::filesystem;
using Ids = std::vector<int32_t>;

std::string case_name(const ::testing::TestParamInfo<std::string>& info) { return replace_all(info.param, "-", "_"); }

class OutsideVectors : public ::testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(, OutsideVectors, ::testing::Values("gpt-2", "llama-bpe", "llama-spm", "qwen2"), case_name);

TEST_P(OutsideVectors, GiveTheirIds) {
  const auto vectors = outside_data("tokenizers/vectors");
  const auto folder = vectors ? vocabulary(GetParam()) : std::nullopt;
  if (!folder) GTEST_SKIP() << kOracleNeeds;
  const TempFolder alone;  // The vectors are for the steps in tokenizer.json, which a tokenizer's class may replace.
  fs::create_symlink(*folder / "tokenizer.json", alone / "tokenizer.json");
  const Tokenizer tokenizer(alone.path());
  constexpr std::string_view kEnd = "\n__ggml_vocab_test__\n";
  std::string texts = read_text(*vectors / (GetParam() + ".inp"));
  std::istringstream lines(read_text(*vectors / (GetParam() + ".out")));
  int count = 0;
  for (std::string line; std::getline(lines, line); ++count) {
    std::istringstream numbers(line);
    const std::string text = texts.substr(0, texts.find(kEnd));
    texts.erase(0, text.size() + kEnd.size());
    EXPECT_EQ(tokenizer.encode(text, SpecialTokens::kOmit), Ids(std::istream_iterator<int32_t>(numbers), {})) << text;
  }
  EXPECT_EQ(count, 46);
}

class OutsideTokenizers : public ::testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(, OutsideTokenizers,
                         ::testing::Values("gpt-2", "llama-bpe", "llama-spm", "qwen2", "smollm2", "stories260K"),
                         case_name);

TEST_P(OutsideTokenizers, AgreeOnAwkwardTextAndWikipedia) {
  const TempFolder scratch;
  const auto book = outside_data("text/wiki.test.raw");
  const auto folder = book ? vocabulary(GetParam()) : std::nullopt;
  const auto answers = folder ? ask_oracle("texts", scratch, {*book, *folder}) : std::nullopt;
  if (!answers) GTEST_SKIP() << kOracleNeeds;
  expect_same_texts(*answers);
}

TEST(OutsideVariants, AgreeOnMetaspaceUnknownsAndAddedTokenFlags) {
  const TempFolder scratch;
  const auto folder = vocabulary("stories260K");
  const auto answers = folder ? ask_oracle("variants", scratch, {*folder}) : std::nullopt;
  if (!answers) GTEST_SKIP() << kOracleNeeds;
  expect_same_texts(*answers);
}

TEST(OutsideFamilies, GiveTheRecordedIds) {
  const TempFolder scratch;
  const auto answers = ask_oracle("families", scratch, {oracle_folder() / "families.json"});
  if (!answers) GTEST_SKIP() << kOracleNeeds;
  EXPECT_EQ(Json::diff(read_json(oracle_folder() / "families.json"), *answers), Json::array());
}

TEST(OutsideConfigs, GiveTheRecordedIds) {
  const TempFolder scratch;
  const auto answers =
      ask_oracle("configs", scratch, {oracle_folder() / "configs.json", oracle_folder() / "families.json"});
  if (!answers) GTEST_SKIP() << kOracleNeeds;
  EXPECT_EQ(Json::diff(read_json(oracle_folder() / "configs.json"), *answers), Json::array());
}

class OutsideGrafts : public ::testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(, OutsideGrafts, ::testing::Values("llama-bpe", "llama-spm", "smollm2", "stories260K"),
                         case_name);

TEST_P(OutsideGrafts, AgreeOnEachConfigWithARealVocabulary) {
  const TempFolder scratch;
  const auto folder = vocabulary(GetParam());
  const std::string family = GetParam() == "smollm2" ? "smollm2" : GetParam() == "llama-bpe" ? "llama3" : "llama2";
  const auto answers =
      folder ? ask_oracle("grafts", scratch, {oracle_folder() / "configs.json", family, *folder}) : std::nullopt;
  if (!answers) GTEST_SKIP() << kOracleNeeds;
  expect_same_texts(*answers);
}

}  // namespace
}  // namespace hardwire::testing
