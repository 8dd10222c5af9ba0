// The float reference, its matrix product, and the seeded checkpoints that it runs.
#include "compiler/interpret/reference.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "compiler/import/seeded.h"
#include "models/support/json.h"
#include "models/support/parallel.h"
#include "models/support/random.h"
#include "models/support/safetensors.h"
#include "tests/support/program.h"
#include "tests/support/refusal.h"

namespace hardwire::testing {
namespace {

constexpr int kVocabulary = 256;

std::vector<int> some_tokens(int count, uint64_t seed = 1) {
  Random random(seed);
  std::vector<int> tokens = {1};
  while (std::ssize(tokens) < count) tokens.push_back(static_cast<int>(random.between(3, kVocabulary - 1)));
  return tokens;
}

std::span<const float> row_of(const Floats& matrix, size_t row, size_t width = kVocabulary) {
  return std::span(matrix).subspan(row * width, width);
}

float worst_gap(std::span<const float> a, std::span<const float> b) {
  float worst = a.size() == b.size() ? 0 : INFINITY;
  for (size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
    worst = std::isnan(a[i] - b[i]) ? INFINITY : std::max(worst, std::abs(a[i] - b[i]));
  }
  return worst;
}

Checkpoint seeded(const std::string& family, const SeededOptions& options = {}) {
  return Checkpoint(seeded_model(tiny_config(family), options));
}

TEST(Matmul, MatchesThePlainSumInEveryLayoutAndAtAnyThreadCount) {
  Random random(1);
  ThreadPool pool(3);
  const int64_t stride = 310;
  Floats data(2 * stride * stride);
  for (float& value : data) value = static_cast<float>(random.normal());
  const auto at = [](const MatrixView& m, int64_t i, int64_t j) {
    return m.transposed ? m.data[j * m.stride + i] : m.data[i * m.stride + j];
  };
  for (const auto& [rows, inner, columns] : {std::array{1, 70, 300}, {290, 9, 289}, {5, 0, 3}, {7, 33, 1}}) {
    for (int layout = 0; layout < 4; ++layout) {
      const MatrixView a{data.data(), rows, inner, stride, layout % 2 == 1};
      const MatrixView b{&data[stride * stride], inner, columns, stride, layout / 2 == 1};
      const float keep = 0.5F * static_cast<float>(layout);
      Floats expected(rows * stride, 3);
      Floats alone = expected;
      for (int i = 0; i < rows; ++i) {
        for (int j = 0; j < columns; ++j) {
          double sum = 0;
          for (int k = 0; k < inner; ++k) sum += double{at(a, i, k)} * at(b, k, j);
          expected[i * stride + j] = static_cast<float>(3 * keep - 2 * sum);
        }
      }
      if (keep == 0) alone[0] = NAN;
      Floats shared = alone;
      matmul(a, b, alone.data(), stride, nullptr, -2, keep);
      matmul(a, b, shared.data(), stride, &pool, -2, keep);
      EXPECT_LT(worst_gap(alone, expected), 1e-4);
      EXPECT_EQ(alone, shared);
    }
  }
}

TEST(Reference, BatchedDecodingMatchesWholeSequences) {
  for (const char* family : {"llama3", "mistral", "qwen3"}) {
    const Reference reference(seeded(family));
    const std::vector<int> tokens[] = {some_tokens(80, 1), some_tokens(20, 2)};
    const Floats whole[] = {reference.forward(tokens[0]), reference.forward(tokens[1])};
    SequenceCache caches[2];
    size_t done[] = {0, 0};
    for (const auto& step : {std::array<size_t, 2>{3, 12}, {70, 1}, {1, 1}, {1, 5}}) {
      const Reference::Feed feeds[] = {{std::span(tokens[0]).subspan(done[0], step[0]), &caches[0]},
                                       {std::span(tokens[1]).subspan(done[1], step[1]), &caches[1]}};
      const Floats last = reference.forward(feeds, Reference::Logits::kLastToken);
      for (int i = 0; i < 2; ++i) {
        done[i] += step[i];
        EXPECT_LT(worst_gap(row_of(last, i), row_of(whole[i], done[i] - 1)), 1e-4) << family;
      }
    }
  }
}

TEST(Reference, MemoryBudgetAndThreadsChangeNoBit) {
  const Checkpoint checkpoint = seeded("qwen2");
  const std::vector<int> tokens = some_tokens(300);
  const Floats expected = Reference(checkpoint).forward(tokens);
  ThreadPool pool(2);
  for (const int64_t budget : {0, 300'000}) EXPECT_EQ(Reference(checkpoint, &pool, budget).forward(tokens), expected);
}

TEST(Reference, WindowHidesExactlyTheOlderTokens) {
  const Reference reference(seeded("mistral"));  // Each of its two layers reaches 7 positions back.
  std::vector<int> tokens = some_tokens(16);
  const Floats before = reference.forward(tokens);
  tokens[0] = 99;
  const Floats after = reference.forward(tokens);
  EXPECT_GT(worst_gap(row_of(before, 14), row_of(after, 14)), 0);
  EXPECT_EQ(worst_gap(row_of(before, 15), row_of(after, 15)), 0);
}

TEST(Reference, UnknownTokenIsRefused) {
  EXPECT_THAT(refusal([] { Reference(seeded("llama")).forward(std::vector{1, 256}); }),
              ::testing::HasSubstr("256 is outside the model's 0 to 255"));
}

TEST(Interpreter, AHookSeesEachStepAndMayReplaceItsResult) {
  const CheckpointNetwork network(seeded("llama"));
  const std::vector<int> tokens = some_tokens(5);
  const std::vector<Segment> segments = {{2}, {3}};
  const Floats input = FloatInterpreter(network, network.sections().embedding).run({segments, tokens});
  const FloatInterpreter layer(network, network.sections().layers[0]);
  std::vector<std::string> matrices;
  const Floats without_updates =
      layer.run({segments}, input, [&](const Step& step, Operands&) -> std::optional<Floats> {
        if (step.has_matrix()) matrices.push_back(step.name.substr(step.name.rfind('.') + 1));
        if (step.name != "layers.0.o" && step.name != "layers.0.down") return std::nullopt;
        return Floats(input.size());
      });
  EXPECT_THAT(matrices, ::testing::ElementsAre("q", "k", "v", "o", "gate", "up", "down"));
  EXPECT_EQ(without_updates, input);
  EXPECT_GT(worst_gap(layer.run({segments}, input), input), 0.1);
}

TEST(Seeded, SeedAloneDecidesTheWeights) {
  const Floats head = seeded("llama").read("lm_head.weight");
  const TempFolder folder;
  const Checkpoint in_shards(write_seeded_checkpoint(folder.path(), tiny_config(), {.shard_bytes = 1}));
  EXPECT_EQ(in_shards.read("lm_head.weight"), head);
  EXPECT_NE(seeded("llama", {.seed = 2}).read("lm_head.weight"), head);
  EXPECT_LT(worst_gap(seeded("llama", {.dtype = "F16"}).read("lm_head.weight"), head), 0x1p-11);
  EXPECT_LT(worst_gap(seeded("llama", {.dtype = "BF16"}).read("lm_head.weight"), head), 0x1p-8);
}

TEST(Seeded, OutputsArePeakedAndDependOnTheContext) {
  for (const bool massive : {false, true}) {
    for (const char* family : {"llama", "llama3", "mistral", "qwen2", "qwen3"}) {
      const Reference reference(seeded(family, {.massive_activations = massive}));
      std::vector<int> tokens = some_tokens(256);
      for (size_t i = 1; i < tokens.size(); i += 8) tokens[i] = 7;
      const Floats logits = reference.forward(tokens);
      EXPECT_LT(std::ranges::max(logits), 40) << family << massive;
      double top_probability = 0;
      double context_effect = 0;  // On the logits after one and the same token.
      for (size_t i = 1; i < tokens.size(); i += 8) {
        const auto row = row_of(logits, i);
        const auto best = std::ranges::max_element(row);
        double sum = 0;
        for (const float logit : row) sum += std::exp(logit - *best);
        top_probability += 1 / sum / 32;
        context_effect += worst_gap(row, row_of(logits, 249)) / 31;
      }
      EXPECT_GT(top_probability, 0.1) << family << massive;
      EXPECT_LT(top_probability, 0.8) << family << massive;
      EXPECT_GT(context_effect, 2) << family << massive;
    }
  }
}

TEST(Seeded, MassiveChannelsDwarfTheMedianUntilAGainSuppressesThem) {
  const Checkpoint checkpoint = seeded("llama", {.massive_activations = true});
  const CheckpointNetwork network(checkpoint);
  const Section up_to_layer_1{0, network.sections().layers[1].begin};
  Floats residual = FloatInterpreter(network, up_to_layer_1).run({std::vector<Segment>{{8}}, some_tokens(8)});
  const auto peak_over_median = [&](int token) {
    Floats sizes;
    for (const float value : row_of(residual, token, 64)) sizes.push_back(std::abs(value));
    std::ranges::sort(sizes);
    return sizes.back() / sizes[32];
  };
  EXPECT_GT(peak_over_median(0), 2000);
  EXPECT_GT(peak_over_median(5), 50);
  residual = rms_norm(residual, checkpoint.read("model.layers.1.input_layernorm.weight"), 1e-5);
  EXPECT_LT(peak_over_median(5), 10);
}

TEST(OutsideReference, GivesAllGreedyIdsOfATrainedModel) {
  const auto folder = outside_data("stories260K");
  if (!folder) GTEST_SKIP() << "HARDWIRE_TEST_DATA has no stories260K";
  const Json greedy = read_json(*folder / "greedy.json");
  const Reference reference{Checkpoint(open_model(*folder))};
  auto next = greedy["prompt_ids"].get<std::vector<int>>();
  std::vector<int> ids;
  SequenceCache cache;
  while (ids.size() < 256) {
    const Floats logits =
        reference.forward(std::vector<Reference::Feed>{{next, &cache}}, Reference::Logits::kLastToken);
    next = {static_cast<int>(std::ranges::max_element(logits) - logits.begin())};
    ids.push_back(next[0]);
  }
  EXPECT_EQ(ids, greedy["greedy_ids"].get<std::vector<int>>());
}

// Runs a script, which makes checkpoints in `folder` and gives the logits of all that are there.
void expect_logits_of(const std::string& script, const TempFolder& folder, size_t checkpoints) {
  const auto python = outside_python();
  if (!python) GTEST_SKIP() << "HARDWIRE_TEST_PYTHON is not set";
  const std::vector<int> tokens = some_tokens(150);
  const int8_t odd = 5;  // Forces a filler tensor, which the Python library must accept.
  SafetensorsWriter writer(folder / "input.safetensors", {{"odd", "I8", {1}}, {"tokens", "I32", {1, 150}}});
  writer.write(std::as_bytes(std::span(&odd, 1)));
  writer.write(std::as_bytes(std::span(tokens)));
  writer.finish();

  const Outcome outcome =
      run_program({*python, "-B", source_dir() / "tests/compiler/interpret" / script, folder.path()});
  if (outcome.status == 77) GTEST_SKIP() << "HARDWIRE_TEST_PYTHON lacks peft";
  ASSERT_EQ(outcome.status, 0) << outcome.err;

  const SafetensorsFile results(folder / "logits.safetensors");
  EXPECT_EQ(results.tensors().size(), checkpoints);
  for (const auto& [name, tensor] : results.tensors()) {
    const Floats ours = Reference(Checkpoint(open_model(folder / name))).forward(tokens);
    const float gap = worst_gap(ours, {reinterpret_cast<const float*>(tensor.bytes.data()), tensor.bytes.size() / 4});
    std::printf("%-20s worst logit error %.1e, largest logit %.1f\n", name.c_str(), gap, std::ranges::max(ours));
    EXPECT_LT(gap, 2e-4) << name;
  }
}

TEST(OutsideReference, MatchesTransformers) {
  const TempFolder folder;
  write_seeded_checkpoint(folder / "seeded-shards", tiny_config("qwen3"), {.dtype = "BF16", .shard_bytes = 100'000});
  write_seeded_checkpoint(folder / "seeded-massive", tiny_config("llama3"), {.massive_activations = true});
  expect_logits_of("transformers_logits.py", folder, 17);
}

TEST(OutsideReference, MatchesTransformersWithAdapters) { expect_logits_of("peft_logits.py", TempFolder(), 16); }

}  // namespace
}  // namespace hardwire::testing
