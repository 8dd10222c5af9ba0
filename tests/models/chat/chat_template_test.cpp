#include "models/chat/chat_template.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "models/support/file.h"
#include "models/support/json.h"
#include "models/support/random.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"
#include "tests/support/tokenizer.h"

namespace hardwire::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Chat : public ::testing::Test {
 protected:
  Chat() { write_tiny_tokenizer(folder_.path(), 260); }

  std::string render() const { return ChatTemplate(folder_.path()).render(messages_, options_); }

  std::string render(std::string_view source) const {
    write_file(folder_ / "chat_template.jinja", source);
    return render();
  }

  void configure(std::string_view text) const { write_file(folder_ / "tokenizer_config.json", text); }

  // Templates and their texts, which OutsideTransformers checks in turn.
  static Json snippets() { return read_json(source_dir() / "tests/models/chat/snippets.json"); }

  TempFolder folder_;
  std::vector<ChatMessage> messages_ = {{"system", " Be brief. "}, {"user", "Hé"}};
  ChatOptions options_;
};

TEST_F(Chat, RendersEachSnippetAsJinjaDoes) {
  const Json cases = snippets();
  ASSERT_FALSE(cases.empty());
  for (const auto& [source, text] : cases.items()) EXPECT_EQ(render(source), text.get<std::string>()) << source;
}

TEST_F(Chat, FindsTheTemplateInEachOfItsPlaces) {
  EXPECT_EQ(render(), "<|bos|><|turn|>system\n Be brief. <|end|><|turn|>user\nHé<|end|><|turn|>assistant\n");
  configure(R"({"eos_token": {"content": "</s>"}, "bos_token": null, "chat_template": [
      {"name": "tool_use", "template": "{% macro"}, {"name": "default", "template": "{{ bos_token }}{{ eos_token }}"}]})");
  EXPECT_EQ(render(), "</s>");
  EXPECT_EQ(render("own {{ eos_token }}"), "own </s>");
}

TEST_F(Chat, AnOlderCheckpointNamesItsSpecialTokensInAFileOfTheirOwn) {
  const std::string source = "{{ bos_token }}{{ eos_token }}{{ pad_token }}";
  write_file(folder_ / "special_tokens_map.json", R"({"bos_token": "<s>", "eos_token": {"content": "</s>"}})");
  configure(R"({"bos_token": "", "pad_token": "_"})");
  EXPECT_EQ(render(source), "<s></s>_");
  EXPECT_THAT(Tokenizer::files_in(folder_.path()), ::testing::Contains(folder_ / "special_tokens_map.json"));
  write_file(folder_ / "special_tokens_map.json", "[]");
  EXPECT_THAT(refusal([&] { render(); }), HasSubstr("special_tokens_map.json is not a JSON object"));
  configure(R"({"bos_token": "^", "added_tokens_decoder": {}})");
  EXPECT_EQ(render(), "^");
}

TEST_F(Chat, OnlyTheTemplateWritesABos) {
  const auto ids = [&](std::string_view source) {
    render(source);
    return ChatTemplate(folder_.path()).encode(messages_, Tokenizer(folder_.path()));
  };
  EXPECT_THAT(ids("{{ bos_token }}a"), ElementsAre(kTinyBosId, 'a'));
  EXPECT_THAT(ids("a"), ElementsAre('a'));
}

TEST_F(Chat, AMessageHasANameOnlyIfItIsGivenOne) {
  messages_[1].name = "Ada";
  EXPECT_EQ(render("{% for m in messages %}{{ m.name | default('-') }}{{ m | length }}{% endfor %}"), "-2Ada3");
}

TEST_F(Chat, KwargsAreVariables) {
  const Json kwargs = Json::parse(R"({"think": false, "eos_token": "!", "tools": [{"a": -1, "b": [null, "é"]}]})");
  options_.chat_template_kwargs = &kwargs;
  EXPECT_EQ(render("{{ think }}{{ eos_token }}{{ tools | tojson }}"), R"(False![{"a": -1, "b": [null, "é"]}])");
}

TEST_F(Chat, RefusesBadKwargs) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"[]", "not a JSON object"},
      {R"({"messages": []})", "cannot set `messages`"},
      {R"({"a": [0.5]})", "chat_template_kwargs.a holds 0.5"},
      {R"({"a": 18446744073709551615})", "64-bit integers"}};
  for (const auto& [text, message] : cases) {
    const Json kwargs = Json::parse(text);
    options_.chat_template_kwargs = &kwargs;
    EXPECT_THAT(refusal([&] { render(); }), HasSubstr(message));
  }
}

