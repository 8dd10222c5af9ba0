#include "models/tokenizer/tokenizer.h"

#include <fmt/core.h>

#include <utility>

#include "models/support/error.h"
#include "models/support/unicode.h"
#include "models/tokenizer/files.h"
#include "models/tokenizer/limits.h"
#include "models/tokenizer/pipeline.h"
#include "models/tokenizer/reader.h"

namespace hardwire {
namespace fs = std::filesystem;
namespace {

// Takes one text through the pipeline a word at a time, so that no list of words is ever held in memory.
class Encoder {
 public:
  Encoder(const TokenizerPipeline& pipeline, const TaintedText& text, const std::set<std::string>& control_tokens,
          std::vector<int32_t>& ids)
      : pipeline_(pipeline), text_(text), control_tokens_(control_tokens), ids_(ids), budget_(text.size()) {}

  void run() {
    around(pipeline_.raw_tokens, text_, true, [&](TaintedText raw, bool raw_opens) {
      around(pipeline_.normalized_tokens, rewrite(pipeline_.normalizers, std::move(raw)), raw_opens,
             [&](const TaintedText& normalized, bool opens) {
               gap_is_tainted_ = normalized.is_tainted(normalized.bytes());
               split_from(0, normalized.bytes(), opens);
             });
    });
  }

 private:
  // Appends the ids of the added tokens in `text`, and calls `encode_gap` on the text between them.
  template <typename EncodeGap>
  void around(const AddedTokens& tokens, const TaintedText& text, bool opens_text, const EncodeGap& encode_gap) {
    tokens.split(text, pipeline_.splits_special_tokens, control_tokens_, budget_,
                 [&](const AddedTokens::Segment& segment) {
                   if (segment.token) {
                     check_growth(text_.size(), ++encoded_bytes_);
                     ids_.push_back(segment.token->id);
                   } else {
                     encode_gap(text.slice(segment.text), opens_text);
                   }
                   opens_text = false;
                 });
  }

  void split_from(size_t splitter, std::string_view piece, bool opens_text) {
    if (piece.empty()) return;
    check_growth(text_.size(), encoded_bytes_ + piece.size());
    if (splitter == pipeline_.pre_tokenizers.size()) {
      encoded_bytes_ += piece.size();
      // If a special token is also in the vocabulary, the merges could rebuild it from a user's text.
      static const std::vector<bool> none;
      return pipeline_.bpe.encode(piece, gap_is_tainted_ ? pipeline_.is_special : none, ids_);
    }
    pipeline_.pre_tokenizers[splitter](piece, opens_text, budget_, [&](std::string_view word) {
      split_from(splitter + 1, word, std::exchange(opens_text, false));
    });
  }

  const TokenizerPipeline& pipeline_;
  const TaintedText& text_;
  const std::set<std::string>& control_tokens_;
  std::vector<int32_t>& ids_;
  StepBudget budget_;
  size_t encoded_bytes_ = 0;  // An added token counts as one byte.
  bool gap_is_tainted_ = false;
};

void append_ids(const TokenizerPipeline& pipeline, const TaintedText& text, const std::set<std::string>& control_tokens,
                std::vector<int32_t>& ids) {
  require_utf8(text.bytes(), "the text");
  try {
    Encoder(pipeline, text, control_tokens, ids).run();
  } catch (const InputError& error) {
    throw InputError(fmt::format("{} cannot encode this text: {}", pipeline.source, error.what()), error.hint());
  }
}

}  // namespace

Tokenizer::Tokenizer(TokenizerDescription description)
    : pipeline_(std::make_shared<TokenizerPipeline>(std::move(description))) {}

Tokenizer::Tokenizer(const fs::path& folder) : Tokenizer(read_tokenizer(folder)) {}

bool Tokenizer::exists_in(const fs::path& folder) { return is_present(folder / kTokenizerFile); }

std::vector<fs::path> Tokenizer::files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const std::string_view name : kTokenizerFolderFiles) {
    if (is_present(folder / name)) files.push_back(folder / name);
  }
  return files;
}

std::vector<int32_t> Tokenizer::encode(std::string_view text, SpecialTokens special) const {
  check_limit("the text", text.size(), "bytes", kMaxEncodedBytes);
  const TokenizerPipeline& pipeline = *pipeline_;
  std::vector<int32_t> ids;
  if (special == SpecialTokens::kAdd) ids = pipeline.ids_before;
  append_ids(pipeline, std::string(text), {}, ids);
  if (special == SpecialTokens::kAdd) ids.insert(ids.end(), pipeline.ids_after.begin(), pipeline.ids_after.end());
  return ids;
}

std::vector<int32_t> Tokenizer::encode_chat(const TaintedText& text,
                                            const std::set<std::string>& control_tokens) const {
  std::vector<int32_t> ids;
  append_ids(*pipeline_, text, control_tokens, ids);
  return ids;
}

std::set<std::string> Tokenizer::added_tokens_in(const std::string& text) const {
  std::set<std::string> found;
  StepBudget budget(text.size());
  pipeline_->visible_tokens.split(text, false, {}, budget, [&](const AddedTokens::Segment& segment) {
    if (segment.token) found.insert(segment.token->content);
  });
  return found;
}

std::string Tokenizer::decode(std::span<const int32_t> ids) const {
  TextStream stream(*this);
  std::string text;
  for (const int32_t id : ids) text += stream.push(id);
  return text + stream.finish();
}

std::string_view Tokenizer::token_bytes(int32_t id) const {
  if (id < 0 || id >= id_count()) return {};
  return pipeline_->bytes_of_id[id];
}

std::string Tokenizer::token_text(int32_t id) const {
  std::string bytes(token_bytes(id));
  const std::string text = take_characters(bytes);
  return bytes.empty() ? text : text + "\ufffd";
}

int32_t Tokenizer::id_count() const { return static_cast<int32_t>(pipeline_->bytes_of_id.size()); }

std::optional<int32_t> Tokenizer::bos_id() const {
  if (pipeline_->ids_before.empty()) return std::nullopt;
  return pipeline_->ids_before.front();
}

std::optional<int32_t> Tokenizer::eos_id() const { return pipeline_->eos_id; }

TextStream::TextStream(const Tokenizer& tokenizer, std::span<const int32_t> prompt) : pipeline_(tokenizer.pipeline_) {
  for (const int32_t id : prompt) push(id);
}

std::string TextStream::push(int32_t id) {
  if (id < 0 || id >= std::ssize(pipeline_->bytes_of_id)) return {};
  if (id < std::ssize(pipeline_->is_special) && pipeline_->is_special[id]) return {};
  std::string_view bytes = pipeline_->bytes_of_id[id];
  if (bytes.empty()) return {};
  if (std::exchange(at_start_, false) && pipeline_->drops_opening_space && bytes[0] == ' ') bytes.remove_prefix(1);
  return take_characters(pending_ += bytes);
}

std::string TextStream::finish() { return std::exchange(pending_, {}).empty() ? "" : "\ufffd"; }

}  // namespace hardwire
