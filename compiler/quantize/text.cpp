#include "compiler/quantize/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <span>

#include "compiler/interpret/reference.h"
#include "compiler/quantize/distribution.h"
#include "compiler/quantize/error_context.h"
#include "models/support/error.h"
#include "models/support/integers.h"
#include "models/support/progress.h"
#include "models/support/random.h"

namespace hardwire {
namespace {

constexpr int kSequenceTokens = 256;
constexpr int kSampledTokens = 8192;                       // Or the least multiple that outnumbers a matrix's columns.
constexpr int kFewestSequences = 4, kMostSequences = 128;  // From a file.
constexpr int64_t kCacheBytes = int64_t{4} << 30;

// Where texts need no BOS they may begin anywhere, so every other sequence starts from a random token.
std::vector<int> first_tokens(const Model& model, int sequences, Random& random) {
  const int bos = model.shape.bos_id;
  const bool has_tokenizer = !model.folder.empty() && Tokenizer::exists_in(model.folder);
  const std::optional<int> needed = has_tokenizer ? Tokenizer(model.folder).bos_id() : bos;
  std::vector<int> tokens(sequences);
  for (int i = 0; i < sequences; ++i) {
    tokens[i] = needed.value_or(i % 2 == 0 ? bos : -1);
    if (tokens[i] < 0) tokens[i] = static_cast<int>(random.between(0, model.shape.vocabulary - 1));
  }
  return tokens;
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

int sequences_to_sample(const Graph& graph, const NetworkShape& shape) {
  const int columns = std::ranges::max(graph.matrices, {}, &Matrix::columns).columns;
  return static_cast<int>(round_up(columns, kSampledTokens) / sequence_length(shape));
}

std::vector<int> sample_text(const Model& model, int sequences, uint64_t seed, ThreadPool& pool) {
  const NetworkShape& shape = model.shape;
  const Reference reference(Checkpoint(model), &pool);
  const int length = sequence_length(shape);
  const int64_t cache_bytes = std::max<int64_t>(1, length * cache_bytes_per_token(reference.graph()));
  const auto batch = static_cast<int>(std::clamp<int64_t>(kCacheBytes / cache_bytes, 1, std::max(sequences, 1)));

  Random random(seed);
  const std::vector<int> firsts = first_tokens(model, sequences, random);
  std::vector<int> tokens(int64_t{sequences} * length);
  std::vector<double> draws(tokens.size());
  for (double& draw : draws) draw = random.uniform();
  for (int i = 0; i < sequences; ++i) tokens[i * length] = firsts[i];

  Progress progress("sampling text", int64_t{sequences} * (length - 1));
  for (int first = 0; first < sequences; first += batch) {
    const int count = std::min(batch, sequences - first);
    std::vector<SequenceCache> caches(count);
    std::vector<Reference::Feed> feeds(count);
    for (int position = 1; position < length; ++position) {
      const auto place = [&](int64_t i) { return (first + i) * length + position; };
      for (int i = 0; i < count; ++i) feeds[i] = {{&tokens[place(i) - 1], 1}, &caches[i]};
      const std::vector<float> logits = reference.forward(feeds, Reference::Logits::kLastToken);
      pool.parallel_for(count, [&](int64_t i) {
        tokens[place(i)] =
            draw_token(std::span(logits).subspan(i * shape.vocabulary, shape.vocabulary), draws[place(i)]);
      });
      progress.advance(count);
    }
  }
  return tokens;
}

std::vector<int> cut_text(const Model& model, const CalibrationText& given) {
  const Tokenizer tokenizer(model.folder);
  const std::vector<int> text = encode(tokenizer, given.text, given.source);
  const std::optional<int> bos = tokenizer.bos_id();
  const int64_t piece = sequence_length(model.shape) - (bos ? 1 : 0), pieces = std::ssize(text) / piece;
  if (pieces < kFewestSequences) {
    throw InputError(fmt::format("{} has {} tokens, and calibration needs at least {}", given.source, text.size(),
                                 kFewestSequences * piece),
                     "give a longer text, or leave --calibration out to let the model write its own");
  }
  const int64_t taken = std::min<int64_t>(pieces, kMostSequences);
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
