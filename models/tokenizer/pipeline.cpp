#include "models/tokenizer/pipeline.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "models/support/error.h"
#include "models/support/file.h"
#include "models/tokenizer/unicode.h"

namespace hardwire {
namespace {

using nlohmann::json;

constexpr int kMaxDepth = 100;
constexpr int32_t kMaxId = 1 << 21;

[[noreturn]] void refuse(std::string_view setting, const json& value, const std::string& hint) {
  const std::string shown = value.dump(-1, ' ', true).substr(0, 200);
  throw InputError(fmt::format("{} {} is not supported", setting, shown), hint);
}

// Null if it is absent.
const json& field(const json& object, const char* key) {
  static const json absent;
  return object.contains(key) ? object.at(key) : absent;
}

int32_t to_id(const json& id) {
  if (!id.is_number_unsigned() || id.get<uint64_t>() > kMaxId) {
    refuse("the token id", id, fmt::format("ids are whole numbers from 0 to {}", kMaxId));
  }
  return id.get<int32_t>();
}

// Takes model.vocab and model.merges out of the parser's stream, which spares building a tree of half a million nodes.
struct Tables {
  Bpe::Vocabulary vocabulary;
  Bpe::Merges merges;

  // Returns whether the tree keeps `item`.
  bool on_event(int depth, json::parse_event_t event, const json& item) {
    using Event = json::parse_event_t;
    if (depth > kMaxDepth) throw InputError(fmt::format("it nests more than {} levels deep", kMaxDepth));
    if (event == Event::key && depth <= 3) {
      (depth == 1 ? section_ : depth == 2 ? table_ : token_) = item.get_ref<const std::string&>();
      if (depth == 1) table_.clear();
    }
    if (depth < 3 || section_ != "model") return true;
    if (table_ == std::string_view("vocab")) {
      if (depth == 3 && event == Event::value) vocabulary.emplace_back(token_, to_id(item));
      return event != Event::key;
    }
    if (table_ != std::string_view("merges") || depth > 3 || (event != Event::value && event != Event::array_end)) {
      return true;
    }
    add_merge(item);
    return false;
  }

 private:
  void add_merge(const json& merge) {
    if (merge.is_array() && merge.size() == 2) {
      merges.emplace_back(merge[0].get<std::string>(), merge[1].get<std::string>());
      return;
    }
    const std::string text = merge.is_string() ? merge.get<std::string>() : "";
    if (text.starts_with("#version")) return;
    if (std::ranges::count(text, ' ') != 1) refuse("the merge", merge, R"(write it as "a b" or ["a", "b"])");
    merges.emplace_back(text.substr(0, text.find(' ')), text.substr(text.find(' ') + 1));
  }

