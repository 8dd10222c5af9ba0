#include "models/tokenizer/generation_config.h"

#include <gmock/gmock.h>

#include "models/support/file.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"
#include "tests/support/tokenizer.h"

namespace hardwire::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class Generation : public ::testing::Test {
 protected:
  Generation() { write_tiny_tokenizer(folder_.path(), 260); }

  GenerationConfig read() const { return read_generation_config(folder_.path(), Tokenizer(folder_.path())); }

  GenerationConfig read(std::string_view text) const {
    write_file(folder_ / "generation_config.json", text);
    return read();
  }

  TempFolder folder_;
};

TEST_F(Generation, AFolderWithoutTheFileGivesOnlyTheTokenizersEos) {
  const GenerationConfig config = read();
  EXPECT_FALSE(config.temperature || config.top_p || config.top_k || config.max_new_tokens);
  EXPECT_THAT(config.stop_strings, IsEmpty());
  EXPECT_THAT(config.not_applied, IsEmpty());
  EXPECT_THAT(config.stop_ids({}, 260), ElementsAre(kTinyEosId));
}

TEST_F(Generation, GivesTheSamplingDefaults) {
  const GenerationConfig config =
      read(R"({"do_sample": true, "temperature": 0.6, "top_p": 0.95, "top_k": 20, "max_new_tokens": 2048})");
  EXPECT_EQ(config.temperature, 0.6);
  EXPECT_EQ(config.top_p, 0.95);
  EXPECT_EQ(config.top_k, 20);
  EXPECT_EQ(config.max_new_tokens, 2048);
  EXPECT_EQ(read(R"({"top_k": -1})").top_k, 0);
}

TEST_F(Generation, DoSampleDecidesOnlyWhereItIsWritten) {
  EXPECT_EQ(read(R"({"do_sample": false, "temperature": 0.6})").temperature, 0);
  EXPECT_EQ(read(R"({"do_sample": true})").temperature, 1);
  EXPECT_EQ(read(R"({"temperature": 0.6})").temperature, 0.6);
  EXPECT_EQ(read(R"({"do_sample": null, "temperature": null})").temperature, std::nullopt);
}

TEST_F(Generation, TheModelsConfigStandsInForAMissingFile) {
  write_file(folder_ / "config.json", R"({"model_type": "llama", "top_k": 5})");
  EXPECT_EQ(read().top_k, 5);
  EXPECT_EQ(read("{}").top_k, std::nullopt);
}

TEST_F(Generation, StopsOnEveryEosThatTheModelCanGive) {
  write_file(folder_ / "tokenizer_config.json", R"({"eos_token": "."})");
  EXPECT_THAT(read(R"({"eos_token_id": [259, 2, -1, 260]})").stop_ids(std::vector{2, 100}, 260),
              ElementsAre(2, '.', 100, 259));
  write_file(folder_ / "tokenizer_config.json", R"({"eos_token": "<|new|>"})");
  EXPECT_THAT(read("{}").stop_ids({}, 261), ElementsAre(260));
  EXPECT_THAT(read("{}").stop_ids({}, 260), IsEmpty());
}

TEST_F(Generation, StopStringsAreOneOrAList) {
  EXPECT_THAT(read(R"({"stop_strings": "END"})").stop_strings, ElementsAre("END"));
  EXPECT_THAT(read(R"({"stop_strings": ["a", "b"]})").stop_strings, ElementsAre("a", "b"));
}

TEST_F(Generation, NamesOnlyTheKeysThatWouldChangeTheOutput) {
  EXPECT_THAT(read(R"({"repetition_penalty": 1.05, "suppress_tokens": [3], "bad_words_ids": [[4]], "min_p": 0.1,
                       "num_beams": 4, "forced_eos_token_id": 0, "max_length": 20})")
                  .not_applied,
              ElementsAre("bad_words_ids", "forced_eos_token_id", "min_p", "num_beams", "repetition_penalty",
                          "suppress_tokens", "max_length"));
  EXPECT_THAT(read(R"({"repetition_penalty": 1.0, "suppress_tokens": [], "bad_words_ids": null, "min_p": 0.0,
                       "num_beams": 1, "token_healing": false, "max_length": 20, "max_new_tokens": 5})")
                  .not_applied,
              IsEmpty());
  EXPECT_THAT(read(R"({"do_sample": false, "min_p": 0.1})").not_applied, IsEmpty());
}

TEST_F(Generation, RefusesABadValueByName) {
  const std::vector<std::pair<std::string, std::string>> cases = {{"[]", "not a JSON object"},
                                                                  {R"({"temperature": -1})", "temperature is -1"},
                                                                  {R"({"top_p": 1.5})", "top_p is 1.5"},
                                                                  {R"({"top_k": "5"})", "top_k is \"5\""},
                                                                  {R"({"do_sample": "no"})", "true or false"},
                                                                  {R"({"max_new_tokens": 0})", "max_new_tokens is 0"},
                                                                  {R"({"stop_strings": [""]})", "stop_strings is"}};
  for (const auto& each : cases) {
    EXPECT_THAT(refusal([&] { read(each.first); }), AllOf(HasSubstr("generation_config.json"), HasSubstr(each.second)));
  }
}

}  // namespace
}  // namespace hardwire::testing
