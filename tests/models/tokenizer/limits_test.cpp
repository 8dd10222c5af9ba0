// Tokenizers and texts that ask for too much, under a cap on memory and time.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "models/tokenizer/hash_index.h"
#include "models/tokenizer/limits.h"
#include "tests/models/tokenizer/fallback.h"
#include "tests/models/tokenizer/sparse_file.h"
#include "tests/support/cap.h"
#include "tests/support/program.h"
#include "tests/support/refusal.h"
#include "tests/support/repeated.h"

namespace hardwire::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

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

// These call the library, because a text of this size fits on no command line.
class TextLimits : public ::testing::Test {
  Cap cap_;
};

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

}  // namespace
}  // namespace hardwire::testing
