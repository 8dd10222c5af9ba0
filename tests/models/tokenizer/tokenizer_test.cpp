#include "models/tokenizer/tokenizer.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "models/support/file.h"
#include "models/support/json.h"
#include "models/support/random.h"
#include "models/support/unicode.h"
#include "tests/models/tokenizer/fallback.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"
#include "tests/support/tokenizer.h"

namespace hardwire::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Ids = std::vector<int32_t>;

Tokenizer byte_level(int64_t vocab_size) {
  const TempFolder folder;
  write_tiny_tokenizer(folder.path(), vocab_size);
  return Tokenizer(folder.path());
}

Ids plain(const Tokenizer& tokenizer, std::string_view text) { return tokenizer.encode(text, SpecialTokens::kOmit); }

// OutsideFamilies checks the recorded ids against the library.
TEST(Tokenizer, EachFamilyGivesTheLibrarysIds) {
  const Json families = read_json(source_dir() / "tests/models/tokenizer/families.json");
  for (const char* name : {"llama2", "llama3", "qwen", "smollm2"}) {
    const Tokenizer tokenizer = from_text(families.at(name).at("tokenizer").dump());
    for (const Json& each : families.at(name).at("cases")) {
      const Ids ids = tokenizer.encode(each.at("text").get<std::string>());
      EXPECT_EQ(ids, each.at("ids").get<Ids>()) << name << each;
      EXPECT_EQ(tokenizer.decode(ids), each.at("decoded").get<std::string>()) << name << each;
    }
  }
}

TEST(Tokenizer, MergesByRankAndThenFromTheLeft) {
  for (const char* patch : {"{}", R"({"model": {"merges": [["a", "b"], ["▁", "a"], ["a", "a"]]}})"}) {
    EXPECT_THAT(plain(fallback(patch), "ab a baaa"), ElementsAre(4, 7, 8, 4, 6, 9, 5));
  }
}

TEST(Tokenizer, IgnoreMergesTakesAWholeWord) {
  EXPECT_THAT(plain(fallback(), "b"), ElementsAre(4, 6));
  EXPECT_THAT(plain(fallback(R"({"model": {"ignore_merges": true}})"), "b"), ElementsAre(10));
}

TEST(Tokenizer, FallsBackToBytesAndThenToUnknown) {
  EXPECT_THAT(plain(fallback(), "éüüa"), ElementsAre(4, 2, 3, 0, 5));
  EXPECT_THAT(plain(fallback(R"({"model": {"fuse_unk": false}})"), "üü"), ElementsAre(4, 0, 0));
}

TEST(Tokenizer, PostProcessorGivesTheBos) {
  EXPECT_THAT(fallback().encode("a"), ElementsAre(1, 8));
  EXPECT_THAT(fallback().encode(""), ElementsAre(1));
  EXPECT_EQ(fallback().bos_id(), 1);
  EXPECT_EQ(fallback(R"({"post_processor": null})").bos_id(), std::nullopt);
}

TEST(Tokenizer, MetaspacePrependsByItsScheme) {
  const auto ids = [](std::string_view scheme) {
    constexpr std::string_view kPatch =
        R"({{"normalizer": null, "pre_tokenizer": {{"type": "Metaspace", "replacement": "▁", "prepend_scheme": "{}"}}}})";
    return plain(fallback(fmt::format(kPatch, scheme)), "a<s>a");
  };
  EXPECT_THAT(ids("always"), ElementsAre(8, 1, 8));
  EXPECT_THAT(ids("first"), ElementsAre(8, 1, 5));
  EXPECT_THAT(ids("never"), ElementsAre(5, 1, 5));
}

TEST(Tokenizer, AddedTokensHonourTheirFlags) {
  const Tokenizer tokenizer = fallback(R"({"normalizer": {"type": "NFC"}, "added_tokens": [
      {"id": 11, "content": "[l", "lstrip": true}, {"id": 12, "content": "[long", "rstrip": true},
      {"id": 13, "content": "bb", "single_word": true}, {"id": 14, "content": "é", "normalized": true}]})");
  EXPECT_THAT(plain(tokenizer, "a \n[l[long\u3000a"), ElementsAre(5, 11, 12, 5));
  EXPECT_THAT(plain(tokenizer, "bb.bba"), ElementsAre(13, 0, 6, 6, 5));
  EXPECT_THAT(plain(tokenizer, "e\u0301"), ElementsAre(14));
  EXPECT_EQ(tokenizer.id_count(), 15);
}

