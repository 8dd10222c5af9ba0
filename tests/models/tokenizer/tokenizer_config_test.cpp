// What the files beside tokenizer.json change.
#include <gmock/gmock.h>

#include "models/support/json.h"
#include "tests/models/tokenizer/fallback.h"
#include "tests/support/refusal.h"

namespace hardwire::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

// OutsideConfigs checks the recorded ids against AutoTokenizer.
TEST(TokenizerConfig, EachVariantGivesTheIdsOfTransformers) {
  const Json families = read_json(source_dir() / "tests/models/tokenizer/families.json");
  const Json variants = read_json(source_dir() / "tests/models/tokenizer/configs.json");
  ASSERT_FALSE(variants.empty());
  for (const auto& [name, variant] : variants.items()) {
    const TempFolder folder;
    Json sections = families.at(variant.at("family").get<std::string>()).at("tokenizer");
    sections.update(variant.at("sections"));
    write_file(folder / "tokenizer.json", sections.dump());
    for (const auto& [file, contents] : variant.at("files").items()) write_file(folder / file, contents.dump());
    const Tokenizer tokenizer(folder.path());
    const auto ids = variant.at("ids").get<std::vector<int32_t>>();
    EXPECT_EQ(tokenizer.encode(variant.at("text").get<std::string>()), ids) << name;
    EXPECT_EQ(tokenizer.decode(ids), variant.at("decoded").get<std::string>()) << name;
    EXPECT_EQ(tokenizer.eos_id() ? Json(*tokenizer.eos_id()) : Json(), variant.at("eos_id")) << name;
  }
}

TEST(TokenizerConfig, RefusesByNameWhatItCannotRead) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"{", "not valid JSON"},
      {"[]", "not a JSON object"},
      {R"({"tokenizer_class": "T5TokenizerFast"})", "`T5Tokenizer` is not supported"},
      {R"({"added_tokens_decoder": {"x": {"content": "a"}}})", "the key `x`"},
      {R"({"added_tokens_decoder": {"11": {}}})", "damaged"},
      {R"({"clean_up_tokenization_spaces": true,
           "clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output": true})",
       "is not supported"},
      {R"({"extra_special_tokens": [5]})", "damaged"}};
  const TempFolder folder;
  write_file(folder / "tokenizer.json", kFallback);
  for (const auto& [config, message] : cases) {
    write_file(folder / "tokenizer_config.json", config);
    EXPECT_THAT(refusal([&] { Tokenizer(folder.path()); }),
                AllOf(HasSubstr("tokenizer_config.json"), HasSubstr(message)));
  }
}

TEST(TokenizerConfig, AnImageWithoutTheModelsConfigKeepsItsTokens) {
  const TempFolder image;
  const std::filesystem::path folder = image / "tokenizer";
  std::filesystem::create_directory(folder);
  write_file(image / "manifest.json", "{}");
  write_file(folder / "tokenizer.json", kFallback);
  write_file(folder / "tokenizer_config.json", R"({"tokenizer_class": "LlamaTokenizer"})");
  EXPECT_THAT(Tokenizer(folder).encode(" a"), ElementsAre(1, 4, 8));
  write_file(folder / "config.json", R"({"model_type": "llama"})");
  EXPECT_THAT(Tokenizer(folder).encode(" a"), ElementsAre(1, 8));
}

}  // namespace
}  // namespace hardwire::testing
