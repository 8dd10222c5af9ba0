// The states that lie in a request's slot, and the other families' states, as requests come and go.
#include <gtest/gtest.h>

#include <numeric>

#include "compiler/emit/compile.h"
#include "sim/execute/executor.h"
#include "tests/sim/execute/families.h"
#include "tests/sim/execute/small_chip.h"
#include "tests/support/files.h"

namespace hardwire::testing {
namespace {

using Logits = std::vector<std::vector<float>>;  // For each position.
using Tokens = std::vector<std::shared_ptr<TokenValues>>;

class StatesOfFamily : public ::testing::TestWithParam<const char*> {
 protected:
  static constexpr int kLength = 20;

  static std::vector<int> text(uint64_t seed, int length = kLength) {
    Random random(seed);
    std::vector<int> ids(length);
    for (int& id : ids) id = static_cast<int>(random.between(0, 22));
    return ids;
  }

  static Executor::LogitsSink into(Logits& all) {
    return [&all](int, std::span<const float> row) { all.emplace_back(row.begin(), row.end()); };
  }

  Logits alone(std::span<const int> ids) const {
    Logits all;
    Executor(design_, rom_, 1).run_sequence(ids, into(all));
    return all;
  }

  // Issues the request's next token. Each slot has pages of its own.
  void advance(Tokens& request, std::span<const int> ids, int slot) {
    std::vector<int> pages(ceil_div(kLength, design_.kv.page_tokens));
    std::iota(pages.begin(), pages.end(), slot * std::ssize(pages));
    const int position = static_cast<int>(request.size());
    request.push_back(executor_.begin(ids[position], position, pages, {}, slot));
    for (int i = 0; i < std::ssize(design_.program.instructions); ++i) executor_.issue(i, request.back());
  }

  Logits logits_of(const Tokens& request) {
    Logits all;
    for (const auto& token : request) {
      std::vector<float>& row = all.emplace_back();
      for (const Wide logit : executor_.logits(*token)) row.push_back(static_cast<float>(to_real(logit)));
    }
    return all;
  }

  TempFolder folder_;
  Design design_ = lower(family_model(GetParam()), default_architecture({}));
  Rom rom_ = seeded_rom(folder_ / "rom", design_.program);
  Executor executor_{design_, rom_, 2};
};

TEST_P(StatesOfFamily, CarryAnEarlierTokenForward) {
  std::vector<int> ids = text(1, 5);
  const Logits before = alone(ids);
  ids[0] = (ids[0] + 1) % 23;
  EXPECT_NE(alone(ids).back(), before.back());
}

TEST_P(StatesOfFamily, RestartWhenASlotIsReused) {
  for (const bool flushes : {false, true}) {
    Tokens first, second;
    for (int position = 0; position < kLength; ++position) advance(first, text(1), 1);
    if (flushes) executor_.flush();
    for (int position = 0; position < kLength; ++position) advance(second, text(2), 1);
    EXPECT_EQ(logits_of(second), alone(text(2))) << flushes;
    EXPECT_EQ(logits_of(first), alone(text(1))) << flushes;
  }
}

TEST_P(StatesOfFamily, DoNotMixBetweenInterleavedRequests) {
  Random random(3);
  std::array<Tokens, 3> requests;
  for (int issued = 0; issued < 3 * kLength;) {
    const auto slot = static_cast<int>(random.between(0, 2));
    if (requests[slot].size() == kLength) continue;
    advance(requests[slot], text(slot), slot);
    if (++issued % 7 == 0) executor_.flush();
  }
  for (int slot = 0; slot < 3; ++slot) EXPECT_EQ(logits_of(requests[slot]), alone(text(slot))) << slot;
}

TEST_P(StatesOfFamily, DoNotDependOnHowASequenceIsDivided) {
  const std::vector<int> ids = text(4, 140), other = text(5, 1);  // More than the executor runs at once.
  const Logits expected = alone(ids);
  for (const size_t part : {1, 3, 129}) {
    const auto sequence = executor_.begin_sequence(), rival = executor_.begin_sequence();
    Logits all, ignored;
    for (size_t first = 0; first < ids.size(); first += part) {
      executor_.extend_sequence(*sequence, std::span(ids).subspan(first, std::min(part, ids.size() - first)),
                                into(all));
      if (first < 10) executor_.extend_sequence(*rival, other, into(ignored));
    }
    EXPECT_EQ(all, expected) << part;
  }
}

TEST_P(StatesOfFamily, GiveTheSameLogitsIfWorkRanBetweenTheHeadAndTheSampler) {
  const int sampler = static_cast<int>(design_.program.instructions.size()) - 1;
  const auto token = executor_.begin(5, 0, std::array{0}, {});
  for (int i = 0; i < sampler; ++i) executor_.issue(i, token);
  executor_.flush();
  executor_.issue(sampler, token);
  EXPECT_EQ(logits_of({token}), alone(std::array{5}));
}

INSTANTIATE_TEST_SUITE_P(Families, StatesOfFamily, ::testing::Values("qwen3_next", "deepseek_v3", "gemma2"),
                         [](const auto& family) { return family.param; });

}  // namespace
}  // namespace hardwire::testing
