// Gradients against finite differences, and balanced networks against plain ones, for every family with stored logits.
#include <gmock/gmock.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <numeric>

#include "compiler/import/seeded.h"
#include "compiler/interpret/interpreter.h"
#include "compiler/quantize/balancing.h"
#include "compiler/quantize/distribution.h"
#include "models/support/json.h"
#include "tests/support/files.h"

namespace hardwire::testing {
namespace {

void for_each_family(const std::function<void(const CheckpointNetwork&, const std::vector<int>&)>& visit) {
  for (const auto& file : std::filesystem::directory_iterator(source_dir() / "tests/compiler/import/logits")) {
    SCOPED_TRACE(file.path().stem());
    const Json stored = read_json(file.path());
    visit(CheckpointNetwork(Checkpoint(seeded_model(to_text(stored["config"])))), stored["tokens"]);
  }
}

Floats normals(size_t count, Random& random) {
  Floats values(count);
  for (float& value : values) value = static_cast<float>(random.normal());
  return values;
}

double dot(const Floats& a, const Floats& b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); }

// Each value in turn moves a little in a random direction, with the experts held as they were chosen.
TEST(Backward, MatchesFiniteDifferencesAtEveryStep) {
  for_each_family([](const CheckpointNetwork& network, std::vector<int> tokens) {
    tokens.resize(tokens.size() / 2 * 2);
    const std::vector<Segment> segments(2, {static_cast<int>(tokens.size() / 2)});
    const Batch batch{segments, tokens};
    const Graph& graph = network.graph();
    FloatInterpreter interpreter(network, graph.whole());
    interpreter.load();
    const Trace trace = interpreter.trace(batch, {});
    Random random(1);
    const Floats by_logits = normals(trace.values.rbegin()->second.size(), random);
    const std::map<int, Floats> gradients = interpreter.backpropagate(batch, trace, by_logits);
    for (int index = 0; index < std::ssize(graph.steps); ++index) {
      const Floats &value = trace.values.at(index), &gradient = gradients.at(index),
                   direction = normals(value.size(), random);
      const double reach = 2e-3 * std::sqrt(dot(value, value) / dot(direction, direction));
      const auto moved = [&](double sign) {
        const auto hook = [&](const Step& step, Operands& operands) -> std::optional<Floats> {
          const auto at = static_cast<int>(&step - graph.steps.data());
          if (step.opcode == Opcode::kRoute) operands.chosen() = trace.chosen.at(at);
          if (at != index) return step.opcode == Opcode::kRoute ? std::optional(operands[0]) : std::nullopt;
          Floats result = value;
          for (size_t i = 0; i < result.size(); ++i) result[i] += static_cast<float>(sign * reach * direction[i]);
          return result;
        };
        return dot(interpreter.run(batch, {}, hook), by_logits);
      };
      ASSERT_NEAR((moved(1) - moved(-1)) / (2 * reach), dot(gradient, direction),
                  0.03 * std::sqrt(dot(gradient, gradient)) + 1e-4 / reach)
          << graph.steps[index].name;
    }
  });
}

TEST(Balance, ChangesNoPrediction) {
  for_each_family([](const CheckpointNetwork& plain, const std::vector<int>& tokens) {
    ThreadPool pool(1);
    const Segment sequence{static_cast<int>(tokens.size())};
    const auto logits = [&](const CheckpointNetwork& network) {
      return FloatInterpreter(network, network.graph().whole()).run({{&sequence, 1}, tokens});
    };
    const Floats expected = logits(plain);
    const size_t vocabulary = expected.size() / tokens.size();
    for (const Basis basis : {Basis(), Basis{true, true}}) {
      const std::optional<Graph> graph = graph_of(plain.checkpoint().shape(), basis);
      if (!graph) continue;
      const Balance balance = measure_balance({plain.checkpoint(), *graph}, tokens, sequence.tokens, pool);
      EXPECT_GT(balance.constants.size(), 4);
      const Floats actual = logits({plain.checkpoint(), *graph, balance_from(to_bytes(balance))});
      for (size_t first = 0; first < expected.size(); first += vocabulary)
        ASSERT_LT(
            kl_divergence(std::span(expected).subspan(first, vocabulary), std::span(actual).subspan(first, vocabulary)),
            2e-6);
    }
  });
}

TEST(FisherGradients, HaveTheCovarianceOfTheSoftmax) {
  constexpr int kRows = 20'000;
  const double chances[] = {0.1, 0.3, 0.6};
  Floats logits;
  for (int row = 0; row < kRows; ++row) {
    for (const double chance : chances) logits.push_back(static_cast<float>(std::log(chance)));
  }
  Random random(1);
  ThreadPool pool(1);
  const Floats gradients = fisher_gradients(logits, kRows, random, pool);
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) {
      double mean = 0;
      for (int row = 0; row < kRows; ++row) mean += gradients[3 * row + i] * gradients[3 * row + j] / kRows;
      EXPECT_NEAR(mean, (i == j ? chances[i] : 0) - chances[i] * chances[j], 0.005);
    }
  }
}

}  // namespace
}  // namespace hardwire::testing