TEST(Tokenizer, TakesTheLongestAddedTokenThatOpensTheText) {
  const Tokenizer tokenizer = fallback(R"({"normalizer": null, "added_tokens": [{"id": 11, "content": "ba"},
      {"id": 12, "content": "baaa"}, {"id": 13, "content": "baba"}, {"id": 14, "content": "bba"}]})");
  EXPECT_THAT(plain(tokenizer, "babb"), ElementsAre(11, 6, 6));
  EXPECT_THAT(plain(tokenizer, "baaaababa"), ElementsAre(12, 5, 13));
}

TEST(Unicode, NfcOrdersAndComposesMarks) {
  EXPECT_EQ(to_nfc(""), "");
  EXPECT_EQ(to_nfc("\u0301\u0323s\u0307\u0323 \u212b \u1100\u1161\u11a8 \u0958 \u1f82"),
            "\u0323\u0301\u1e69 \u00c5 \uac01 \u0915\u093c \u1f82");
}

TEST(Tokenizer, ByteLevelMergesStayInsideWords) {
  const Tokenizer tokenizer = byte_level(300);
  EXPECT_EQ(tokenizer.id_count(), 300);
  EXPECT_THAT(tokenizer.encode("ab é<|eos|>a"), ElementsAre(kTinyBosId, 261, ' ', 0xc3, 0xa9, kTinyEosId, 'a'));
}

