#include "models/tokenizer/pipeline.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "models/support/error.h"
#include "models/support/file.h"
#include "models/support/unicode.h"
#include "models/tokenizer/limits.h"

namespace hardwire {
namespace {

constexpr size_t kMaxTokenBytes = 16'384;
constexpr size_t kMaxAddedBytes = 4 * kMiB;      // All the added tokens together.
constexpr size_t kMaxDecodedBytes = 128 * kMiB;  // All the tokens together.

void index_tokens(TokenizerPipeline& pipeline) {
  size_t decoded_bytes = 0, added_bytes = 0;
  const auto decode = [&](int32_t id, const std::string& token, const std::vector<Rewriter>& steps) {
    if (id < 0 || id > kMaxTokenId) {
      throw InputError(
          fmt::format("the token `{}` has id {}, but ids must be from 0 to {}", shortened(token), id, kMaxTokenId));
    }
    check_limit("a token", token.size(), "bytes", kMaxTokenBytes);
    if (id >= std::ssize(pipeline.bytes_of_id)) pipeline.bytes_of_id.resize(id + 1);
    pipeline.bytes_of_id[id] = rewrite(steps, token).bytes();
    check_limit("the decoded vocabulary", decoded_bytes += pipeline.bytes_of_id[id].size(), "bytes or more",
                kMaxDecodedBytes);
  };
  for (const auto& [token, id] : pipeline.bpe.vocabulary()) decode(id, token, pipeline.decoders);

  for (const AddedToken& token : pipeline.added_tokens) {
    check_limit("a token", token.content.size(), "bytes", kMaxTokenBytes);
    require_utf8(token.content, "an added token");
    const std::string pattern = token.normalized ? rewrite(pipeline.normalizers, token.content).bytes() : token.content;
    check_limit("added_tokens", added_bytes += std::max(token.content.size(), pattern.size()), "bytes or more",
                kMaxAddedBytes);
    if (token.special) {
      decode(token.id, token.content, {});
      if (token.id >= std::ssize(pipeline.is_special)) pipeline.is_special.resize(token.id + 1);
      pipeline.is_special[token.id] = true;
    } else {
      decode(token.id, pattern, pipeline.decoders);
    }
    (token.normalized ? pipeline.normalized_tokens : pipeline.raw_tokens).add(pattern, token);
    if (!strip_front(token.content, is_white_space).empty()) {
      pipeline.visible_tokens.add(token.content, {.content = token.content, .id = token.id});
    }
  }
}

void check_ids(const TokenizerPipeline& pipeline) {
  const int64_t count = std::ssize(pipeline.bytes_of_id);
  const auto check = [&](const char* user, int32_t id) {
    if (id >= 0 && id < count) return;
    throw InputError(fmt::format("{} has the id {}, but the tokens' ids are from 0 to {}", user, id, count - 1));
  };
  for (const int32_t id : pipeline.ids_before) check("the post_processor", id);
  for (const int32_t id : pipeline.ids_after) check("the post_processor", id);
  if (pipeline.eos_id) check("the EOS token", *pipeline.eos_id);
}

}  // namespace

TokenizerPipeline::TokenizerPipeline(TokenizerDescription description) : TokenizerDescription(std::move(description)) {
  try {
    index_tokens(*this);
    check_ids(*this);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", source, error.what()), error.hint());
  }
}

}  // namespace hardwire