TEST_F(Chat, EndsWhereItsOptionsSay) {
  messages_ = {{"assistant", "Once "}};
  options_.continue_final_message = true;
  EXPECT_THAT(refusal([&] { render(); }), HasSubstr("set add_generation_prompt to false"));
  options_.add_generation_prompt = false;
  EXPECT_EQ(render(), "<|bos|><|turn|>assistant\nOnce ");
  options_.continue_final_message = false;
  EXPECT_EQ(render(), "<|bos|><|turn|>assistant\nOnce <|end|>");
  options_.continue_final_message = true;
  EXPECT_EQ(render("[{{ messages[0].content | trim }}]"), "[Once");
  EXPECT_THAT(refusal([&] { render("{{ messages[0].content[1:] }}"); }), HasSubstr("drops or rewrites"));
  EXPECT_THAT(refusal([&] { render("Once"); }), HasSubstr("drops or rewrites"));
}

TEST_F(Chat, ABadTemplateStopsOnlyTheChat) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"{}", "has no chat template"},
      {R"({"chat_template": 5})", "damaged"},
      {R"({"chat_template": [{"name": "rag", "template": ""}]})", "`default`"},
      {R"({"chat_template": "{% include 'a' %}"})", "chat_template, line 1: the statement `include`"}};
  for (const auto& [config, message] : cases) {
    configure(config);
    EXPECT_THAT(refusal([&] { render(); }), HasSubstr(message));
    EXPECT_THAT(Tokenizer(folder_.path()).encode("a"), ElementsAre(kTinyBosId, 'a'));
  }
}

TEST_F(Chat, RefusesBadMessages) {
  messages_[1].content = "\xff";
  EXPECT_THAT(refusal([&] { render(); }), HasSubstr("message 2 is not valid UTF-8"));
  messages_.clear();
  EXPECT_THAT(refusal([&] { render(); }), HasSubstr("no messages"));
}

TEST_F(Chat, NamesTheFaultAndItsLine) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"{% macro f() %}{% endmacro %}", "the statement `macro` is not supported"},
      {"{% set x %}a{% endset %}", "`set` with a body"},
      {"{{ 'a' | wordwrap(5) }}", "the filter `wordwrap`"},
      {"{{ 'a' is escaped }}", "the test `escaped`"},
      {"{{ 'a'.zfill(2) }}", "the method `zfill`"},
      {"{{ lipsum() }}", "the function `lipsum`"},
      {"{{ 1 | tojson(sort_keys=true) }}", "the argument `sort_keys`"},
      {"{{ 1.5 }}", "floating-point"},
      {"{{ 1 / 2 }}", "the operator `/`"},
      {"{{ 1 < 2 < 3 }}", "chained comparison"},
      {"{{ messages }}", "printing a list"},
      {"{{ 'é' | upper }}", "beyond ASCII"},
      {"{{ raise_exception('Roles must alternate') }}", "rejects this conversation: Roles must alternate"},
      {"{{ nothing.a }}", "`nothing` is undefined"},
      {"{{ 'a' + 1 }}", "expected a string, but found an integer"},
      {"{{ 1 % 0 }}", "division by zero"},
      {"{% if true %}", "expected `endif`"},
      {"{% break %}", "out of place"},
      {"{% for m in messages %}{% generation %}{% break %}{% endgeneration %}{% endfor %}", "out of place"},
      {"{{ 'a }}", "the string has no end"},
      {"{{ 9223372036854775807 + 1 }}", "64 bits"},
      {"{% set ns = namespace() %}{% set ns.x = ns %}", "a namespace inside"}};
  for (const auto& each : cases) {
    EXPECT_THAT(refusal([&] { render("a\n{# b #}\n" + each.first); }),
                AllOf(HasSubstr("chat_template.jinja, line 3: "), HasSubstr(each.second)));
  }
}

TEST_F(Chat, DamagedTemplatesRenderOrAreRefused) {
  const Json cases = snippets();
  Random random(3);
  for (const auto& snippet : cases.items()) {
    for (int trial = 0; trial < 40; ++trial) {
      std::string source = snippet.key();
      const auto position = [&] { return random.between(0, std::ssize(source) - 1); };
      const std::string piece = source.substr(position(), trial % 4);
      source.replace(position(), trial % 7, piece);
      EXPECT_NO_THROW(refusal([&] { render(source); })) << source;
    }
  }
}

}  // namespace
}  // namespace hardwire::testing
