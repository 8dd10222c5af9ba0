// The sampler against models/numerics.
#include <gmock/gmock.h>

#include <functional>

#include "models/numerics/tables.h"
#include "models/timing/latency.h"
#include "rtl/export/command.h"
#include "tests/rtl/units/fixture.h"

namespace hardwire::testing {
namespace {

using Pace = UnitBench::Pace;
constexpr uint32_t kOne = 1 << Sampling::kFractionBits;

struct Geometry {
  std::string name;
  int candidates = 0, vocabulary = 0;
};

// With five candidates, the draw waits for the random word.
const Geometry kGeometries[] = {{"Full", 64, 100}, {"SmallVocabulary", 64, 19}, {"FewCandidates", 5, 100}};

Design design_for(const Geometry& geometry) {
  return tiny_chip({.vocabulary = geometry.vocabulary}, {"sampler.candidates=" + std::to_string(geometry.candidates)});
}

int expected_token(const UnitCommand& command) {
  return sample(command.operands[0].candidates, command.sampling, command.position);
}

class RtlSampler : public RtlTest, public ::testing::WithParamInterface<Geometry> {
 protected:
  uint32_t of_any_length(int bits) { return static_cast<uint32_t>(random.next() >> (64 - random.between(1, bits))); }

  // Logits lie within `spread` of each other.
  UnitCommand command(Wide spread, Sampling sampling) {
    const Wide lowest = random.between(-kWideMax, kWideMax - spread);
    std::vector<Wide> logits(count_);
    for (Wide& logit : logits) logit = lowest + random.between(0, spread);
    std::vector<Candidate> candidates = best_candidates(logits, count_);
    const auto scramble = static_cast<int>(random.between(0, (1 << kRtlCountBits) - 1));
    for (Candidate& candidate : candidates) candidate.id ^= scramble;
    sampling.seed = random.next();
    return {.instruction = static_cast<int>(design_.program.instructions.size()) - 1,
            .operands = {{.candidates = candidates}},
            .position = static_cast<int>(random.between(0, (1 << kPositionBits) - 1)),
            .sampling = sampling};
  }

  // At any temperature, with logits close enough for it to matter.
  UnitCommand contest() {
    const uint32_t inverse_temperature = of_any_length(32) | 1;
    return command((Wide{1} << random.between(31, 35)) / inverse_temperature, {inverse_temperature});
  }

  // Queues two commands with different tokens that are one step apart in some input, which tests every bit on the way.
  void add_edge(UnitCommand command, int64_t low, int64_t high, const std::function<void(UnitCommand&, int64_t)>& set) {
    const auto token_at = [&](int64_t value) {
      set(command, value);
      return expected_token(command);
    };
    const int low_token = token_at(low);
    if (token_at(high) == low_token) return;
    while (high - low > 1) {
      const int64_t middle = low + (high - low) / 2;
      (token_at(middle) == low_token ? low : high) = middle;
    }
    for (const int64_t value : {low, high}) {
      set(command, value);
      commands_.push_back(command);
    }
  }

  void check(Pace pace = Pace::kFullRate) {
    const std::vector<UnitCommand> commands = std::exchange(commands_, {});
    ASSERT_FALSE(commands.empty());
    const std::vector<UnitResult> results = bench_.run(commands, pace);
    for (size_t i = 0; i < commands.size(); ++i) {
      const Sampling& sampling = commands[i].sampling;
      ASSERT_EQ(results[i].sampled, expected_token(commands[i]))
          << "inverse temperature " << sampling.inverse_temperature << ", top-p " << sampling.top_p << ", top-k "
          << sampling.top_k;
    }
  }

