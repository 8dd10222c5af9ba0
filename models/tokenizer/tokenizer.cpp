#include "models/tokenizer/tokenizer.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "models/support/error.h"
#include "models/tokenizer/pipeline.h"
#include "models/tokenizer/unicode.h"

namespace hardwire {
namespace fs = std::filesystem;
namespace {

// Keeps positions within 32 bits, even after a normalizer has tripled the text.
constexpr size_t kMaxTextBytes = size_t{1} << 29;

bool is_present(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

void encode_words(const TokenizerPipeline& pipeline, std::string_view text, bool opens_text,
                  std::vector<int32_t>& ids) {
  std::vector<std::string> words{std::string(text)};
  for (const Splitter& split : pipeline.splitters) {
    std::vector<std::string> finer;
    for (const std::string& word : words) {
      std::ranges::move(split(word, opens_text && finer.empty()), std::back_inserter(finer));
    }
    words = std::move(finer);
  }
  for (const std::string& word : words) pipeline.bpe.encode(word, ids);
}

// Appends the ids of the added tokens in `text`, and leaves what lies between them to `encode_gap`.
template <typename EncodeGap>
void encode_around(const AddedTokens& tokens, std::string_view text, bool opens_text, std::vector<int32_t>& ids,
                   const EncodeGap& encode_gap) {
  for (const AddedTokens::Segment& segment : tokens.split(text)) {
    if (segment.id) {
      ids.push_back(*segment.id);
    } else {
      encode_gap(segment.text, opens_text);
    }
    opens_text = false;
  }
}

}  // namespace

Tokenizer::Tokenizer(const fs::path& folder) {
  if (!exists_in(folder)) {
    throw InputError(fmt::format("{} has no {}", folder.string(), kTokenizerFile),
                     "copy the model's tokenizer.json there; `transformers` writes one from a tokenizer.model with "
                     "AutoTokenizer.from_pretrained(folder).save_pretrained(folder)");
  }
  pipeline_ = std::make_shared<TokenizerPipeline>(read_pipeline(folder / kTokenizerFile));
}

bool Tokenizer::exists_in(const fs::path& folder) { return is_present(folder / kTokenizerFile); }

std::vector<fs::path> Tokenizer::files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const std::string_view name : {kTokenizerFile, kTokenizerConfigFile, kChatTemplateFile}) {
    if (is_present(folder / name)) files.push_back(folder / name);
  }
  return files;
}

std::vector<int32_t> Tokenizer::encode(std::string_view text, SpecialTokens special) const {
  if (text.size() > kMaxTextBytes) {
    throw InputError(fmt::format("the text has {} bytes, and the limit is {}", text.size(), kMaxTextBytes));
  }
  require_utf8(text, "the text");
  const TokenizerPipeline& pipeline = *pipeline_;
  std::vector<int32_t> ids;
  if (special == SpecialTokens::kAdd) ids = pipeline.ids_before;
  encode_around(pipeline.raw_tokens, text, true, ids, [&](std::string_view raw, bool raw_opens) {
    encode_around(pipeline.normalized_tokens, rewrite(pipeline.normalizers, raw), raw_opens, ids,
                  [&](std::string_view normalized, bool opens) { encode_words(pipeline, normalized, opens, ids); });
  });
  if (special == SpecialTokens::kAdd) ids.insert(ids.end(), pipeline.ids_after.begin(), pipeline.ids_after.end());
  return ids;
}

std::string Tokenizer::decode(std::span<const int32_t> ids) const {
  TextStream stream(*this);
  std::string text;
  for (const int32_t id : ids) text += stream.push(id);
  return text + stream.finish();
}

int32_t Tokenizer::id_count() const { return static_cast<int32_t>(pipeline_->bytes_of_id.size()); }

std::optional<int32_t> Tokenizer::bos_id() const {
  if (pipeline_->ids_before.empty()) return std::nullopt;
  return pipeline_->ids_before.front();
}

TextStream::TextStream(const Tokenizer& tokenizer, std::span<const int32_t> prompt) : pipeline_(tokenizer.pipeline_) {
  for (const int32_t id : prompt) push(id);
}

std::string TextStream::push(int32_t id) {
  if (id < 0 || id >= std::ssize(pipeline_->bytes_of_id)) return {};
  std::string_view bytes = pipeline_->bytes_of_id[id];
  if (bytes.empty()) return {};
  if (std::exchange(at_start_, false) && pipeline_->drops_opening_space && bytes[0] == ' ') bytes.remove_prefix(1);
  return take_characters(pending_ += bytes);
}

std::string TextStream::finish() { return std::exchange(pending_, {}).empty() ? "" : "\ufffd"; }

}  // namespace hardwire
