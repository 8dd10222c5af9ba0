// The files in fixtures/ are from write_gguf.py and write_gguf_families.py, which also give what `gguf` and
// `transformers` read from them.
#include <gmock/gmock.h>

#include "compiler/import/model.h"
#include "compiler/interpret/reference.h"
#include "models/chat/chat_template.h"
#include "models/checkpoint/checkpoint.h"
#include "models/checkpoint/gguf_file.h"
#include "models/checkpoint/gguf_tokenizer.h"
#include "models/support/unicode.h"
#include "models/tokenizer/generation_config.h"
#include "tests/models/tokenizer/oracle.h"
#include "tests/support/refusal.h"
#include "tests/support/variable.h"

namespace hardwire::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

fs::path fixtures() { return source_dir() / "tests/models/checkpoint/fixtures"; }

template <typename Number>
std::string bytes_of(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}
std::string u32(uint32_t number) { return bytes_of(number); }
std::string u64(uint64_t number) { return bytes_of(number); }
std::string text(const std::string& bytes) { return u64(bytes.size()) + bytes; }
std::string header(uint64_t tensors, uint64_t keys) { return "GGUF" + u32(3) + u64(tensors) + u64(keys); }
std::string row(const std::string& name, uint64_t values, uint32_t type, uint64_t offset) {
  return text(name) + u32(1) + u64(values) + u32(type) + u64(offset);
}

void expect_types(const fs::path& folder) {
  const GgufFile file(folder / "types.gguf");
  std::vector<std::string> seen;
  for (const auto& [name, tensor] : file.tensors()) {
    if (name.ends_with(".expected")) continue;
    seen.emplace_back(tensor.type.name);
    EXPECT_EQ(tensor.type.name, name);
    file.check_readable(name);
    std::vector<float> values(tensor.values), expected(tensor.values);
    file.read(tensor, 0, std::span(values).first(37));
    file.read(tensor, 37, std::span(values).subspan(37));
    file.read(file.tensors().at(name + ".expected"), 0, expected);
    EXPECT_EQ(values, expected) << name;
  }
  EXPECT_EQ(join(seen).size(), readable_gguf_types().size());
}

void expect_models(const fs::path& folder, const char* list = "models.json", size_t count = 5) {
  const Json models = read_json(folder / list);
  EXPECT_EQ(models.size(), count);
  for (const Json& expected : models) {
    SCOPED_TRACE(expected["file"]);
    const Model model = open_model(folder / expected["file"].get<std::string>(), Need::kWeights);
    const Floats logits = Reference(Checkpoint(model)).forward(expected["tokens"].get<std::vector<int>>());
    EXPECT_THAT(Floats(logits.end() - model.shape.vocabulary, logits.end()),
                ::testing::Pointwise(::testing::FloatNear(1e-4), expected["logits"].get<Floats>()));
    if (!expected.contains("ids")) continue;
    const Tokenizer tokenizer(model.folder);
    for (const auto& [words, ids] : expected["ids"].items()) {
      EXPECT_EQ(Json(tokenizer.encode(words, SpecialTokens::kOmit)), ids) << words;
      EXPECT_EQ(tokenizer.decode(tokenizer.encode(words)), words);
    }
  }
}

class Gguf : public ::testing::Test {
 protected:
  static std::string stored(const std::string& name) { return std::string(MappedFile(fixtures() / name).text()); }
  // Edits keep their length, so that the tensors stay in place.
  static std::string edited(const std::string& name, const std::string& from, const std::string& to) {
    std::string bytes = stored(name);
    EXPECT_EQ(from.size(), to.size());
    return bytes.replace(bytes.find(from), from.size(), to);
  }
  fs::path save(const std::string& bytes, const std::string& name = "a.gguf") const {
    write_file(folder_ / name, bytes);
    return folder_ / name;
  }
  static std::string opening(const fs::path& path) {
    return refusal([&] { Checkpoint(open_model(path, Need::kWeights)); });
  }

  TempFolder folder_, cache_;
  Variable cache_home_{"XDG_CACHE_HOME", cache_.path()};
};

