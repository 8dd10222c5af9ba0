#include "compiler/quantize/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <span>

#include "compiler/interpret/reference.h"
#include "compiler/quantize/distribution.h"
#include "compiler/quantize/error_context.h"
#include "compiler/quantize/passages.h"
#include "models/support/error.h"
#include "models/support/integers.h"
#include "models/support/progress.h"
#include "models/support/random.h"

namespace hardwire {
namespace {

constexpr int kSequenceTokens = 256, kPiecesInSequence = 2, kMostPiecesAtOnce = 512;
constexpr int kSampledTokens = 4096, kMostSampledTokens = 32768;
constexpr int kFewestSequences = 4, kMostSequences = 128;  // From a file.
constexpr int64_t kCacheBytes = int64_t{4} << 30;

bool has_tokenizer(const Model& model) { return !model.folder.empty() && Tokenizer::exists_in(model.folder); }

// What each piece of text starts with. Without a tokenizer, that is BOS or a random token. Where BOS is optional, as
// in a chat model whose BOS opens a turn, one piece in eight starts with it alone.
std::vector<std::vector<int>> first_tokens(const Model& model, int pieces, Random& random) {
  constexpr int kBosEvery = 8;
  const int bos = model.shape.bos_id, vocabulary = model.shape.vocabulary;
  const std::optional<Tokenizer> tokenizer =
      has_tokenizer(model) ? std::optional(Tokenizer(model.folder)) : std::nullopt;
  std::vector<std::vector<int>> firsts(pieces);
  for (size_t piece = 0, next = 0; std::vector<int> & tokens : firsts) {
    if (tokenizer && ++piece % kBosEvery != 0)
      tokens = tokenizer->encode(openings()[next++ % openings().size()], SpecialTokens::kAdd);
    std::erase_if(tokens, [&](int id) { return id >= vocabulary; });
    if (tokens.empty()) tokens.push_back(bos >= 0 ? bos : static_cast<int>(random.between(0, vocabulary - 1)));
  }
  return firsts;
}

// An attention step caches at most its inputs but the query. A recurrent state is about as large as so many positions.
int64_t cache_bytes_per_token(const Graph& graph) {
  int64_t values = 0;
  for (const Step& step : graph.steps) {
    if (step.state < 0) continue;
    for (const int input : std::span(step.inputs).subspan(1)) values += graph.steps[input].width;
  }
  return values * int64_t{sizeof(float)};
}

std::vector<int> encode(const Tokenizer& tokenizer, const std::string& text, const std::string& source) {
  return with_error_context(source, [&] { return tokenizer.encode(text, SpecialTokens::kOmit); });
}

}  // namespace

int sequence_length(const NetworkShape& shape) { return std::clamp(shape.max_positions, 2, kSequenceTokens); }

int sequences_to_sample(const NetworkShape& shape, int tokens) {
  if (tokens > 0) return static_cast<int>(ceil_div(tokens, sequence_length(shape)));
  // Every matrix, and the average expert, should meet as many tokens as it has columns.
  int64_t needed = 0;
  const Graph graph = graph_of(shape);
  for (const Matrix& matrix : graph.matrices)
    needed = std::max(needed, int64_t{matrix.columns} * matrix.copies / matrix.active);
  return static_cast<int>(std::min<int64_t>(round_up(needed, kSampledTokens), kMostSampledTokens) /
                          sequence_length(shape));
}

std::vector<int> short_text(const Model& model, const char* passage, int length) {
  std::vector<int> text, tokens;
  std::optional<int> bos;
  if (has_tokenizer(model)) {
    const Tokenizer tokenizer(model.folder);
    text = tokenizer.encode(passage, SpecialTokens::kOmit);
    bos = tokenizer.bos_id();
  }
  std::erase_if(text, [&](int id) { return id >= model.shape.vocabulary; });
  Random random(std::strlen(passage));
  for (size_t next = 0; std::ssize(tokens) < int64_t{kShortTextSequences} * length;) {
    if (bos && tokens.size() % length == 0) {
      tokens.push_back(*bos);
    } else {
      tokens.push_back(text.empty() ? static_cast<int>(random.between(0, model.shape.vocabulary - 1))
                                    : text[next++ % text.size()]);
    }
  }
  return tokens;
}

std::string decode_text(const Model& model, std::span<const int> tokens) {
  if (!has_tokenizer(model)) return "";
  const Tokenizer tokenizer(model.folder);
  std::string text;
  for (const int token : tokens) text += tokenizer.token_bytes(token);
  return text;
}

std::vector<int> sample_text(const Model& model, int sequences, uint64_t seed, ThreadPool& pool) {
  const NetworkShape& shape = model.shape;
  const Reference reference(Checkpoint(model), &pool);
  // Short pieces cover more subjects, and more of them share each reading of the weights.
  const int parts = sequence_length(shape) == kSequenceTokens ? kPiecesInSequence : 1;
  const int length = sequence_length(shape) / parts, pieces = sequences * parts;
  const int64_t cache_bytes = std::max<int64_t>(1, length * cache_bytes_per_token(reference.graph()));
  const auto batch =
      static_cast<int>(std::clamp<int64_t>(kCacheBytes / cache_bytes, 1, std::clamp(pieces, 1, kMostPiecesAtOnce)));

  Random random(seed);
  const std::vector<std::vector<int>> firsts = first_tokens(model, pieces, random);
  std::vector<int> tokens(int64_t{pieces} * length);
  std::vector<double> draws(tokens.size());
  for (double& draw : draws) draw = random.uniform();
  for (int i = 0; i < pieces; ++i) tokens[i * length] = firsts[i].front();

  Progress progress("sampling text", int64_t{pieces} * (length - 1));
  for (int first = 0; first < pieces; first += batch) {
    const int count = std::min(batch, pieces - first);
    std::vector<SequenceCache> caches(count);
    std::vector<Reference::Feed> feeds(count);
    for (int position = 1; position < length; ++position) {
      const auto place = [&](int64_t i) { return (first + i) * length + position; };
      for (int i = 0; i < count; ++i) feeds[i] = {{&tokens[place(i) - 1], 1}, &caches[i]};
      const std::vector<float> logits = reference.forward(feeds, Reference::Logits::kLastToken);
      pool.parallel_for(count, [&](int64_t i) {
        const std::vector<int>& given = firsts[first + i];
        tokens[place(i)] =
            position < std::ssize(given)
                ? given[position]
                : draw_token(std::span(logits).subspan(i * shape.vocabulary, shape.vocabulary), draws[place(i)]);
      });
      progress.advance(count);
    }
  }
  return tokens;
}

std::vector<int> cut_text(const Model& model, const CalibrationText& given, int wanted) {
  const Tokenizer tokenizer(model.folder);
  const std::vector<int> text = encode(tokenizer, given.text, given.source);
  const std::optional<int> bos = tokenizer.bos_id();
  const int64_t piece = sequence_length(model.shape) - (bos ? 1 : 0), pieces = std::ssize(text) / piece;
  if (pieces < kFewestSequences) {
    throw InputError(fmt::format("{} has {} tokens, and calibration needs at least {}", given.source, text.size(),
                                 kFewestSequences * piece),
                     "give a longer text, or leave --calibration out to let the model write its own");
  }
  const int64_t taken =
      std::min<int64_t>(pieces, wanted > 0 ? sequences_to_sample(model.shape, wanted) : kMostSequences);
  std::vector<int> tokens;
  for (int64_t i = 0; i < taken; ++i) {
    if (bos) tokens.push_back(*bos);
    const auto begin = text.begin() + i * pieces / taken * piece;
    tokens.insert(tokens.end(), begin, begin + piece);
  }
  return tokens;
}

std::vector<int> encode_file(const Tokenizer& tokenizer, const std::filesystem::path& file) {
  return encode(tokenizer, read_text(file, kMaxTextBytes), file);
}

}  // namespace hardwire
