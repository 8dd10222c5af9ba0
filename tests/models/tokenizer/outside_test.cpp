// Real vocabularies and templates, against llama.cpp's vectors and against what oracle.py gets from the libraries.
#include <gtest/gtest.h>

#include <algorithm>
#include <iterator>
#include <nlohmann/json.hpp>
#include <sstream>

#include "models/chat/chat_template.h"
#include "models/support/file.h"
#include "models/support/json.h"
#include "models/support/unicode.h"
#include "tests/support/program.h"
#include "tests/support/refusal.h"

namespace hardwire::testing {
namespace {

namespace fs = std::filesystem;
using Ids = std::vector<int32_t>;

constexpr int kUnavailable = 77;

fs::path here() { return source_dir() / "tests/models/tokenizer"; }

// Whether the oracle had what it needs.
bool run_oracle(Words words) {
  if (!outside_python()) return false;
  words.insert(words.begin(), {*outside_python(), here() / "oracle.py"});
  const Outcome outcome = run_program(words);
  if (outcome.status != 0 && outcome.status != kUnavailable)
    throw std::runtime_error("oracle.py failed: " + outcome.err);
  return outcome.status == 0;
}

std::optional<Json> ask_oracle(const std::string& job, const TempFolder& scratch, Words inputs) {
  inputs.insert(inputs.begin(), {job, scratch / "answer.json"});
  if (!run_oracle(inputs)) return std::nullopt;
  return read_json(scratch / "answer.json");
}

std::optional<fs::path> vocabulary(const std::string& name) {
  if (name == "llama-spm") return outside_data("tokenizers/llama-2-7b");
  if (name == "stories260K") return outside_data(name);
  if ((name == "gpt-2" || name == "smollm2") && !outside_hub()) return std::nullopt;
  fs::path folder = binary_dir() / "tests/vocabularies" / name;
  if (!run_oracle({"vocabulary", name, folder})) return std::nullopt;
  return folder;
}

constexpr std::string_view kNeeds = "needs HARDWIRE_TEST_DATA, HARDWIRE_TEST_PYTHON and, for some, HARDWIRE_TEST_HUB";

void expect_same_texts(const Json& answers) {
  ASSERT_FALSE(answers.empty());
  for (const Json& answer : answers) {
    const Tokenizer tokenizer(answer.at("folder").get<std::string>());
    EXPECT_EQ(tokenizer.eos_id() ? Json(*tokenizer.eos_id()) : Json(), answer.at("eos_id")) << answer.at("folder");
    for (const Json& each : answer.at("cases")) {
      const std::string shown = answer.at("folder").dump() + each.at("text").dump(-1, ' ', true).substr(0, 200);
      const auto ids = each.at("ids").get<Ids>();
      ASSERT_EQ(tokenizer.encode(each.at("text").get<std::string>()), ids) << shown;
      ASSERT_EQ(tokenizer.decode(ids), each.at("decoded").get<std::string>()) << shown;
    }
  }
}

// Returns false, with nothing compared, if the template uses a part of Jinja that is refused by name.
bool expect_same_chats(const Json& answer) {
  const auto folder = answer.at("folder").get<std::string>();
  const auto is_unsupported = [](const std::string& message) {
    return message.find("is not supported") != std::string::npos;
  };
  if (is_unsupported(refusal([&] { ChatTemplate(folder).render({{"user", "Hi"}}); }))) return false;
  const Tokenizer tokenizer(folder);
  const ChatTemplate chat(folder);
  for (const Json& each : answer.at("cases")) {
    SCOPED_TRACE(folder + each.dump().substr(0, 300));
    std::vector<ChatMessage> messages;
    for (const Json& message : each.at("messages")) {
      messages.push_back({message.at("role"), message.at("content")});
      if (message.contains("name")) messages.back().name = message.at("name").get<std::string>();
    }
    const Json kwargs = each.value("chat_template_kwargs", Json());
    const ChatOptions options{each.at("add_generation_prompt"), each.value("continue_final_message", false), &kwargs};
    const std::string outcome = refusal([&] {
      EXPECT_EQ(chat.render(messages, options), each.value("text", "a refusal"));
      EXPECT_EQ(chat.encode(messages, tokenizer, options), each.value("ids", Ids()));
    });
    EXPECT_EQ(outcome == "accepted", each.contains("text")) << outcome;
  }
  return true;
}

std::string case_name(const ::testing::TestParamInfo<std::string>& info) { return replace_all(info.param, "-", "_"); }

class OutsideVectors : public ::testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(, OutsideVectors, ::testing::Values("gpt-2", "llama-bpe", "llama-spm", "qwen2"), case_name);

TEST_P(OutsideVectors, GiveTheirIds) {
  const auto vectors = outside_data("tokenizers/vectors");
  const auto folder = vectors ? vocabulary(GetParam()) : std::nullopt;
  if (!folder) GTEST_SKIP() << kNeeds;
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
  if (!answers) GTEST_SKIP() << kNeeds;
  expect_same_texts(*answers);
}

TEST(OutsideVariants, AgreeOnMetaspaceUnknownsAndAddedTokenFlags) {
  const TempFolder scratch;
  const auto folder = vocabulary("stories260K");
  const auto answers = folder ? ask_oracle("variants", scratch, {*folder}) : std::nullopt;
  if (!answers) GTEST_SKIP() << kNeeds;
  expect_same_texts(*answers);
}

TEST(OutsideFamilies, GiveTheRecordedIds) {
  const TempFolder scratch;
  const auto answers = ask_oracle("families", scratch, {here() / "families.json"});
  if (!answers) GTEST_SKIP() << kNeeds;
  EXPECT_EQ(Json::diff(read_json(here() / "families.json"), *answers), Json::array());
}

TEST(OutsideConfigs, GiveTheRecordedIds) {
  const TempFolder scratch;
  const auto answers = ask_oracle("configs", scratch, {here() / "configs.json", here() / "families.json"});
  if (!answers) GTEST_SKIP() << kNeeds;
  EXPECT_EQ(Json::diff(read_json(here() / "configs.json"), *answers), Json::array());
}

class OutsideGrafts : public ::testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(, OutsideGrafts, ::testing::Values("llama-bpe", "llama-spm", "smollm2", "stories260K"),
                         case_name);

TEST_P(OutsideGrafts, AgreeOnEachConfigWithARealVocabulary) {
  const TempFolder scratch;
  const auto folder = vocabulary(GetParam());
  const std::string family = GetParam() == "smollm2" ? "smollm2" : GetParam() == "llama-bpe" ? "llama3" : "llama2";
  const auto answers =
      folder ? ask_oracle("grafts", scratch, {here() / "configs.json", family, *folder}) : std::nullopt;
  if (!answers) GTEST_SKIP() << kNeeds;
  expect_same_texts(*answers);
}

TEST(OutsideTransformers, RendersTheSnippetsAsRecorded) {
  const TempFolder scratch;
  const auto texts = ask_oracle("snippets", scratch, {here() / "snippets.json"});
  if (!texts) GTEST_SKIP() << kNeeds;
  EXPECT_EQ(Json::diff(read_json(here() / "snippets.json"), *texts), Json::array());
}

TEST(OutsideTransformers, AgreesOnRealChatTemplates) {
  const TempFolder scratch;
  const auto configs = outside_data("tokenizers");
  if (!configs) GTEST_SKIP() << kNeeds;
  const auto llama = vocabulary("llama-bpe"), qwen = vocabulary("qwen2"), smollm2 = vocabulary("smollm2");
  if (!llama || !qwen || !smollm2) GTEST_SKIP() << kNeeds;
  std::vector<std::string> folders = {*smollm2};
  for (const std::string name : {"llama-3-8b", "llama-3.1-8b-instruct", "qwen3-8b"}) {
    // Most special tokens come from the config alone: the converted vocabularies have only the first few.
    fs::create_directory(scratch / name);
    fs::create_symlink((name.starts_with("llama") ? *llama : *qwen) / "tokenizer.json",
                       scratch / name / "tokenizer.json");
    fs::create_symlink(*configs / name / "tokenizer_config.json", scratch / name / "tokenizer_config.json");
    folders.push_back(scratch / name);
  }
  const auto answers = ask_oracle("chats", scratch, folders);
  if (!answers) GTEST_SKIP() << kNeeds;
  ASSERT_EQ(answers->size(), folders.size());
  for (const Json& answer : *answers) EXPECT_TRUE(expect_same_chats(answer)) << answer.at("folder");

  folders[0] = here() / "oracle.py";  // The long text. OutsideTokenizers already has SmolLM2.
  expect_same_texts(ask_oracle("texts", scratch, folders).value());
}

TEST(OutsideTransformers, AgreesOnEachPublishedTemplateThatIsSupported) {
  const TempFolder scratch;
  const auto templates = outside_data("templates");
  const auto smollm2 = templates ? vocabulary("smollm2") : std::nullopt;
  if (!smollm2) GTEST_SKIP() << kNeeds;
  std::vector<std::string> folders;
  for (const fs::path& file : fs::directory_iterator(*templates)) {
    // The date could change between the two renderings.
    if (read_text(file).find("strftime_now") != std::string::npos) continue;
    const fs::path folder = scratch / file.stem().string();
    fs::copy(*smollm2, folder);
    fs::create_symlink(file, folder / "chat_template.jinja");
    folders.push_back(folder);
  }
  const auto answers = ask_oracle("chats", scratch, folders);
  if (!answers) GTEST_SKIP() << kNeeds;
  const auto compared = std::ranges::count_if(*answers, expect_same_chats);
  RecordProperty("compared", static_cast<int>(compared));
  EXPECT_GT(compared, 0);
}

}  // namespace
}  // namespace hardwire::testing
