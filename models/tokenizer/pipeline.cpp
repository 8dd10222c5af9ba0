#include "models/tokenizer/pipeline.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <nlohmann/json.hpp>
#include <utility>

#include "models/support/error.h"
#include "models/support/file.h"
#include "models/support/json.h"
#include "models/tokenizer/limits.h"
#include "models/tokenizer/unicode.h"

namespace hardwire {
namespace {

constexpr size_t kMaxFileBytes = 128 * kMiB;
constexpr int32_t kMaxId = 1 << 21;
constexpr size_t kMaxTokenBytes = 16'384;
constexpr size_t kMaxAddedBytes = 4 * kMiB;  // All the added tokens together.
constexpr size_t kMaxSteps = 16;             // Of one section.
constexpr size_t kMaxStepTextBytes = 256;
constexpr size_t kMaxTemplateIds = 256;

[[noreturn]] void refuse(std::string_view setting, const Json& value, const std::string& hint) {
  throw InputError(fmt::format("{} {} is not supported", setting, shortened(value.dump(-1, ' ', true))), hint);
}

// Null if it is absent.
const Json& field(const Json& object, const char* key) {
  static const Json absent;
  return object.contains(key) ? object.at(key) : absent;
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
  if (!id.is_number_unsigned() || id.get<uint64_t>() > kMaxId) {
    refuse("the token id", id, fmt::format("ids are whole numbers from 0 to {}", kMaxId));
  }
  return id.get<int32_t>();
}

Bpe::Vocabulary read_vocabulary(const Json& vocab) {
  if (!vocab.is_object() || vocab.empty()) throw InputError("model.vocab holds no tokens");
  check_limit("model.vocab", vocab.size(), "tokens", kMaxId);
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
  if (type == "NFC") return to_nfc;
  if (type == "Replace") return read_replace(step);
  if (type != "Prepend") refuse("the normalizer", type, "NFC, Prepend and Replace are implemented");
  return [prefix = step_text(step.at("prepend"))](std::string_view text) {
    return text.empty() ? "" : prefix + std::string(text);
  };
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

Splitter read_splitter(const std::string& type, const Json& step) {
  if (type == "ByteLevel") {
    return byte_level_splitter(step.at("add_prefix_space").get<bool>(), step.value("use_regex", true));
  }
  if (type == "Digits") {
    return isolating_splitter(Regex(step.at("individual_digits").get<bool>() ? "\\p{N}" : "\\p{N}+"));
  }
  if (type == "Metaspace") return read_metaspace(step);
  if (type != "Split") refuse("the pre_tokenizer", type, "ByteLevel, Digits, Metaspace and Split are implemented");
  if (step.at("behavior") != "Isolated") refuse("the Split behavior", step.at("behavior"), "Isolated is implemented");
  const Json& pattern = step.at("pattern");
  return isolating_splitter(pattern.contains("Regex") ? Regex(pattern.at("Regex").get<std::string>())
                                                      : Regex::literal(step_text(pattern.at("String"))));
}

void read_post_processor(const std::string& type, const Json& step, TokenizerPipeline& pipeline) {
  if (type == "ByteLevel") return;  // It changes only offsets.
  if (type != "TemplateProcessing") {
    refuse("the post_processor", type, "ByteLevel and TemplateProcessing are implemented");
  }
  if (!pipeline.ids_before.empty() || !pipeline.ids_after.empty()) {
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
      if (to_id(id) >= std::ssize(pipeline.bytes_of_id)) refuse("the post_processor's id", id, "no token has it");
      (texts == 0 ? pipeline.ids_before : pipeline.ids_after).push_back(to_id(id));
    }
    check_limit("the post_processor", pipeline.ids_before.size() + pipeline.ids_after.size(), "ids or more",
                kMaxTemplateIds);
  }
  if (texts != 1) refuse("the post_processor's template", step.at("single"), "it must hold the text once");
}

// Returns the steps that act on one token. ByteLevel and Fuse join the tokens, and only Strip may come after that.
std::vector<Rewriter> read_decoder(const Json& decoder, TokenizerPipeline& pipeline) {
  const std::string hint =
      "ByteLevel is implemented, and so is Replace, ByteFallback, Fuse, Strip of one opening space";
  if (decoder.is_null()) refuse("the decoder", decoder, hint);
  std::vector<Rewriter> steps;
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
    } else if (type == "Strip" && joined && !pipeline.drops_opening_space && step.at("content") == " " &&
               (step.at("start") == 0 || step.at("start") == 1) && step.at("stop") == 0) {
      pipeline.drops_opening_space = step.at("start") == 1;
    } else {
      refuse("the decoder", step, hint);
    }
  });
  return steps;
}

