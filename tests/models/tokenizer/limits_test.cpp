// Tokenizers, templates and texts that ask for too much, under a cap on memory and time.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "models/chat/chat_template.h"
#include "models/chat/jinja.h"
#include "models/tokenizer/hash_index.h"
#include "models/tokenizer/limits.h"
#include "tests/models/tokenizer/fallback.h"
#include "tests/support/cap.h"
#include "tests/support/program.h"
#include "tests/support/refusal.h"
#include "tests/support/repeated.h"

namespace hardwire::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

void write_sparse_file(const std::filesystem::path& path, size_t bytes) {
  write_file(path, "");
  std::filesystem::resize_file(path, bytes);
}

class TokenizerLimits : public ::testing::Test {
 protected:
  Outcome tokenize(const std::string& text) const {
    return capped_hardwire({"tokenize", folder_.path(), "--text", text});
  }

  void expect_refusal(const std::string& message, const std::string& json, const std::string& text = "a") const {
    write_file(folder_ / "tokenizer.json", json);
    const Outcome outcome = tokenize(text);
    EXPECT_EQ(outcome.status, 2) << message;
    EXPECT_THAT(outcome.err, AllOf(HasSubstr("tokenizer.json"), HasSubstr(message)));
    EXPECT_LT(outcome.err.size(), 1000);
  }

  static std::string with_steps(std::string_view section, std::string_view list, const std::string& step,
                                size_t times) {
    return patched(fmt::format(R"({{"{}": {{"type": "Sequence", "{}": [{}{}]}}}})", section, list,
                               repeated(step + ",", times - 1), step));
  }

  static std::string with_pattern(const std::string& pattern) {
    return patched(R"({"pre_tokenizer": {"type": "Split", "behavior": "Isolated", "pattern": {"Regex": ")" + pattern +
                   "\"}}}");
  }

  // `count` of them, each a number and then `filler`.
  static std::string with_added_tokens(int count, const std::string& filler) {
    std::string tokens;
    for (int i = 0; i < count; ++i) {
      tokens +=
          fmt::format(R"({}{{"id": {}, "content": "<{}{}>", "special": true}})", i > 0 ? "," : "", 11 + i, i, filler);
    }
    std::string json = patched(R"({"added_tokens": null})");
    return json.insert(1, R"("added_tokens": [)" + tokens + "],");
  }

  // `count` more, each a number and then `filler`.
  static std::string with_tokens(int count, const std::string& filler, std::string_view patch = "{}") {
    std::string tokens;
    for (int i = 0; i < count; ++i) tokens += fmt::format(R"("{}{}":{},)", i, filler, 11 + i);
    constexpr std::string_view kOpening = R"("vocab":{)";
    std::string json = patched(patch);
    return json.insert(json.find(kOpening) + kOpening.size(), tokens);
  }

  TempFolder folder_;
};

// These call the library: a text of this size fits on no command line, and a chat would need a chip for each template.
class TextLimits : public ::testing::Test {
  Cap cap_;
};
using ChatLimits = TextLimits;

const std::string kSixteenfold =
    R"({"type": "Replace", "pattern": {"String": "a"}, "content": ")" + repeated("a", 16) + "\"}";

