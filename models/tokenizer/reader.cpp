#include "models/tokenizer/reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "models/support/error.h"
#include "models/support/file.h"
#include "models/support/json.h"
#include "models/support/unicode.h"
#include "models/tokenizer/files.h"
#include "models/tokenizer/limits.h"
#include "models/tokenizer/tokenizer_config.h"

namespace hardwire {
namespace {

constexpr size_t kMaxFileBytes = 128 * kMiB;
constexpr size_t kMaxSteps = 16;  // Of one section.
constexpr size_t kMaxStepTextBytes = 256;
constexpr size_t kMaxTemplateIds = 256;

[[noreturn]] void refuse(std::string_view setting, const Json& value, const std::string& hint) {
  throw InputError(fmt::format("{} {} is not supported", setting, shortened(value.dump(-1, ' ', true))), hint);
}

bool flag(const Json& object, const char* key, bool otherwise = false) {
  const Json& value = field(object, key);
  if (!value.is_null() && !value.is_boolean()) refuse(key, value, "it must be true or false");
  return value.is_null() ? otherwise : value.get<bool>();
}

std::string step_text(const Json& value) {
  auto text = value.get<std::string>();
  check_limit("a step's string", text.size(), "bytes", kMaxStepTextBytes);
  return text;
}

int32_t to_id(const Json& id) {
  if (!id.is_number_unsigned() || id.get<uint64_t>() > kMaxTokenId) {
    refuse("the token id", id, fmt::format("ids are whole numbers from 0 to {}", kMaxTokenId));
  }
  return id.get<int32_t>();
}

Bpe::Vocabulary read_vocabulary(const Json& vocab) {
  if (!vocab.is_object() || vocab.empty()) throw InputError("model.vocab holds no tokens");
  check_limit("model.vocab", vocab.size(), "tokens", kMaxTokenId);
  Bpe::Vocabulary vocabulary;
  vocabulary.reserve(vocab.size());
  for (const auto& [token, id] : vocab.get_ref<const Json::object_t&>()) vocabulary.emplace_back(token, to_id(id));
  return vocabulary;
}

Bpe::Merges read_merges(const Json& list) {
  if (!list.is_array()) refuse("model.merges", list, "it must be a list of merges");
  Bpe::Merges merges;
  merges.reserve(list.size());
  const auto text_of = [](const Json& value) -> std::string_view { return value.get_ref<const std::string&>(); };
  for (const Json& merge : list) {
    if (merge.is_array() && merge.size() == 2) {
      merges.emplace_back(text_of(merge[0]), text_of(merge[1]));
      continue;
    }
    const std::string_view text = merge.is_string() ? text_of(merge) : "";
    if (text.starts_with("#version")) continue;
    if (std::ranges::count(text, ' ') != 1) refuse("the merge", merge, R"(write it as "a b" or ["a", "b"])");
    merges.emplace_back(text.substr(0, text.find(' ')), text.substr(text.find(' ') + 1));
  }
  return merges;
}

// A section is null, one step, or a Sequence whose steps are under `list_key`.
std::vector<const Json*> steps_of(const Json& section, const char* list_key) {
  if (section.is_null()) return {};
  if (section.at("type") != "Sequence") return {&section};
  std::vector<const Json*> steps;
  for (const Json& part : section.at(list_key)) {
    std::ranges::copy(steps_of(part, list_key), std::back_inserter(steps));
    check_limit(fmt::format("the Sequence of {}", list_key), steps.size(), "steps or more", kMaxSteps);
  }
  return steps;
}

template <typename Visitor>
void for_each_step(const Json& section, const char* list_key, const Visitor& visit) {
  for (const Json* step : steps_of(section, list_key)) visit(step->at("type").get<std::string>(), *step);
}

Bpe read_model(const Json& model) {
  if (model.value("type", "BPE") != "BPE") refuse("the model", model.at("type"), "only BPE is implemented");
  for (const char* key : {"dropout", "continuing_subword_prefix", "end_of_word_suffix"}) {
    const Json& value = field(model, key);
    if (!value.is_null() && value != 0 && value != "") refuse(fmt::format("model.{}", key), value, "it must be null");
  }
  Bpe::Options options{.fuse_unk = flag(model, "fuse_unk"),
                       .byte_fallback = flag(model, "byte_fallback"),
                       .ignore_merges = flag(model, "ignore_merges")};
  if (!field(model, "unk_token").is_null()) options.unk_token = model.at("unk_token").get<std::string>();
  return {read_vocabulary(model.at("vocab")), read_merges(model.at("merges")), std::move(options)};
}

Rewriter read_replace(const Json& step) {
  const Json& pattern = step.at("pattern");
  const std::string from = pattern.contains("String") ? step_text(pattern.at("String")) : "";
  if (from.empty()) refuse("Replace with the pattern", pattern, "only a String is implemented");
  return replacing_rewriter(from, step_text(step.at("content")));
}

Rewriter read_normalizer(const std::string& type, const Json& step) {
  if (type == "NFC") return normalize_nfc;
  if (type == "Replace") return read_replace(step);
  if (type != "Prepend") refuse("the normalizer", type, "NFC, Prepend and Replace are implemented");
  return prepending_rewriter(step_text(step.at("prepend")));
}

Splitter read_metaspace(const Json& step) {
  const auto replacement = step.at("replacement").get<std::string>();
  if (replacement.empty() || first_character(replacement) != replacement) {
    refuse("the Metaspace replacement", replacement, "it must be one character");
  }
  const std::string name = step.value("prepend_scheme", step.value("add_prefix_space", true) ? "always" : "never");
  if (name != "always" && name != "first" && name != "never") {
    refuse("the prepend_scheme", name, "it must be always, first or never");
  }
  using enum PrependScheme;
  const PrependScheme scheme = name == "always" ? kAlways : name == "first" ? kFirst : kNever;
  return metaspace_splitter(replacement, scheme, flag(step, "split", true));
}

SplitBehavior read_behavior(const Json& name) {
  using enum SplitBehavior;
  if (name == "Removed") return kRemoved;
  if (name == "Isolated") return kIsolated;
  if (name == "MergedWithPrevious") return kMergedWithPrevious;
  if (name == "MergedWithNext") return kMergedWithNext;
  if (name == "Contiguous") return kContiguous;
  refuse("the behavior", name, "it must be Removed, Isolated, MergedWithPrevious, MergedWithNext or Contiguous");
}

Splitter read_pre_tokenizer(const std::string& type, const Json& step) {
  if (type == "ByteLevel") {
    return byte_level_splitter(step.at("add_prefix_space").get<bool>(), step.value("use_regex", true));
  }
  if (type == "Digits") {
    return regex_splitter(Regex(step.at("individual_digits").get<bool>() ? "\\p{N}" : "\\p{N}+"),
                          SplitBehavior::kIsolated);
  }
  if (type == "Punctuation") {  // Unicode's, and the symbols that ASCII counts as punctuation.
    return regex_splitter(Regex("[\\p{P}$+<=>^`|~]"), read_behavior(step.value("behavior", "Isolated")));
  }
  if (type == "Metaspace") return read_metaspace(step);
  if (type != "Split") {
    refuse("the pre_tokenizer", type, "ByteLevel, Digits, Metaspace, Punctuation and Split are implemented");
  }
  const SplitBehavior behavior = read_behavior(step.at("behavior"));
  const Json& pattern = step.at("pattern");
  return regex_splitter(pattern.contains("Regex") ? Regex(pattern.at("Regex").get<std::string>())
                                                  : Regex::literal(step_text(pattern.at("String"))),
                        behavior, flag(step, "invert"));
}

void read_post_processor(const std::string& type, const Json& step, TokenizerDescription& tokenizer) {
  if (type == "ByteLevel") return;  // It changes only offsets.
  if (type != "TemplateProcessing") {
    refuse("the post_processor", type, "ByteLevel and TemplateProcessing are implemented");
  }
  if (!tokenizer.ids_before.empty() || !tokenizer.ids_after.empty()) {
    refuse("a second post_processor", type, "join the two");
  }
  check_limit("the post_processor", step.at("single").size(), "items", kMaxTemplateIds);
  int texts = 0;
  for (const Json& item : step.at("single")) {
    if (item.contains("Sequence")) {
      ++texts;
      continue;
    }
    const Json& token = step.at("special_tokens").at(item.at("SpecialToken").at("id").get<std::string>());
    for (const Json& id : token.at("ids")) {
      (texts == 0 ? tokenizer.ids_before : tokenizer.ids_after).push_back(to_id(id));
    }
    check_limit("the post_processor", tokenizer.ids_before.size() + tokenizer.ids_after.size(), "ids or more",
                kMaxTemplateIds);
  }
  if (texts != 1) refuse("the post_processor's template", step.at("single"), "it must hold the text once");
}

// Decoding works on one token at a time. ByteLevel and Fuse join the tokens, so only Strip may come after them.
void read_decoder(const Json& decoder, TokenizerDescription& tokenizer) {
  const std::string hint =
      "ByteLevel is implemented, and so is Replace, ByteFallback, Fuse, Strip of one opening space";
  if (decoder.is_null()) refuse("the decoder", decoder, hint);
  std::vector<Rewriter>& steps = tokenizer.decoders;
  bool joined = false;
  for_each_step(decoder, "decoders", [&](const std::string& type, const Json& step) {
    if (type == "Replace" && steps.empty() && !joined) {
      steps.push_back(read_replace(step));
    } else if (type == "ByteFallback" && !joined) {
      steps.emplace_back(decode_byte_fallback);
    } else if (type == "ByteLevel" && steps.empty() && !joined) {
      steps.emplace_back(decode_byte_level);
      joined = true;
    } else if (type == "Fuse") {
      joined = true;
    } else if (type == "Strip" && joined && !tokenizer.drops_opening_space && step.at("content") == " " &&
               (step.at("start") == 0 || step.at("start") == 1) && step.at("stop") == 0) {
      tokenizer.drops_opening_space = step.at("start") == 1;
    } else {
      refuse("the decoder", step, hint);
    }
  });
}

// The added tokens of tokenizer.json and of the files beside it, by id.
std::map<int32_t, AddedToken> read_added_tokens(const Json& root, const TokenizerConfig& config, const Bpe& bpe) {
  std::vector<AddedToken> in_file;
  AddedTokenIds alone(bpe);
  for (const Json& entry : field(root, "added_tokens")) {
    AddedToken& token = in_file.emplace_back(read_added_token(entry));
    token.id = to_id(entry.at("id"));
    // The `tokenizers` library ignores the file's id and assigns its own, so a file that disagrees is ambiguous.
    if (const int32_t expected = alone.id_of(token.content); token.id != expected) {
      throw InputError(fmt::format("the added token `{}` has id {}, but its place in the vocabulary gives it {}",
                                   shortened(token.content), token.id, expected));
    }
  }
  std::map<int32_t, AddedToken> tokens;
  AddedTokenIds together(bpe);
  for (AddedToken& token : config.added_tokens(in_file)) {
    if (token.content.empty()) continue;
    token.id = to_id(static_cast<uint32_t>(together.id_of(token.content)));
    token.special = token.special || tokens[token.id].special;
    tokens[token.id] = token;
  }
  return tokens;
}

// `truncation` and `padding` are not read, because a plain call in `transformers` turns both off.
TokenizerDescription describe(const Json& root, const TokenizerConfig& config, const std::filesystem::path& path) {
  TokenizerDescription tokenizer{.source = path.string(), .splits_special_tokens = config.splits_special_tokens()};
  tokenizer.bpe = read_model(root.at("model"));
  for_each_step(field(root, "normalizer"), "normalizers", [&](const std::string& type, const Json& step) {
    tokenizer.normalizers.push_back(read_normalizer(type, step));
  });
  for_each_step(field(root, "pre_tokenizer"), "pretokenizers", [&](const std::string& type, const Json& step) {
    tokenizer.pre_tokenizers.push_back(read_pre_tokenizer(type, step));
  });
  read_decoder(field(root, "decoder"), tokenizer);
  const auto bos = config.named_token("bos_token"), eos = config.named_token("eos_token");
  for (auto& [id, token] : read_added_tokens(root, config, tokenizer.bpe)) {
    if (token.content == eos) tokenizer.eos_id = id;
    if (token.content == bos && config.always_adds_bos()) tokenizer.ids_before = {id};
    tokenizer.added_tokens.push_back(std::move(token));
  }
  if (config.always_adds_bos()) return tokenizer;
  for_each_step(field(root, "post_processor"), "processors",
                [&](const std::string& type, const Json& step) { read_post_processor(type, step, tokenizer); });
  return tokenizer;
}

}  // namespace

TokenizerDescription read_tokenizer(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / kTokenizerFile;
  if (!is_present(path)) {
    throw InputError(fmt::format("{} has no {}", folder.string(), kTokenizerFile),
                     "copy the model's tokenizer.json there; `transformers` writes one from a tokenizer.model with "
                     "AutoTokenizer.from_pretrained(folder).save_pretrained(folder)");
  }
  const std::string text = read_text(path, kMaxFileBytes);
  if (text.starts_with("version https://git-lfs")) {
    throw InputError(path.string() + " is a Git LFS pointer", "run git lfs pull");
  }
  Json root = parse_json(text, path.string());
  const TokenizerConfig config(folder);
  try {
    config.rebuild(root);
    return describe(root, config, path);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", path.string(), error.what()), error.hint());
  } catch (const Json::exception& error) {
    refuse_damaged(path, error);
  }
}

}  // namespace hardwire
