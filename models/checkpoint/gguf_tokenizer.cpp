#include "models/checkpoint/gguf_tokenizer.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <tuple>
#include <utility>
#include <vector>

#include "models/support/model_files.h"
#include "models/support/step_budget.h"
#include "models/support/unicode.h"
#include "models/tokenizer/split_patterns.h"
#include "models/tokenizer/tokenizer_class.h"

namespace hardwire {
namespace {

constexpr char kModelKey[] = "tokenizer.ggml.model";
constexpr char kPreKey[] = "tokenizer.ggml.pre";
constexpr char kTokensKey[] = "tokenizer.ggml.tokens";
constexpr char kTypesKey[] = "tokenizer.ggml.token_type";
constexpr char kScoresKey[] = "tokenizer.ggml.scores";
constexpr char kMergesKey[] = "tokenizer.ggml.merges";
constexpr char kOtherFile[] = "a newer conversion of the model, or its safetensors checkpoint";
constexpr size_t kMaxVocabularyBytes = 32 * kMiB;
constexpr size_t kMaxPieceBytes = 256;  // Finding a piece's merges takes quadratic time.
constexpr size_t kMaxMerges = 1'000'000;

enum TokenType { kNormal = 1, kUnknown, kControl, kUserDefined, kUnused };

// The converter stores one EOS and drops generation_config.json's others, so llama.cpp knows these by their text.
constexpr std::string_view kStopTokens[] = {"</s>",       "<|endoftext|>", "<|end_of_text|>", "<|eot_id|>",
                                            "<|eom_id|>", "<|im_end|>",    "<|end|>",         "<end_of_turn>",
                                            "<|return|>", "<|call|>",      "<EOT>",           "<｜end▁of▁sentence｜>"};

constexpr std::string_view kGpt4oWords =
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+(?i:'s|'t|'re|'ve|'m|'ll|'d)?|)"
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?|)"
    R"(\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+)";

constexpr std::string_view kDeepseekWords =
    R"([!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+|)"
    R"( ?[\p{P}\p{S}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr std::string_view kHanAndKana = "[\u4e00-\u9fa5\u3040-\u309f\u30a0-\u30ff]+";

// The steps of a tokenizer.json that tokenizer.ggml.pre stands for. With no pattern, the words are GPT-2's.
struct PreTokenizer {
  std::vector<std::string> names;
  std::vector<std::string_view> patterns;  // Each splits what those before it left.
  bool splits_digits = false, normalizes = false, ignores_merges = false, adds_bos = false;
};
const PreTokenizer kPreTokenizers[] = {
    {.names = {"llama-bpe", "llama3", "llama-v3"},
     .patterns = {kLlama3Words},
     .ignores_merges = true,
     .adds_bos = true},
    {.names = {"dbrx", "smaug-bpe"}, .patterns = {kLlama3Words}},
    {.names = {"glm4"}, .patterns = {kLlama3Words}, .ignores_merges = true},
    {.names = {"gpt-4o"}, .patterns = {kGpt4oWords}},
    {.names = {"deepseek-v3"}, .patterns = {R"(\p{N}{1,3})", kHanAndKana, kDeepseekWords}},
    {.names = {"qwen2", "deepseek-r1-qwen"}, .patterns = {kQwenWords}, .normalizes = true},
    {.names = {"tekken"}, .patterns = {kTekkenWords}, .ignores_merges = true, .adds_bos = true},
    {.names = {"smollm", "refact", "starcoder"}, .splits_digits = true},
    {.names = {"gpt-2"}}};

struct Vocabulary {
  explicit Vocabulary(const GgufFile& file) : tokens(file.strings(kTokensKey)), types(file.numbers(kTypesKey)) {
    if (types.empty()) types.assign(tokens.size(), kNormal);
    if (types.size() != tokens.size()) file.metadata().refuse(kTypesKey, "it must have an item for each token");
    // Some conversions give the end of a turn the wrong type, which llama.cpp corrects too.
    for (size_t id = 0; id < tokens.size(); ++id) {
      if (is(id, kUserDefined) && std::ranges::count(kStopTokens, tokens[id]) > 0) types[id] = kControl;
    }
  }
  bool is_special(size_t id) const { return types[id] == int{kControl} || types[id] == int{kUnknown}; }
  bool is(size_t id, TokenType type) const { return types[id] == int{type}; }