TEST_F(Gguf, EveryTypeReadsAsThePackageDequantisesIt) { expect_types(fixtures()); }

TEST_F(Gguf, ModelsGiveTheLogitsAndIdsOfTransformers) { expect_models(fixtures()); }

TEST_F(Gguf, EachFamilyGivesTheLogitsOfItsOriginal) { expect_models(fixtures(), "families.json", 11); }

// The attention scale that is folded into q is no power of two.
TEST_F(Gguf, MatricesInMxfp4AreKeptExactly) {
  const Outcome outcome = hardwire({"compile", fixtures() / "gpt_oss.gguf", "--set", "weights.bits=4", "--method",
                                    "nearest", "-o", folder_ / "chip"});
  EXPECT_THAT(outcome.out, HasSubstr("kept exactly on MXFP4's grid: 18 of 18 matrices")) << outcome.err;
}

TEST_F(Gguf, InHarmonyTheEndOfAMessageIsNotTheEndOfTheReply) {
  const Model model = open_model(fixtures() / "gpt_oss.gguf", Need::kTokenizer);
  const Tokenizer tokenizer(model.folder);
  EXPECT_THAT(tokenizer.encode("<|end|>123ab"), ElementsAre(2, 7, 6));
  EXPECT_THAT(model.shape.stop_ids, ElementsAre(0, 1));
}

// Unsplit, 1234 would merge into 12 and 34.
TEST_F(Gguf, TheNewerVocabulariesSplitDigitsInThrees) {
  for (const char* pre : {"gpt-4o", "glm4", "deepseek-v3"}) {
    const std::string header(GgufFile(fixtures() / "llama3.gguf").header());
    const Tokenizer tokenizer(
        open_model(save(replace_all(header, text("llama-bpe"), text(pre))), Need::kTokenizer).folder);
    EXPECT_THAT(tokenizer.encode("1234 ab"), ElementsAre(13, 22, 8)) << pre;
  }
}

TEST_F(Gguf, Phi3sOwnTokensSwallowTheSpacesAfterThem) {
  const Tokenizer tokenizer(open_model(fixtures() / "phi3.gguf", Need::kTokenizer).folder);
  EXPECT_EQ(tokenizer.encode("<|eot_id|>  cab"), tokenizer.encode("<|eot_id|>cab"));
  EXPECT_NE(tokenizer.encode("<s>  cab"), tokenizer.encode("<s>cab"));
}

TEST_F(Gguf, AnOlderFileOfDeepSeekV3GetsThePublishedGroups) {
  std::string older(GgufFile(fixtures() / "deepseek_v3.gguf").header());
  older = replace_all(older, "deepseek2.expert_group_", "forgotten.expert_group_");
  EXPECT_EQ(open_model(save(older)).shape.experts.router.groups, 1);
  const std::string count = text("deepseek2.expert_count") + u32(4);  // Then its value, of the type UINT32.
  older.replace(older.find(count) + count.size(), 4, u32(256));
  const Router router = open_model(save(older, "b.gguf")).shape.experts.router;
  EXPECT_EQ(router.groups, 8);
  EXPECT_EQ(router.kept_groups, 4);
}

TEST_F(Gguf, AFamilysHeaderAloneGivesItsShape) {
  for (const char* name : {"phi3.gguf", "gpt_oss.gguf", "deepseek_v3.gguf"}) {
    const fs::path path = save(std::string(GgufFile(fixtures() / name).header()));
    EXPECT_EQ(count_elements(open_model(path).tensors), count_elements(open_model(fixtures() / name).tensors));
    EXPECT_THAT(opening(path), HasSubstr("a.gguf is cut off"));
  }
}