void read_tokens(const Json& root, TokenizerPipeline& pipeline) {
  const Bpe::Vocabulary& vocabulary = pipeline.bpe.vocabulary();
  const std::vector<Rewriter> decoder = read_decoder(field(root, "decoder"), pipeline);
  size_t spelled_bytes = 0, added_bytes = 0;
  const auto spell = [&](size_t id, std::string_view token) {
    check_limit("a token", token.size(), "bytes", kMaxTokenBytes);
    if (id >= pipeline.bytes_of_id.size()) pipeline.bytes_of_id.resize(id + 1);
    pipeline.bytes_of_id[id] = rewrite(decoder, token);
    check_limit("the decoded vocabulary", spelled_bytes += pipeline.bytes_of_id[id].size(), "bytes or more",
                kMaxFileBytes);
  };
  for (const auto& [token, id] : vocabulary) spell(id, token);

  auto next_id = static_cast<int32_t>(vocabulary.size());
  for (const Json& entry : field(root, "added_tokens")) {
    AddedToken token{entry.at("content").get<std::string>(), to_id(entry.at("id")), entry.value("single_word", false),
                     entry.value("lstrip", false), entry.value("rstrip", false)};
    // The library numbers these tokens itself, so a file that disagrees with it has two meanings.
    const int32_t expected = pipeline.bpe.find(token.content).value_or(next_id);
    if (token.id != expected) {
      throw InputError(fmt::format("the added token `{}` has id {}, but its place in the vocabulary gives it {}",
                                   shortened(token.content), token.id, expected));
    }
    next_id = std::max(next_id, token.id + 1);
    const bool special = entry.value("special", false);
    const bool normalized = entry.value("normalized", !special);
    const size_t written_bytes = token.content.size();
    check_limit("a token", written_bytes, "bytes", kMaxTokenBytes);
    if (normalized) token.content = rewrite(pipeline.normalizers, token.content);
    check_limit("added_tokens", added_bytes += std::max(written_bytes, token.content.size()), "bytes or more",
                kMaxAddedBytes);
    spell(token.id, special ? "" : token.content);
    (normalized ? pipeline.normalized_tokens : pipeline.raw_tokens).add(token);
  }
}

TokenizerPipeline pipeline_of(const Json& root, const std::filesystem::path& path) {
  for (const char* key : {"truncation", "padding"}) {
    if (!field(root, key).is_null()) refuse(key, root.at(key), "set it to null");
  }
  TokenizerPipeline pipeline{.path = path};
  pipeline.bpe = read_model(root.at("model"));
  for_each_step(field(root, "normalizer"), "normalizers", [&](const std::string& type, const Json& step) {
    pipeline.normalizers.push_back(read_normalizer(type, step));
  });
  for_each_step(field(root, "pre_tokenizer"), "pretokenizers", [&](const std::string& type, const Json& step) {
    pipeline.splitters.push_back(read_splitter(type, step));
  });
  read_tokens(root, pipeline);
  for_each_step(field(root, "post_processor"), "processors",
                [&](const std::string& type, const Json& step) { read_post_processor(type, step, pipeline); });
  return pipeline;
}

}  // namespace

TokenizerPipeline read_pipeline(const std::filesystem::path& path) {
  const std::string text = read_text(path, kMaxFileBytes);
  if (text.starts_with("version https://git-lfs")) {
    throw InputError(path.string() + " is a Git LFS pointer", "run git lfs pull");
  }
  const Json root = parse_json(text, path.string());
  try {
    return pipeline_of(root, path);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", path.string(), error.what()), error.hint());
  } catch (const Json::exception& error) {
    refuse_damaged(path, error);
  }
}

void refuse_damaged(const std::filesystem::path& path, const std::exception& error) {
  std::string_view cause = error.what();
  if (cause.starts_with("[json.")) cause.remove_prefix(cause.find(' ') + 1);
  throw InputError(fmt::format("{} is damaged: {}", path.string(), shortened(cause)), "download or export it again");
}

}  // namespace hardwire