TEST(Tokenizer, EncodesOneVeryLongWord) {
  Ids expected(200'000, 9);
  expected[0] = 8;
  EXPECT_TRUE(plain(fallback(), std::string(2 * expected.size() - 1, 'a')) == expected);
}

TEST(Tokenizer, RandomTextSurvivesARoundTrip) {
  const Tokenizer tokenizer = byte_level(2000);
  Random random(1);
  const std::vector<std::pair<int, int>> ranges = {
      {'a', 'z'}, {'a', 'c'}, {0, 0x7f}, {0x80, 0xd7ff}, {0xe000, 0x10ffff}};
  for (int trial = 0; trial < 500; ++trial) {
    std::string text;
    for (int64_t left = random.between(0, 30); left > 0; --left) {
      const auto [low, high] = ranges[random.between(0, 4)];
      text += to_utf8(random.between(low, high));
    }
    ASSERT_EQ(tokenizer.decode(tokenizer.encode(text)), text);
  }
}

TEST(Tokenizer, RefusesInvalidUtf8) {
  const Tokenizer tokenizer = byte_level(260);
  for (const char* text : {"a\xff", "a\xc3", "a\xc0\x80", "a\xe0\x9f\x80", "a\xed\xa0\x80", "a\xf4\x90\x80\x80"}) {
    EXPECT_THAT(refusal([&] { tokenizer.encode(text); }), AllOf(HasSubstr("not valid UTF-8"), HasSubstr("offset 1")));
  }
}

TEST(Tokenizer, RefusesByNameWhatItDoesNotImplement) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"({"model": {"type": "Unigram", "vocab": [["a", -1.5]]}})", "Unigram"},
      {R"({"model": {"dropout": 0.1}})", "model.dropout 0.1"},
      {R"({"model": {"end_of_word_suffix": "</w>"}})", "end_of_word_suffix"},
      {R"({"model": {"merges": ["b a"]}})", "`ba`"},
      {R"({"model": {"merges": ["▁ \u001b[2J\u009b"]}})", "`?[2J?`"},
      {R"({"model": {"merges": ["▁ ▁"]}})", "`▁▁`"},
      {R"({"model": {"merges": ["ab"]}})", "the merge \"ab\""},
      {R"({"model": {"unk_token": "?"}})", "unk_token"},
      {R"({"model": {"vocab": {"c": -1}}})", "the token id -1"},
      {R"({"model": {"vocab": {"c": 4000000000}}})", "the token id 4000000000"},
      {R"({"model": {"ignore_merges": "true"}})", "true or false"},
      {R"({"model": null})", "damaged"},
      {R"({"normalizer": {"type": "NFKC"}})", "NFKC"},
      {R"({"normalizer": {"type": "Replace", "pattern": {"Regex": "a+"}}})", "Regex"},
      {R"({"pre_tokenizer": {"type": "Whitespace"}})", "Whitespace"},
      {R"({"pre_tokenizer": {"type": "Split", "behavior": "Dropped"}})", "Dropped"},
      {R"({"pre_tokenizer": {"type": "Split", "behavior": "Isolated", "pattern": {"Regex": "\\h"}}})", "`\\h`"},
      {R"({"pre_tokenizer": {"type": "Split", "behavior": "Isolated", "pattern": {"Regex": "a{1,3}+"}}})", "`}+`"},
      {R"({"pre_tokenizer": {"type": "Split", "behavior": "Isolated", "pattern": {"Regex": "(\\p{L"}}})", "not valid"},
      {R"j({"pre_tokenizer": {"type": "Split", "behavior": "Isolated", "pattern": {"Regex": "(*NO_JIT)"}}})j", "`(*`"},
      {R"({"post_processor": {"type": "BertProcessing"}})", "BertProcessing"},
      {R"({"post_processor": {"special_tokens": {"<s>": {"ids": [11]}}}})", "id 11"},
      {R"({"decoder": {"type": "WordPiece"}})", "WordPiece"},
      {R"({"added_tokens": [{"id": 20, "content": "c"}]})", "gives it 11"}};
  for (const auto& each : cases) {
    EXPECT_THAT(refusal([&] { fallback(each.first); }), AllOf(HasSubstr("tokenizer.json"), HasSubstr(each.second)));
  }
}

TEST(Tokenizer, RefusesAMissingOrDamagedFile) {
  EXPECT_THAT(refusal([] { Tokenizer(TempFolder().path()); }), HasSubstr("has no tokenizer.json"));
  EXPECT_THAT(refusal([] { from_text(kFallback.substr(0, 200)); }), HasSubstr("line 4"));
  EXPECT_THAT(refusal([] { from_text("\xff\xfe{"); }), HasSubstr("UTF-16"));
  EXPECT_THAT(refusal([] { from_text("version https://git-lfs.github.com/spec/v1\n"); }), HasSubstr("Git LFS"));
}

TEST(Tokenizer, ListsTheFilesThatExist) {
  const TempFolder folder;
  EXPECT_FALSE(Tokenizer::exists_in(folder.path()));
  write_tiny_tokenizer(folder.path(), 260);
  EXPECT_TRUE(Tokenizer::exists_in(folder.path()));
  EXPECT_THAT(Tokenizer::files_in(folder.path()),
              ElementsAre(folder / "tokenizer.json", folder / "tokenizer_config.json"));
  for (const char* name : {"added_tokens.json", "config.json", "generation_config.json"}) {
    write_file(folder / name, "{}");
    EXPECT_THAT(Tokenizer::files_in(folder.path()), ::testing::Contains(folder / name));
  }
}

TEST(Tokenizer, SpellsOneTokenAlone) {
  const Tokenizer tokenizer = fallback();
  EXPECT_EQ(tokenizer.token_text(1), "<s>");
  EXPECT_EQ(tokenizer.token_text(8), " a");
  EXPECT_EQ(tokenizer.token_bytes(2), "\xc3");
  EXPECT_EQ(tokenizer.token_text(2), "\ufffd");
  EXPECT_EQ(tokenizer.token_text(3), "\ufffd");
  EXPECT_EQ(tokenizer.token_bytes(11), "");
  EXPECT_EQ(tokenizer.token_bytes(-1), "");
}

TEST(TextStream, HoldsBackACharacterUntilItIsWhole) {
  TextStream stream(fallback());
  EXPECT_EQ(stream.push(2), "");
  EXPECT_EQ(stream.push(3), "é");
  EXPECT_EQ(stream.push(2), "");
  EXPECT_EQ(stream.push(5), "\ufffda");
  EXPECT_EQ(stream.push(2), "");
  EXPECT_EQ(stream.finish(), "\ufffd");
  EXPECT_EQ(stream.finish(), "");
}

TEST(TextStream, KeepsTheSpaceThatContinuesAPrompt) {
  EXPECT_EQ(TextStream(fallback()).push(8), "a");
  EXPECT_EQ(TextStream(fallback(), Ids{1}).push(8), "a");
  EXPECT_EQ(TextStream(fallback(), Ids{1, 8}).push(8), " a");
}

TEST(TextStream, SkipsSpecialTokensAndPadding) { EXPECT_EQ(fallback().decode(Ids{1, 8, 11, -1, 1, 10}), "a b"); }

TEST(TextStream, RandomBytesGiveValidChunksThatJoinToTheReply) {
  const Tokenizer tokenizer = byte_level(260);
  Random random(2);
  for (int trial = 0; trial < 2000; ++trial) {
    TextStream stream(tokenizer);
    std::string bytes, joined;
    for (int64_t left = random.between(1, 12); left > 0; --left) {
      const auto byte = static_cast<int32_t>(random.between(0x70, random.between(0, 1) ? 0xbf : 0xff));
      bytes += static_cast<char>(byte);
      const std::string chunk = stream.push(byte);
      ASSERT_NO_THROW(Json(chunk).dump());  // The JSON library has a UTF-8 decoder of its own.
      joined += chunk;
    }
    ASSERT_EQ(to_text(joined + stream.finish()), to_text(bytes));
  }
}

}  // namespace
}  // namespace hardwire::testing