TEST_F(Gguf, TheTextFilesHoldTheStopTokensTheTemplateAndTheDefaults) {
  const Model model = open_model(fixtures() / "llama3.gguf", Need::kTokenizer);
  EXPECT_EQ(model.name, "llama3");
  EXPECT_EQ(model.quantization, "gguf:Q4_0+Q8_0");
  EXPECT_TRUE(model.shape.tied_head);
  EXPECT_THAT(model.shape.stop_ids, ElementsAre(2, 24));
  const Tokenizer tokenizer(model.folder);
  EXPECT_EQ(tokenizer.id_count(), model.shape.vocabulary - 2);
  EXPECT_THAT(tokenizer.encode("<think>ab"), ElementsAre(1, 25, 6));
  EXPECT_THAT(ChatTemplate(model.folder).encode({{"user", "ab"}}, tokenizer), ElementsAre(1, 6, 24));
  EXPECT_EQ(read_generation_config(model.folder, tokenizer).temperature, 0.6);
  EXPECT_FALSE(Tokenizer(open_model(fixtures() / "qwen3.gguf", Need::kTokenizer).folder).bos_id());
}

TEST_F(Gguf, OrdinaryTextIsNeverSpecialAndTheEndOfATurnAlwaysIs) {
  const std::string bos = text("tokenizer.ggml.bos_token_id") + u32(4);
  const Model odd_bos = open_model(save(edited("llama3.gguf", bos + u32(1), bos + u32(6))), Need::kTokenizer);
  EXPECT_FALSE(read_json(odd_bos.folder / "tokenizer_config.json").contains("bos_token")) << "Token 6 is `ab`";
  EXPECT_THAT(open_model(save(edited("llama3.gguf", "<think>", "<|end|>"))).shape.stop_ids, ElementsAre(2, 24, 25));
}

TEST_F(Gguf, AStrayFileInTheCacheIsNotRead) {
  const fs::path stray = open_model(fixtures() / "llama3.gguf", Need::kTokenizer).folder / "chat_template.jinja";
  write_file(stray, "stale");
  open_model(fixtures() / "llama3.gguf", Need::kTokenizer);
  EXPECT_FALSE(fs::exists(stray));
}

TEST_F(Gguf, AFolderAsPeopleDownloadItStandsForItsModel) {
  save(stored("llama3.gguf"), "Tiny.GGUF");
  save("", "Tiny.imatrix.gguf");
  save(R"({"model_type": "llama"})", "config.json");
  EXPECT_EQ(open_model(folder_.path()).name, "Tiny");
  EXPECT_EQ(hardwire({"tokenize", folder_.path(), "--text", "ab"}).out, "1,6\n");
}

TEST_F(Gguf, TheHeaderAloneGivesTheShapeAndWritesNothing) {
  const fs::path path = save(std::string(GgufFile(fixtures() / "llama3.gguf").header()));
  EXPECT_EQ(open_model(path).shape.heads, 4);
  EXPECT_TRUE(fs::is_empty(cache_.path()));
  EXPECT_THAT(opening(path), AllOf(HasSubstr("a.gguf is cut off"), HasSubstr("finish the download")));
}

TEST_F(Gguf, AFolderOrAnyPartStandsForItsOneModel) {
  const std::string first = "qwen2-00001-of-00002.gguf", second = "qwen2-00002-of-00002.gguf";
  save("", "mmproj-f16.gguf");
  EXPECT_THAT(opening(save(stored(first), first)), HasSubstr(second + " is missing"));
  EXPECT_THAT(opening(save(stored(first), second)), HasSubstr("split.no is 0; the file's name implies 1"));
  EXPECT_EQ(opening(save(stored(second), second)), "accepted");
  EXPECT_EQ(open_model(folder_.path()).name, "qwen2");
  EXPECT_EQ(opening(save(stored("llama.gguf"), "sha256-1234")), "accepted");
  EXPECT_THAT(opening(save(stored(first))), HasSubstr("is one of 2 parts"));
  EXPECT_THAT(opening(folder_.path()), HasSubstr("holds 2 models in GGUF"));
}