  const Design design_ = design_for(GetParam());
  const int count_ = candidate_count(design_);
  UnitBench bench_{design_, unit_module(design_, 0, Unit::kSampler), options()};
  std::vector<UnitCommand> commands_;
};

TEST_P(RtlSampler, AnyRequestIsExactAtFullRateAndWithStalls) {
  for (const Pace pace : {Pace::kFullRate, Pace::kStalls}) {
    for (int i = 0; i < 150; ++i) {
      Sampling& sampling = commands_.emplace_back(contest()).sampling;
      sampling.top_p = static_cast<uint32_t>(random.between(0, kOne * 5 / 4));
      sampling.top_k = static_cast<uint32_t>(random.between(0, count_ + 2));
    }
    check(pace);
  }
}

TEST_P(RtlSampler, GreedyTakesTheFirstOfEqualLogits) {
  for (int i = 0; i < 20; ++i) commands_.push_back(command(i % 2, {0, kOne, of_any_length(8)}));
  check();
}

TEST_P(RtlSampler, EveryTopKCutsEqualLogits) {
  for (int i = 0; i < 8 * (count_ + 2); ++i)
    commands_.push_back(command(0, {kOne, kOne, static_cast<uint32_t>(i / 8)}));
  for (int bit = 1; bit < 32; ++bit) commands_.push_back(command(0, {kOne, kOne, 1U << bit | 1}));
  check();
}

TEST_P(RtlSampler, EveryTopPCutsEqualLogits) {
  for (int i = 0; i < 3 * count_; ++i) commands_.push_back(command(0, {kOne, kOne * (i / 3 + 1) / count_ + i % 3 - 1}));
  for (int bit = 0; bit < 32; ++bit) commands_.push_back(command(0, {kOne, 1U << bit}));
  for (const uint32_t top_p : {0U, UINT32_MAX}) commands_.push_back(command(0, {kOne, top_p}));
  check();
}

TEST_P(RtlSampler, OneStepOfAnyInputChangesTheTokenWhereItShould) {
  for (int i = 0; i < 100; ++i) {
    const UnitCommand base = contest();
    add_edge(base, 0, kOne, [](UnitCommand& command, int64_t value) { command.sampling.top_p = value; });
    add_edge(base, 1, UINT32_MAX,
             [](UnitCommand& command, int64_t value) { command.sampling.inverse_temperature = value; });
    add_edge(base, base.operands[0].candidates[1].logit, kWideMax,
             [](UnitCommand& command, int64_t value) { command.operands[0].candidates[0].logit = value; });
  }
  EXPECT_GT(commands_.size(), 150);
  check();
}

TEST_P(RtlSampler, ScoresThatSaturateWeighNothing) {
  for (int i = 0; i < 100; ++i) {
    const uint32_t inverse_temperature = i % 4 == 0 ? UINT32_MAX : of_any_length(32);
    UnitCommand& widest = commands_.emplace_back(command(2 * kWideMax >> i % 20, {inverse_temperature}));
    if (i % 3 == 0) widest.operands[0].candidates.front().logit = kWideMax;
    widest.operands[0].candidates.back().logit = -kWideMax;
  }
  check();
}

TEST_P(RtlSampler, ResetInMidCommandLeavesNothingBehind) {
  for (int round = 0; round < 60; ++round) {
    const UnitCommand lost = contest();
    bench_.interrupt({&lost, 1});
    commands_.push_back(contest());
    check();
  }
}

INSTANTIATE_TEST_SUITE_P(, RtlSampler, ::testing::ValuesIn(kGeometries),
                         [](const auto& test) { return test.param.name; });

using RtlCappedSampler = RtlTest;

// Each pair of commands differs by one step of top-p and in its token, so the terms must be right to 16 bits.
TEST_F(RtlCappedSampler, DrawsFromTheCappedLogits) {
  constexpr int kCandidates = 5;
  Design design = design_for({"Capped", kCandidates, 100});
  Instruction& instruction = design.program.instructions.back();
  instruction.limit = 29.7;
  instruction.timing = sample_timing(design.arch, /*is_capped=*/true);
  const SoftCap cap(instruction.limit, kWideFractionBits);
  UnitBench bench(design, unit_module(design, 0, Unit::kSampler), options());
  int edges = 0;
  for (int round = 0; round < 300; ++round) {
    const Wide reach = round % 8 == 0 ? kWideMax : Wide{1} << random.between(16, 24);
    std::vector<Wide> logits(kCandidates);
    for (Wide& logit : logits) logit = random.between(-reach, reach);
    UnitCommand command{.instruction = static_cast<int>(design.program.instructions.size()) - 1,
                        .operands = {{.candidates = best_candidates(logits, kCandidates)}},
                        .sampling = {.inverse_temperature = kOne / 16, .seed = random.next()}};
    std::vector<Candidate> capped = command.operands[0].candidates;
    for (Candidate& candidate : capped) candidate.logit = cap(candidate.logit);
    const auto token_at = [&](uint32_t top_p) {
      command.sampling.top_p = top_p;
      return sample(capped, command.sampling, command.position);
    };
    uint32_t low = 0, high = kOne;
    while (high - low > 1) (token_at((low + high) / 2) == capped[0].id ? low : high) = (low + high) / 2;
    edges += token_at(low) != token_at(high) ? 1 : 0;
    for (const uint32_t top_p : {low, high}) {
      const int token = token_at(top_p);
      ASSERT_EQ(bench.run(command).sampled, token) << "round " << round;
    }
  }
  EXPECT_GT(edges, 100);
}

}  // namespace
}  // namespace hardwire::testing