  std::string section_, table_, token_;
};

// A section is null, one step, or a Sequence whose steps are under `list_key`.
void for_each_step(const json& section, const char* list_key,
                   const std::function<void(const std::string& type, const json& step)>& visit) {
  if (section.is_null()) return;
  const auto type = section.at("type").get<std::string>();
  if (type != "Sequence") return visit(type, section);
  for (const json& step : section.at(list_key)) for_each_step(step, list_key, visit);
}

Bpe read_model(const json& model, Tables tables) {
  if (model.value("type", "BPE") != "BPE") refuse("the model", model.at("type"), "only BPE is implemented");
  for (const char* key : {"dropout", "continuing_subword_prefix", "end_of_word_suffix"}) {
    const json& value = field(model, key);
    if (!value.is_null() && value != 0 && value != "") refuse(fmt::format("model.{}", key), value, "it must be null");
  }
  if (tables.vocabulary.empty() || !model.at("vocab").is_object()) throw InputError("model.vocab holds no tokens");
  if (model.at("merges") != json::array()) refuse("model.merges", model.at("merges"), "it must be a list of merges");
  Bpe::Options options{.fuse_unk = field(model, "fuse_unk") == true,
                       .byte_fallback = field(model, "byte_fallback") == true,
                       .ignore_merges = field(model, "ignore_merges") == true};
  if (const json& unknown = field(model, "unk_token"); !unknown.is_null())
    options.unk_token = unknown.get<std::string>();
  return {std::move(tables.vocabulary), tables.merges, std::move(options)};
}

Rewriter read_replace(const json& step) {
  const auto from = step.at("pattern").value("String", "");
  if (from.empty()) refuse("Replace with the pattern", step.at("pattern"), "only a String is implemented");
  return
      [from, to = step.at("content").get<std::string>()](std::string_view text) { return replace_all(text, from, to); };
}

Rewriter read_normalizer(const std::string& type, const json& step) {
  if (type == "NFC") return to_nfc;
  if (type == "Replace") return read_replace(step);
  if (type != "Prepend") refuse("the normalizer", type, "NFC, Prepend and Replace are implemented");
  return [prefix = step.at("prepend").get<std::string>()](std::string_view text) {
    return text.empty() ? "" : prefix + std::string(text);
  };
}

Splitter read_metaspace(const json& step) {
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
  return metaspace_splitter(replacement, scheme, field(step, "split") != false);
}

Splitter read_splitter(const std::string& type, const json& step) {
  if (type == "ByteLevel") {
    return byte_level_splitter(step.at("add_prefix_space").get<bool>(), step.value("use_regex", true));
  }
  if (type == "Digits")
    return isolating_splitter(Regex(step.at("individual_digits").get<bool>() ? "\\p{N}" : "\\p{N}+"));
  if (type == "Metaspace") return read_metaspace(step);
  if (type != "Split") refuse("the pre_tokenizer", type, "ByteLevel, Digits, Metaspace and Split are implemented");
  if (step.at("behavior") != "Isolated") refuse("the Split behavior", step.at("behavior"), "Isolated is implemented");
  const json& pattern = step.at("pattern");
  return isolating_splitter(pattern.contains("Regex") ? Regex(pattern.at("Regex").get<std::string>())
                                                      : Regex::literal(pattern.at("String").get<std::string>()));
}

void read_post_processor(const std::string& type, const json& step, TokenizerPipeline& pipeline) {
  if (type == "ByteLevel") return;  // It changes only offsets.
  if (type != "TemplateProcessing")
    refuse("the post_processor", type, "ByteLevel and TemplateProcessing are implemented");
  if (!pipeline.ids_before.empty() || !pipeline.ids_after.empty())
    refuse("a second post_processor", type, "join the two");
  int texts = 0;
  for (const json& item : step.at("single")) {
    if (item.contains("Sequence")) {
      ++texts;
      continue;
    }
    const json& token = step.at("special_tokens").at(item.at("SpecialToken").at("id").get<std::string>());
    for (const json& id : token.at("ids")) {
      if (to_id(id) >= std::ssize(pipeline.bytes_of_id)) refuse("the post_processor's id", id, "no token has it");
      (texts == 0 ? pipeline.ids_before : pipeline.ids_after).push_back(to_id(id));
    }
  }
  if (texts != 1) refuse("the post_processor's template", step.at("single"), "it must hold the text once");
}

// Returns the steps that act on one token. ByteLevel and Fuse join the tokens, and only Strip may come after that.
std::vector<Rewriter> read_decoder(const json& decoder, TokenizerPipeline& pipeline) {
  const std::string hint =
      "ByteLevel is implemented, and so is Replace, ByteFallback, Fuse, Strip of one opening space";
  if (decoder.is_null()) refuse("the decoder", decoder, hint);
  std::vector<Rewriter> steps;
  bool joined = false;
  for_each_step(decoder, "decoders", [&](const std::string& type, const json& step) {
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
               step.at("start") <= 1 && step.at("stop") == 0) {
      pipeline.drops_opening_space = step.at("start") == 1;
    } else {
      refuse("the decoder", step, hint);
    }
  });
  return steps;
}

void read_tokens(const json& root, TokenizerPipeline& pipeline) {
  const Bpe::Vocabulary& vocabulary = pipeline.bpe.vocabulary();
  const std::vector<Rewriter> decoder = read_decoder(field(root, "decoder"), pipeline);
  const auto spell = [&](size_t id, std::string bytes) {
    if (id >= pipeline.bytes_of_id.size()) pipeline.bytes_of_id.resize(id + 1);
    pipeline.bytes_of_id[id] = std::move(bytes);
  };
  for (const auto& [token, id] : vocabulary) spell(id, rewrite(decoder, token));

  auto next_id = static_cast<int32_t>(vocabulary.size());
  for (const json& entry : field(root, "added_tokens")) {
    AddedToken token{entry.at("content").get<std::string>(), to_id(entry.at("id")), entry.value("single_word", false),
                     entry.value("lstrip", false), entry.value("rstrip", false)};
    // The library numbers these tokens itself, so a file that disagrees with it has two meanings.
    const int32_t expected = pipeline.bpe.find(token.content).value_or(next_id);
    if (token.id != expected) {
      throw InputError(fmt::format("the added token `{}` has id {}, but its place in the vocabulary gives it {}",
                                   token.content, token.id, expected));
    }
    next_id = std::max(next_id, token.id + 1);
    const bool special = entry.value("special", false);
    const bool normalized = entry.value("normalized", !special);
    if (normalized) token.content = rewrite(pipeline.normalizers, token.content);
    spell(token.id, special ? "" : rewrite(decoder, token.content));
    (normalized ? pipeline.normalized_tokens : pipeline.raw_tokens).add(std::move(token));
  }
}

TokenizerPipeline parse_pipeline(std::string_view text) {
  if (text.starts_with("version https://git-lfs")) throw InputError("it is a Git LFS pointer", "run git lfs pull");
  Tables tables;
  const json root = json::parse(text, [&](int depth, json::parse_event_t event, const json& item) {
    return tables.on_event(depth, event, item);
  });
  for (const char* key : {"truncation", "padding"}) {
    if (!field(root, key).is_null()) refuse(key, root.at(key), "set it to null");
  }
  TokenizerPipeline pipeline;
  pipeline.bpe = read_model(root.at("model"), std::move(tables));
  for_each_step(field(root, "normalizer"), "normalizers", [&](const std::string& type, const json& step) {
    pipeline.normalizers.push_back(read_normalizer(type, step));
  });
  for_each_step(field(root, "pre_tokenizer"), "pretokenizers", [&](const std::string& type, const json& step) {
    pipeline.splitters.push_back(read_splitter(type, step));
  });
  read_tokens(root, pipeline);
  for_each_step(field(root, "post_processor"), "processors",
                [&](const std::string& type, const json& step) { read_post_processor(type, step, pipeline); });
  return pipeline;
}

}  // namespace

TokenizerPipeline read_pipeline(const std::filesystem::path& path) {
  const MappedFile file(path);
  try {
    return parse_pipeline(file.text());
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", path.string(), error.what()), error.hint());
  } catch (const json::exception& error) {
    refuse_damaged(path, error);
  }
}

void refuse_damaged(const std::filesystem::path& path, const std::exception& error) {
  std::string_view cause = error.what();
  if (cause.starts_with("[json.")) cause.remove_prefix(cause.find(' ') + 1);
  throw InputError(fmt::format("{} is damaged: {}", path.string(), cause.substr(0, 200)),
                   "download or export it again");
}

}  // namespace hardwire