TEST_F(Gguf, WhatIsNotImplementedIsRefusedByName) {
  const std::string head = text("output.weight") + u32(2) + u64(32) + u64(28);
  const std::string cases[][4] = {
      {"llama.gguf", text("llama"), text("mamba"), R"(general.architecture is "mamba")"},
      {"llama.gguf", "rope.freq_base", "rope.freq_more", "llama.rope.freq_more is 50.0; this key is not supported"},
      {"llama.gguf", "block_count", "block_cOunt", "block_cOunt is in the wrong letter case"},
      {"llama.gguf", "ffn_gate.weight", "attn_qkv.weight", "blk.0.attn_qkv.weight, which is not supported"},
      {"llama.gguf", head + u32(2), head + u32(16), "output.weight has the type 16 (IQ2_XXS)"},
      {"llama.gguf", text("abc"), text("<s>"), "has the token `<s>` twice"},
      {"llama.gguf", text("abc"), text("a\xff!"), "token 9"},
      {"llama3.gguf", "llama-bpe", "poro-chat", R"(tokenizer.ggml.pre is "poro-chat"; it must be one of llama-bpe)"},
      {"llama3.gguf", "ggml.pre", "ggml.xyz", "tokenizer.ggml.pre is missing"},
      {"mixtral.gguf", "ffn_up_exps", "ffn_xp_exps", "blk.0.ffn_gate_exps.weight, which is not supported"},
      {"mixtral.gguf", "up_exps.weight" + u32(3) + u64(32) + u64(32) + u64(4),
       "up_exps.weight" + u32(3) + u64(32) + u64(64) + u64(2),
       "whose shape [2, 64, 32] does not go with the shape [4, 32, 32]"},
      {"phi3.gguf", "factors_short", "factors_shxrt", "LongRoPE needs the tensor rope_factors_short.weight"},
      {"glm4_moe.gguf", "gating_func" + u32(4) + u32(2), "gating_func" + u32(4) + u32(1),
       "this router is not supported"},
      {"llama3.gguf", "gpt2", "bert", R"(tokenizer.ggml.model is "bert")"},
      {"llama3.gguf", bytes_of(8.0F), bytes_of(0.5F), "rope_freqs.weight is supported only as Llama 3's"}};
  for (const auto& [file, from, to, message] : cases) {
    EXPECT_THAT(opening(save(edited(file, from, to))), HasSubstr(message));
  }
}

