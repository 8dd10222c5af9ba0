// Tokenizers that are built from data in memory, with no files.
#include "models/tokenizer/description.h"

#include <gmock/gmock.h>

#include "models/tokenizer/tokenizer.h"
#include "tests/models/tokenizer/fallback.h"
#include "tests/support/refusal.h"

namespace hardwire::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// The same tokenizer as kFallback.
TokenizerDescription described_fallback() {
  Bpe::Vocabulary vocabulary;
  for (const char* token : {"<unk>", "<s>", "<0xC3>", "<0xA9>", "▁", "a", "b", "ab", "▁a", "aa", "▁b"}) {
    vocabulary.emplace_back(token, static_cast<int32_t>(vocabulary.size()));
  }
  const Bpe::Merges merges = {{"a", "b"}, {"▁", "a"}, {"a", "a"}};
  return {.source = "in memory",
          .added_tokens = {{.content = "<s>", .id = 1, .special = true}},
          .normalizers = {prepending_rewriter("▁"), replacing_rewriter(" ", "▁")},
          .bpe = Bpe(vocabulary, merges, {.unk_token = "<unk>", .fuse_unk = true, .byte_fallback = true}),
          .ids_before = {1},
          .decoders = {replacing_rewriter("▁", " "), decode_byte_fallback},
          .drops_opening_space = true};
}

TEST(TokenizerDescription, GivesTheIdsAndTextsOfTheSameTokenizerInAFile) {
  const Tokenizer described(described_fallback()), from_file = fallback();
  EXPECT_THAT(described.encode("ab aé"), ElementsAre(1, 4, 7, 8, 2, 3));
  for (const char* text : {"", " ab a baaa", "éüüa", "a<s> b"}) {
    const std::vector<int32_t> ids = described.encode(text);
    EXPECT_EQ(ids, from_file.encode(text)) << text;
    EXPECT_EQ(described.decode(ids), from_file.decode(ids)) << text;
  }
}

TEST(TokenizerDescription, TakesPreTokenizers) {
  TokenizerDescription description = described_fallback();
  description.pre_tokenizers = {regex_splitter(Regex("b"), SplitBehavior::kIsolated)};
  EXPECT_THAT(Tokenizer(description).encode("ab"), ElementsAre(1, 8, 6));
}

TEST(TokenizerDescription, TakesAddedTokensInAnyOrder) {
  TokenizerDescription description = described_fallback();
  description.added_tokens.insert(description.added_tokens.begin(), {.content = "</s>", .id = 20, .special = true});
  description.eos_id = 20;
  const Tokenizer tokenizer(description);
  EXPECT_THAT(tokenizer.encode("a</s>"), ElementsAre(1, 8, 20));
  EXPECT_EQ(tokenizer.decode(tokenizer.encode("a</s>")), "a");
  EXPECT_EQ(tokenizer.id_count(), 21);
  EXPECT_EQ(tokenizer.eos_id(), 20);
}

TEST(TokenizerDescription, IsCheckedWhateverMadeIt) {
  const auto refusal_after = [](const auto& change) {
    TokenizerDescription description = described_fallback();
    change(description);
    return refusal([&] { const Tokenizer tokenizer(description); });
  };
  EXPECT_THAT(refusal_after([](auto& d) { d.added_tokens[0].id = -1; }),
              HasSubstr("in memory: the token `<s>` has id -1, but ids must be from 0 to 2097152"));
  EXPECT_THAT(refusal_after([](auto& d) { d.bpe = Bpe({{"a", 2'097'153}}, {}, {}); }), HasSubstr("has id 2097153"));
  EXPECT_THAT(refusal_after([](auto& d) { d.added_tokens[0].content = "\xc3"; }), HasSubstr("not valid UTF-8"));
  EXPECT_THAT(refusal_after([](auto& d) { d.ids_after = {11}; }),
              HasSubstr("id 11, but the tokens' ids are from 0 to 10"));
  EXPECT_THAT(refusal_after([](auto& d) { d.eos_id = 11; }), HasSubstr("the EOS token has the id 11"));
}

}  // namespace
}  // namespace hardwire::testing