  std::vector<std::string_view> tokens;
  std::vector<double> types;
};

using TokenIds = std::map<std::string_view, int>;

// Leaves out the tokens that only pad the embedding, so that the chip never samples them.
TokenIds index_tokens(const GgufFile& file, const Vocabulary& vocabulary) {
  int count = static_cast<int>(vocabulary.tokens.size());
  while (count > 0 && vocabulary.is(count - 1, kUnused)) --count;
  TokenIds ids;
  size_t bytes = 0;
  for (int id = 0; id < count; ++id) {
    const std::string_view token = vocabulary.tokens[id];
    check_limit(file.name() + ": the vocabulary", bytes += token.size(), "bytes or more", kMaxVocabularyBytes);
    if (token.empty() || ids.emplace(token, id).second) continue;
    throw InputError(fmt::format("{} has the token `{}` twice", file.name(), shortened(token)), kOtherFile);
  }
  return ids;
}

// SentencePiece joins the two neighbours that make the piece with the best score. Among equal scores it takes the
// leftmost, which in a run of spaces is the longest.
Json merges_by_score(const GgufFile& file, const Vocabulary& vocabulary, const TokenIds& ids) {
  std::vector<double> scores = file.numbers(kScoresKey);
  if (scores.size() != vocabulary.tokens.size() ||
      std::ranges::any_of(scores, [](double x) { return std::isnan(x); })) {
    file.metadata().refuse(kScoresKey, "it must have a number for each token");
  }
  // A conversion from tokenizer.json alone gives every token one score. The order of the ids is then the best guide.
  if (std::ranges::min(scores) == std::ranges::max(scores)) {
    for (int id = 0; double& score : scores) score = -id++;
  }
  std::vector<std::tuple<double, size_t, size_t, std::string_view>> ranked;
  for (const auto& [piece, id] : ids) {
    if (!vocabulary.is(id, kNormal)) continue;
    check_limit(file.name() + ": a piece", piece.size(), "bytes", kMaxPieceBytes);
    for (size_t cut = 1; cut < piece.size(); ++cut) {
      if (!ids.contains(piece.substr(0, cut)) || !ids.contains(piece.substr(cut))) continue;
      ranked.emplace_back(scores[id], cut, piece.size(), piece);
    }
    check_limit(file.name() + ": the vocabulary", ranked.size(), "merges or more", kMaxMerges);
  }
  std::sort(ranked.begin(), ranked.end(), std::greater());
  Json merges = Json::array();
  for (const auto& [score, cut, size, piece] : ranked) {
    merges.push_back(Json::array({piece.substr(0, cut), piece.substr(cut)}));
  }
  return merges;
}

// Both functions set the steps, and return whether a text gets BOS where the file does not say.
bool describe_sentencepiece(const Fields& metadata, Json& tokenizer) {
  const bool adds_space = metadata.flag("tokenizer.ggml.add_space_prefix", true);
  Json steps = Json::array();
  if (adds_space) steps.push_back({{"type", "Prepend"}, {"prepend", "▁"}});
  steps.push_back({{"type", "Replace"}, {"pattern", {{"String", " "}}}, {"content", "▁"}});
  tokenizer["normalizer"] = {{"type", "Sequence"}, {"normalizers", steps}};
  tokenizer["decoder"] = byte_fallback_decoder(adds_space);
  tokenizer["model"].update({{"byte_fallback", true}, {"fuse_unk", true}});
  return true;
}

bool describe_byte_level(const Fields& metadata, Json& tokenizer) {
  const PreTokenizer* pre = nullptr;
  std::vector<std::string> names;
  for (const PreTokenizer& known : kPreTokenizers) {
    if (std::ranges::count(known.names, metadata.text(kPreKey)) > 0) pre = &known;
    names.push_back(join(known.names));
  }
  if (!pre) metadata.refuse(kPreKey, "it must be one of " + join(names), kOtherFile);
  const Json bytes = {{"type", "ByteLevel"},
                      {"add_prefix_space", false},
                      {"trim_offsets", false},
                      {"use_regex", pre->patterns.empty()}};
  Json steps = Json::array();
  if (pre->splits_digits) steps.push_back({{"type", "Digits"}, {"individual_digits", true}});
  for (const std::string_view pattern : pre->patterns) steps.push_back(split_step(pattern));
  steps.push_back(bytes);
  if (pre->normalizes) tokenizer["normalizer"] = {{"type", "NFC"}};
  tokenizer["pre_tokenizer"] = {{"type", "Sequence"}, {"pretokenizers", steps}};
  tokenizer["decoder"] = bytes;
  tokenizer["model"]["ignore_merges"] = pre->ignores_merges;
  return pre->adds_bos;
}

Json post_processor(const Vocabulary& vocabulary, std::optional<int> before, std::optional<int> after) {
  Json single = Json::array(), special_tokens = Json::object();
  const auto add = [&](int id) {
    const std::string token(vocabulary.tokens[id]);
    single.push_back({{"SpecialToken", {{"id", token}, {"type_id", 0}}}});
    special_tokens[token] = {{"id", token}, {"ids", Json::array({id})}, {"tokens", Json::array({token})}};
  };
  if (before) add(*before);
  single.push_back({{"Sequence", {{"id", "A"}, {"type_id", 0}}}});
  if (after) add(*after);
  Json pair = single;
  pair.push_back({{"Sequence", {{"id", "B"}, {"type_id", 1}}}});
  return {{"type", "TemplateProcessing"}, {"single", single}, {"pair", pair}, {"special_tokens", special_tokens}};
}

Json describe_tokenizer(const GgufFile& file, const Vocabulary& vocabulary, const GgufSpecialIds& special) {
  const Fields metadata = file.metadata();
  const bool is_sentencepiece = metadata.text(kModelKey) == "llama";
  if (!is_sentencepiece && metadata.text(kModelKey) != "gpt2") {
    metadata.refuse(kModelKey, "only llama (SentencePiece) and gpt2 (byte-level BPE) are supported", kOtherFile);
  }
  for (const char* key : {"tokenizer.ggml.remove_extra_whitespaces", "tokenizer.ggml.precompiled_charsmap"}) {
    if (metadata.is_set(key)) metadata.refuse(key, "this key is not supported", kOtherFile);
  }
  Json tokenizer = {{"version", "1.0"}, {"model", {{"type", "BPE"}}}};
  const bool usually_adds_bos = (is_sentencepiece ? describe_sentencepiece : describe_byte_level)(metadata, tokenizer);
  tokenizer["post_processor"] = post_processor(
      vocabulary, metadata.flag("tokenizer.ggml.add_bos_token", usually_adds_bos) ? special.bos : std::nullopt,
      metadata.flag("tokenizer.ggml.add_eos_token") ? special.eos : std::nullopt);

  const TokenIds ids = index_tokens(file, vocabulary);
  Json::object_t vocab;
  vocab.reserve(ids.size());
  Json added = Json::array();
  const bool is_phi3 = is_sentencepiece && metadata.text("general.architecture") == "phi3";
  for (int id = 0; id < special.count; ++id) {
    const std::string_view token = vocabulary.tokens[id];
    if (const auto found = ids.find(token); found == ids.end() || found->second != id) continue;
    require_utf8(token, fmt::format("{}: token {}", file.name(), id));
    vocab.emplace_back(token, id);  // Json's own insertion takes linear time.
    if (!vocabulary.is_special(id) && !vocabulary.is(id, kUserDefined)) continue;
    Json entry = {{"id", id}, {"content", token}, {"special", vocabulary.is_special(id)}};
    for (const char* option : {"single_word", "lstrip", "normalized"}) entry[option] = false;
    // The converter drops that Phi-3's own tokens swallow the spaces after them.
    entry["rstrip"] = is_phi3 && token != "<unk>" && token != "<s>" && token != "<|endoftext|>";
    added.push_back(std::move(entry));
  }
  tokenizer["added_tokens"] = std::move(added);

  Json& model = tokenizer["model"];
  if (is_sentencepiece && special.unknown) model["unk_token"] = vocabulary.tokens[*special.unknown];
  const std::vector<std::string_view> merges = file.strings(kMergesKey);
  if (!is_sentencepiece && !metadata.find(kMergesKey)) metadata.refuse(kMergesKey, "BPE needs merges", kOtherFile);
  check_limit(file.name() + ": the vocabulary", merges.size(), "merges", kMaxMerges);
  model["merges"] = is_sentencepiece && merges.empty() ? merges_by_score(file, vocabulary, ids) : Json(merges);
  model["vocab"] = std::move(vocab);
  return tokenizer;
}

Json describe_config(const Fields& metadata, const Vocabulary& vocabulary, const GgufSpecialIds& special) {
  Json config = {{"tokenizer_class", "TokenizersBackend"}};
  for (const auto& [name, id] : {std::pair("bos_token", special.bos), std::pair("eos_token", special.eos),
                                 std::pair("unk_token", special.unknown), std::pair("pad_token", special.padding)}) {
    if (!id || vocabulary.is(*id, kUnused)) continue;
    // A named token becomes special, which must not happen to ordinary text, such as a `!` that is used for padding.
    const std::string_view token = vocabulary.tokens[*id];
    if (!vocabulary.is(*id, kNormal) || (token.starts_with('<') && token.ends_with('>'))) config[name] = token;
  }
  constexpr std::string_view kTemplateKey = "tokenizer.chat_template";
  Json templates = Json::array();
  for (const auto& [key, text] : metadata.object().items()) {
    if (!(key + ".").starts_with(std::string(kTemplateKey) + ".")) continue;
    const std::string name = key == kTemplateKey ? "default" : key.substr(kTemplateKey.size() + 1);
    templates.push_back({{"name", name}, {"template", metadata.text(key.c_str())}});
  }
  const bool is_plain = templates.size() == 1 && templates[0]["name"] == "default";
  if (!templates.empty()) config["chat_template"] = is_plain ? templates[0]["template"] : templates;
  return config;
}

Json describe_generation(const Fields& metadata, const GgufSpecialIds& special) {
  Json config = {{"eos_token_id", special.stops}};
  for (const auto& [key, name] :
       {std::pair("temp", "temperature"), std::pair("top_k", "top_k"), std::pair("top_p", "top_p"),
        std::pair("min_p", "min_p"), std::pair("penalty_repeat", "repetition_penalty")}) {
    if (const Json* value = metadata.find(fmt::format("general.sampling.{}", key).c_str())) config[name] = *value;
  }
  return config;
}

}  // namespace

GgufSpecialIds gguf_special_ids(const GgufFile& file) {
  const Fields metadata = file.metadata();
  const Vocabulary vocabulary(file);
  GgufSpecialIds ids{.count = static_cast<int>(vocabulary.tokens.size())};
  const bool is_sentencepiece = metadata.text(kModelKey) == "llama";
  // Like llama.cpp, this passes over an id that no token has.
  const auto id_of = [&](const char* name, int in_sentencepiece = -1) -> std::optional<int> {
    const std::vector<int> given =
        metadata.token_ids(fmt::format("tokenizer.ggml.{}_token_id", name).c_str(), ids.count);
    if (!given.empty()) return given.front();
    if (is_sentencepiece && in_sentencepiece >= 0 && in_sentencepiece < ids.count) return in_sentencepiece;
    return std::nullopt;
  };
  ids.unknown = id_of("unknown", 0);
  ids.bos = id_of("bos", 1);
  ids.eos = id_of("eos", 2);
  ids.padding = id_of("padding");
  for (const std::optional<int>& id : {ids.eos, id_of("eot"), id_of("eom")}) {
    if (id) ids.stops.insert(*id);
  }
  // In gpt-oss's format, <|end|> closes each message of a reply, and <|return|> the reply.
  const bool ends_with_return =
      std::ranges::count(vocabulary.tokens, "<|return|>") > 0 && std::ranges::count(vocabulary.tokens, "<|call|>") > 0;
  for (int id = 0; id < ids.count; ++id) {
    if (ends_with_return && vocabulary.tokens[id] == "<|end|>") continue;
    if (vocabulary.is(id, kControl) && std::ranges::count(kStopTokens, vocabulary.tokens[id]) > 0) ids.stops.insert(id);
  }
  return ids;
}

std::map<std::string, std::string> gguf_text_files(const GgufFile& file) {
  const Vocabulary vocabulary(file);
  if (vocabulary.tokens.empty()) return {};
  const GgufSpecialIds special = gguf_special_ids(file);
  return {{std::string(kTokenizerFile), to_text(describe_tokenizer(file, vocabulary, special))},
          {std::string(kTokenizerConfigFile), to_text(describe_config(file.metadata(), vocabulary, special))},
          {std::string(kGenerationConfigFile), to_text(describe_generation(file.metadata(), special))}};
}

}  // namespace hardwire