TEST_F(TokenizerLimits, BoundTheFile) {
  write_sparse_file(folder_ / "tokenizer.json", 129 * kMiB);
  EXPECT_THAT(tokenize("a").err, HasSubstr("larger than 128 MiB"));
  expect_refusal("nests more than 100 levels", std::string(100'000, '['));
  expect_refusal("more than 5,000,000 values", "[" + repeated("0,", 5'000'001));
  expect_refusal("from 0 to 2097152", patched(R"({"model": {"vocab": {"c": 2097153}}})"));
  expect_refusal("a token has 16,385 bytes",
                 patched(R"({"model": {"vocab": {")" + repeated("c", 16'385) + R"(": 11}}})"));
  expect_refusal("added_tokens has", with_added_tokens(300, repeated("c", 16'000)));
  expect_refusal("17 steps", with_steps("normalizer", "normalizers", R"({"type": "NFC"})", 17));
  expect_refusal("has 257 bytes",
                 patched(R"({"normalizer": {"type": "Prepend", "prepend": ")" + repeated("c", 257) + "\"}}"));
  expect_refusal("has 257 ids", patched(R"({"post_processor": {"special_tokens": {"<s>": {"ids": [)" +
                                        repeated("1,", 256) + "1]}}}}"));
}

TEST_F(TokenizerLimits, BoundTheVocabulary) {
  expect_refusal("has 2,097,153 tokens", with_tokens(2'097'153 - 11, ""));
  expect_refusal("the decoded vocabulary has",
                 with_tokens(530, repeated("a", 16'000), R"({"decoder": )" + kSixteenfold + "}"));
}

TEST_F(TokenizerLimits, LeaveRoomForTheLargestVocabulary) {
  write_file(folder_ / "tokenizer.json",
             with_tokens(2'097'152 - 11, "", R"({"normalizer": null, "model": {"ignore_merges": true}})"));
  const Outcome outcome = tokenize("2097140");
  EXPECT_EQ(outcome.out, "1,2097151\n") << outcome.err;
}

TEST_F(TokenizerLimits, StopStepsThatMultiplyTheText) {
  const std::string times_200 =
      R"({"type": "Replace", "pattern": {"String": "a"}, "content": ")" + repeated("a", 200) + "\"}";
  const std::string doubling = R"({"type": "Replace", "pattern": {"String": "a"}, "content": "aa"})";
  expect_refusal("grow 1 bytes to 200", with_steps("normalizer", "normalizers", times_200, 16));
  expect_refusal("grow 1 bytes to 128", with_steps("normalizer", "normalizers", doubling, 16));
  expect_refusal("grow 1 bytes to 200", with_steps("decoder", "decoders", times_200, 1));
  const std::string byte_level = R"({"type": "ByteLevel", "add_prefix_space": true})";
  expect_refusal("grow 1,000 bytes", with_steps("pre_tokenizer", "pretokenizers", byte_level, 16), repeated("a ", 500));
}

TEST_F(TokenizerLimits, StopPatternsThatBacktrackOrRescan) {
  const std::string text = repeated("a", 100'000);
  for (const char* pattern : {"(a|aa){1,40}[bc]", "a*[bc]|a", "(?=a*+$)a"}) {
    expect_refusal("steps", with_pattern(pattern), text);
  }
  expect_refusal("more than 3 digits", with_pattern("a{60000}"));
  expect_refusal("a pattern has 8,193 bytes", with_pattern(repeated("a", 8193)));
}

TEST_F(TokenizerLimits, LeaveRoomForTheLongestPattern) {
  write_file(folder_ / "tokenizer.json", with_pattern("[" + repeated("c", 8190) + "]"));
  EXPECT_EQ(tokenize("a").out, "1,8\n");
}

TEST_F(TokenizerLimits, StopAddedTokensThatRescan) {
  const auto with_token = [](const std::string& fields) {
    return patched(R"({"added_tokens": [{"id": 11, "normalized": false, )" + fields + "}]}");
  };
  expect_refusal("steps", with_token(R"("content": "\n", "lstrip": true)"), repeated("\n", 100'000));
  expect_refusal("steps", with_token(R"("content": ")" + repeated("b", 16'000) + "a\""), repeated("b", 100'000));
}

TEST_F(TokenizerLimits, LeaveRoomForManyAddedTokens) {
  write_file(folder_ / "tokenizer.json", with_added_tokens(200'000, ""));
  const Outcome outcome = tokenize(repeated("<199999>", 10'000));
  EXPECT_TRUE(outcome.out == "1" + repeated(",200010", 10'000) + "\n") << outcome.err;
}

TEST_F(TextLimits, BoundTheTextAndEachWord) {
  EXPECT_THAT(refusal([] { fallback().encode(std::string(kMaxEncodedBytes + 1, 'a')); }),
              HasSubstr("the limit is 67,108,864"));
  EXPECT_THAT(refusal([] { fallback().encode(std::string(16 * kMiB, 'a')); }),
              HasSubstr("a word has 16,777,217 characters"));
  const Tokenizer growing = fallback(R"({"normalizer": )" + kSixteenfold + "}");
  EXPECT_THAT(refusal([&] { growing.encode(std::string(8 * kMiB + 1, 'a')); }), HasSubstr("the limit is 134,217,728"));
  StepBudget budget(kMaxEncodedBytes);
  EXPECT_TRUE(budget.can_spend(size_t{1} << 32));
  EXPECT_FALSE(budget.can_spend(1));
}

TEST_F(TextLimits, StopHashesThatCollide) {
  const auto never = [](int32_t) { return false; };
  HashIndex index(1000);
  for (int32_t position = 0; position < 256; ++position) index.entry(7, never) = position;
  EXPECT_EQ(index.find(7, [](int32_t position) { return position == 255; }), 255);
  EXPECT_THAT(refusal([&] { index.entry(7, never); }), HasSubstr("colliding hashes"));
}

// A merge's hash is its two ids side by side, and these fill the table as far as it is ever filled.
TEST_F(TextLimits, LeaveRoomForEveryPairOfIds) {
  constexpr int32_t kMerges = (1 << 20) - 1;
  const auto hash_of = [](uint64_t rank) { return rank / 1024 << 32 | rank % 1024; };
  HashIndex index(kMerges);
  for (int32_t rank = 0; rank < kMerges; ++rank) index.entry(hash_of(rank), [](int32_t) { return false; }) = rank;
  for (int32_t rank = 0; rank < kMerges; ++rank) {
    ASSERT_EQ(index.find(hash_of(rank), [&](int32_t at) { return at == rank; }), rank);
  }
}

// Ordering these by exchanges would take 10^11 of them.
TEST_F(TextLimits, LeaveRoomForALongRunOfCombiningMarks) {
  const std::string marks = repeated("\u0301", 300'000) + repeated("\u0323", 300'000);
  EXPECT_THAT(fallback(R"({"normalizer": {"type": "NFC"}})").encode("b" + marks), ElementsAre(1, 0));
}

TEST_F(ChatLimits, BoundTheFiles) {
  const TempFolder folder;
  const auto loading = [&] { return refusal([&] { const ChatTemplate chat(folder.path()); }); };
  const std::filesystem::path config = folder / "tokenizer_config.json";
  write_sparse_file(config, 65 * kMiB);
  EXPECT_THAT(loading(), HasSubstr("tokenizer_config.json is larger than 64 MiB"));
  write_file(config, std::string(100'000, '['));
  EXPECT_THAT(loading(), HasSubstr("tokenizer_config.json nests more than 100 levels"));
  write_file(config, R"({"chat_template": ")" + std::string(kMiB + 1, 'a') + "\"}");
  EXPECT_THAT(loading(), HasSubstr("a template of over 1048576 bytes"));
  write_sparse_file(folder / "chat_template.jinja", kMiB + 1);
  EXPECT_THAT(loading(), HasSubstr("chat_template.jinja is larger than 1 MiB"));
}

TEST_F(ChatLimits, BoundTheMessages) {
  const TempFolder folder;
  write_file(folder / "chat_template.jinja", "{% for message in messages %}{{ message.content }}{% endfor %}");
  const ChatTemplate chat(folder.path());
  std::vector<ChatMessage> messages(65'536, {"user", "a"});
  EXPECT_EQ(chat.render(messages).size(), messages.size());
  messages.push_back({"user", "a"});
  EXPECT_THAT(refusal([&] { chat.render(messages); }), HasSubstr("the limit is 65,536"));
}

const std::string kInLoop = "{% set ns = namespace(x='a') %}{% for i in range(9999) %}";

TEST_F(ChatLimits, BoundNestingGrowthAndSteps) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"{{ " + repeated("(", 9999) + "}}", "nests"},
      {"{{ " + repeated("not ", 9999) + "}}", "nests"},
      {"{{ 1" + repeated("+1", 9999) + " }}", "nests"},
      {repeated("{% if true %}", 9999), "nests"},
      {kInLoop + "{% set ns.x = [ns.x] %}{% endfor %}", "nests"},
      {kInLoop + "{% set ns.x = ns.x + ns.x %}{% endfor %}", "32 MiB"},
      {kInLoop + "{% set ns.x = [ns.x, ns.x] %}{% endfor %}", "32 MiB"},
      {kInLoop + "{{ '" + repeated("a", 9999) + "' }}{% endfor %}", "32 MiB"},
      {"{{ 'ab' * 9223372036854775807 }}", "32 MiB"},
      {"{{ raise_exception('a' * 9999) }}", "aaa..."},
      {kInLoop + "{% set x = range(9999) %}{% endfor %}", "more than 20000000 steps"}};
  for (const auto& each : cases) {
    EXPECT_THAT(refusal([&] { jinja::Template("\n" + each.first, "chat").render({}); }),
                AllOf(HasSubstr("chat, line 2: "), HasSubstr(each.second)));
  }
}

// Each builds its operands within the limit, and then works through one for each part of the other.
TEST_F(ChatLimits, ChargeForWorkInsideOneOperation) {
  std::string names;
  for (int i = 0; i < 2000; ++i) names += fmt::format("{{% set name{} = 0 %}}", i);
  for (const std::string& source : Words{
           "{{ range(2000) | select('in', range(2000)) | list | length }}",
           "{{ ('a' * 9999).strip('b' * 9999 + 'a') }}", "{{ range(999) | selectattr('a' * 99999) | list | length }}",
           "{% set all = range(2000) | map('string') | list %}{% for i in all %}{{ '0'.startswith(all) }}{% endfor %}",
           names}) {
    EXPECT_THAT(refusal([&] { jinja::Template(source, "chat").render({}, 200'000); }),
                HasSubstr("more than 200000 steps"))
        << source.substr(0, 100);
  }
}

// Trying each position in turn would compare 10^13 bytes.
TEST_F(ChatLimits, LeaveRoomForALongSearch) {
  const jinja::Template search(
      "{% set a = 'a' * 4000000 %}{{ a + 'b' in a + a }} {{ (a + a).split(a + 'b') | length }}", "chat");
  EXPECT_EQ(search.render({}).bytes(), "False 1");
}

}  // namespace
}  // namespace hardwire::testing