TEST_F(Gguf, DamageAndSizesPastTheLimitsAreRefused) {
  const std::string list = header(0, 1) + text("a") + u32(9);
  const std::pair<std::string, const char*> cases[] = {
      {"", "does not start with GGUF"},
      {"version https://git-lfs.github.com/spec/v1", "Git LFS pointer"},
      {"GGUF" + u32(1), "version 1"},
      {"GGUF" + u32(3 << 24), "big-endian"},
      {header(0, 1), "cut off inside its header"},
      {header(65'537, 0), "65537 tensors, and the limit is 65,536"},
      {header(0, 4097), "4097 keys, and the limit is 4,096"},
      {header(0, 1) + u64(257), "257 bytes, and the limit is 256"},
      {header(0, 1) + text("a") + u32(8) + u64(-1), "larger than 256 MiB"},
      {header(0, 1) + text("a") + u32(13), "unknown type 13"},
      {header(0, 2) + text("a") + u32(0) + "1" + text("a") + u32(0) + "2", "two keys named a"},
      {header(0, 1) + text("general.alignment") + u32(4) + u32(24), "power of two"},
      {list + u32(9) + u64(1), "list of lists"},
      {list + u32(0) + u64(2'097'153), "the limit is 2,097,152"},
      {header(1, 0) + text("a") + u32(5), "5 dimensions"},
      {header(1, 0) + row("a", 0, 0, 0), "a dimension of 0"},
      {header(1, 0) + text("a") + u32(2) + u64(1 << 30) + u64(1 << 30), "1 to 2^40 values"},
      {header(1, 0) + row("a", 48, 2, 0), "Q4_0 has blocks of 32"},
      {header(1, 0) + row("a", 8, 0, 4), "not aligned to 32 bytes"},
      {header(1, 0) + row("a", 8, 0, -32), "bytes before it"},
      {header(2, 0) + row("a", 9, 0, 0) + row("b", 8, 0, 32), "b overlaps"},
      {header(2, 0) + row("a", 8, 0, 0) + row("a", 8, 0, 32), "two tensors named a"}};
  for (const auto& [bytes, message] : cases) {
    EXPECT_THAT(opening(save(bytes)), AllOf(HasSubstr("a.gguf"), HasSubstr(message)));
  }
}

// The chip keeps working, and saying where it is from, without the file and the cache.
TEST_F(Gguf, AChipSaysThatItsWeightsWereRoundedAgain) {
  const fs::path model = save(stored("llama3.gguf")), chip = folder_ / "chip";
  EXPECT_THAT(hardwire({"compile", model, "--arch", "mini", "--method", "nearest", "-o", chip}).out,
              AllOf(HasSubstr("Source   gguf:Q4_0+Q8_0\n"), HasSubstr("Weights  dequantised and rounded again")));
  EXPECT_EQ(hardwire({"tokenize", model, "--text", "ab"}).out, "1,6\n");
  fs::remove(model);
  fs::remove_all(cache_ / "hardwire");
  const Outcome run = hardwire({"run", chip, "--prompt", "a cab", "--max-tokens", "2", "--json"});
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_EQ(Json::parse(run.out)["model"]["source_quantization"], "gguf:Q4_0+Q8_0");
}

class OutsideGguf : public Gguf {
 protected:
  static void write_with_package(Words words, const char* script = "write_gguf.py") {
    words.insert(words.begin(), {*outside_python(), "-B", fixtures().parent_path() / script});
    const Outcome outcome = run_program(words);
    ASSERT_EQ(outcome.status, 0) << outcome.err;
  }
};

TEST_F(OutsideGguf, LargerFilesReadAsInThePackageAndInTransformers) {
  if (!outside_python()) GTEST_SKIP() << "needs HARDWIRE_TEST_PYTHON";
  write_with_package({"larger", folder_.path()});
  expect_types(folder_.path());
  expect_models(folder_.path());
}

// Beside each GGUF file is the checkpoint as `transformers` has it in memory, with its experts stacked.
TEST_F(OutsideGguf, LargerFamiliesReadAsInTransformers) {
  if (!outside_python()) GTEST_SKIP() << "needs HARDWIRE_TEST_PYTHON";
  write_with_package({"larger", folder_.path()}, "write_gguf_families.py");
  expect_models(folder_.path(), "families.json", 22);
}

TEST_F(OutsideGguf, RealVocabulariesGiveTheIdsOfTheirTokenizerJson) {
  const auto book = outside_data("text/wiki.test.raw");
  if (!book || !outside_python() || !outside_hub()) GTEST_SKIP() << kOracleNeeds;
  const std::string texts[] = {read_text(*book), read_text(*outside_data("tokenizers/vectors/llama-spm.inp"))};
  for (const auto& [name, pre] : {std::pair("llama-spm", "spm"), std::pair("llama-bpe", "llama-bpe"),
                                  std::pair("qwen2", "qwen2"), std::pair("smollm2", "smollm")}) {
    const TempFolder original, converted;
    fs::create_symlink(vocabulary(name).value() / "tokenizer.json", original / "tokenizer.json");
    write_with_package({"vocabulary", folder_ / "a.gguf", original.path(), pre});
    for (const auto& [file, json] : gguf_text_files(GgufFile(folder_ / "a.gguf"))) write_file(converted / file, json);
    const Tokenizer ours(converted.path()), theirs(original.path());
    for (const std::string& whole : texts) {
      const std::string words = replace_all(whole.substr(0, whole.rfind('\n', 100'000)), "<unk>", "");
      const std::vector<int32_t> ids = theirs.encode(words, SpecialTokens::kOmit);
      EXPECT_TRUE(ours.encode(words, SpecialTokens::kOmit) == ids) << name;
      EXPECT_TRUE(ours.decode(ids) == theirs.decode(ids)) << name;
    }
  }
}

}  // namespace
}  // namespace hardwire::testing
