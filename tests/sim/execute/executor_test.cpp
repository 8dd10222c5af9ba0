#include "sim/execute/executor.h"

#include <gmock/gmock.h>

#include <numeric>
#include <set>

#include "models/numerics/sampler.h"
#include "sim/execute/kv_store.h"
#include "tests/sim/execute/small_chip.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"

namespace hardwire::testing {
namespace {

using ::testing::HasSubstr;
using Logits = std::vector<std::vector<float>>;  // For each position.

class ExecutorTest : public ::testing::Test {
 protected:
  ExecutorTest() {
    Random random(7);
    for (int& id : ids_) id = static_cast<int>(random.between(0, 99));
    std::iota(pages_.rbegin(), pages_.rend(), 0);
  }

  static Logits sequence(Executor& executor, std::span<const int> ids) {
    Logits all;
    executor.run_sequence(ids, [&](int, std::span<const float> row) { all.emplace_back(row.begin(), row.end()); });
    return all;
  }

  Logits sequence(std::span<const int> ids) {
    Executor executor(design_, rom_, 1, InstructionSet::kPortable);
    return sequence(executor, ids);
  }

  std::shared_ptr<TokenValues> issue_all(Executor& executor, int id, int position, const Sampling& sampling = {}) {
    auto token = executor.begin(id, position, pages_, sampling);
    for (int i = 0; i < std::ssize(design_.program.instructions); ++i) executor.issue(i, token);
    return token;
  }

  static std::vector<float> reals(std::span<const Wide> values) {
    std::vector<float> result;
    for (const Wide value : values) result.push_back(static_cast<float>(to_real(value)));
    return result;
  }

  TempFolder folder_;
  Design design_ = small_design();
  Rom rom_ = seeded_rom(folder_ / "rom", design_.program);
  std::vector<int> ids_ = std::vector<int>(150), pages_ = std::vector<int>(150);
};

TEST_F(ExecutorTest, InstructionSetsAndThreadsChangeNoBit) {
  const Logits expected = sequence(ids_);
  ASSERT_EQ(expected.size(), 150);
  ASSERT_EQ(expected[0].size(), 100);
  for (const InstructionSet set : kInstructionSets) {
    if (!is_supported(set)) {
      EXPECT_THAT(refusal([&] { return Executor(design_, rom_, 1, set); }), HasSubstr("cannot run"));
      continue;
    }
    for (const int threads : {1, 2, 5}) {
      Executor executor(design_, rom_, threads, set);
      EXPECT_EQ(sequence(executor, ids_), expected) << to_string(set) << " on " << threads;
      EXPECT_EQ(executor.saturations().total(), 0);
    }
  }
}

TEST_F(ExecutorTest, PagesAndBatchesChangeNoBit) {
  for (const int window : {0, 21}) {
    design_ = small_design({.window = window});
    const Logits expected = sequence(ids_);
    for (const auto& [page_tokens, batch] : {std::pair{1, 150}, {7, 1}, {40, 13}}) {
      design_.kv.page_tokens = page_tokens;
      Executor executor(design_, rom_, 2);
      std::vector<std::shared_ptr<TokenValues>> tokens;
      for (int position = 0; position < 150; ++position) {
        tokens.push_back(issue_all(executor, ids_[position], position));
        if (position % batch == 0) executor.flush();
      }
      for (int position = 0; position < 150; ++position) {
        ASSERT_EQ(reals(executor.logits(*tokens[position])), expected[position]) << page_tokens << ", " << position;
      }
    }
  }
}

// With one bank and waves of one token, a ring is exactly its window.
TEST_F(ExecutorTest, RingsChangeNoBitHoweverMuchWorkWaits) {
  design_ = small_design({.window = 21});
  const Logits expected = sequence(ids_);
  design_.arch.kv.window_rings = true;
  design_.arch.host.slots = 1;
  for (const auto& [banks, wave_tokens] : {std::pair{1, 1}, {3, 8}, {16, 2}}) {
    design_.kv.banks = banks;
    design_.arch.fabric.wave_tokens = wave_tokens;
    EXPECT_EQ(sequence(ids_), expected) << banks;
  }
}

TEST(KvStore, ARingKeepsNoMoreThanItsLengthForEachSlot) {
  Design design = small_design({.window = 21});
  design.arch.kv.window_rings = true;
  design.arch.host.slots = design.arch.fabric.wave_tokens = design.kv.banks = 3;
  KvStore store(design);
  const std::vector<Wide> vector(16, 1);
  std::set<std::pair<const KvTile*, int>> places;
  for (int position = 0; position < 200; ++position) {
    for (const int slot : {0, 2}) {
      store.store(0, {.slot = slot}, position, vector, vector);
      const KvRun run = store.context(0, 0, {.slot = slot}, position, position).at(0);
      places.emplace(run.tile, run.first);
    }
  }
  EXPECT_EQ(places.size(), 2 * 24);
}

TEST_F(ExecutorTest, APageMayPassToAnotherRequestWhileWorkWaits) {
  Executor executor(design_, rom_, 2);
  const auto first = std::span(ids_).first(20), second = std::span(ids_).last(20);
  std::shared_ptr<TokenValues> first_end, second_end;
  for (int position = 0; position < 20; ++position) first_end = issue_all(executor, first[position], position);
  for (int position = 0; position < 20; ++position) second_end = issue_all(executor, second[position], position);
  EXPECT_EQ(reals(executor.logits(*second_end)), sequence(second).back());
  EXPECT_EQ(reals(executor.logits(*first_end)), sequence(first).back());
}

TEST_F(ExecutorTest, AWindowHidesExactlyTheOlderPositions) {
  design_ = small_design({.window = 3});
  const Logits before = sequence(ids_);
  ids_[14] ^= 1;
  const Logits after = sequence(ids_);
  // Each of the two layers reaches two positions back.
  for (int position = 0; position < 30; ++position) {
    EXPECT_EQ(after[position] != before[position], position >= 14 && position <= 18) << position;
  }
}

TEST_F(ExecutorTest, SamplesFromItsOwnLogitsByTheRequestsSeed) {
  Executor executor(design_, rom_, 1);
  for (int position = 0; position < 20; ++position) {
    const Sampling sampling{.inverse_temperature = position % 2 * 20000U, .seed = 9};
    const auto token = issue_all(executor, ids_[position], position, sampling);
    const int sampled = executor.sampled(*token);
    EXPECT_EQ(sampled, sample(best_candidates(executor.logits(*token), 16), sampling, position));
  }
}

TEST_F(ExecutorTest, RunsOnlyWhatWasIssuedAndOnlyWhenItIsNeeded) {
  Executor executor(design_, rom_, 1);
  std::vector<std::tuple<int, int, size_t, size_t>> seen;
  executor.observe([&](const Observation& step) {
    seen.emplace_back(step.instruction, step.position, step.wide.size(), step.blocks.size());
  });
  const auto first = executor.begin(1, 0, pages_, {}), second = executor.begin(2, 1, pages_, {});
  executor.issue(0, first);
  executor.issue(1, first);
  executor.issue(0, second);
  EXPECT_TRUE(seen.empty());
  EXPECT_THROW(executor.sampled(*first), std::logic_error);
  EXPECT_EQ(seen, (decltype(seen){{0, 0, 48, 0}, {0, 1, 48, 0}, {1, 0, 0, 2}}));
  executor.issue(2, second);
  EXPECT_THROW(executor.flush(), std::logic_error);
}

TEST_F(ExecutorTest, CountsSaturationsByKind) {
  RomWriter writer(folder_ / "loud", design_.program);
  for (int i = 0; i < std::ssize(design_.program.gains); ++i) writer.write(i, rom_.gain(i));
  for (int i = 0; i < std::ssize(design_.program.matrices); ++i) {
    QuantizedMatrix matrix = rom_.matrix(i).unpack();
    if (i + 1 == std::ssize(design_.program.matrices)) {
      matrix.factors[5] = matrix.factors[101] = {INT16_MAX, 0};  // The second is a padding row of the head.
    }
    writer.write(i, matrix);
  }
  writer.finish();
  const Rom loud(folder_ / "loud", design_.program);
  Executor executor(design_, loud, 2);
  sequence(executor, std::span(ids_).first(3));
  EXPECT_EQ(executor.saturations(), Saturations{{3}});
}

TEST_F(ExecutorTest, RefusesTokensBeyondTheChip) {
  Executor executor(design_, rom_, 1);
  EXPECT_THAT(refusal([&] { executor.begin(103, 0, pages_, {}); }), HasSubstr("token id 103"));
  EXPECT_THAT(refusal([&] { sequence(executor, std::array{1, -1}); }), HasSubstr("token id -1"));
  EXPECT_THAT(refusal([&] { executor.begin(1, -1, pages_, {}); }), HasSubstr("position -1"));
  EXPECT_THAT(refusal([&] { executor.begin(1, 16, std::array{0}, {}); }), HasSubstr("needs 2 KV pages"));
  EXPECT_THAT(refusal([&] { executor.begin(1, 0, std::array{256}, {}); }), HasSubstr("KV page 256"));
}

TEST_F(ExecutorTest, RefusesAProgramWhoseOperandsDoNotMatch) {
  const auto verdict = [&](const auto& damage) {
    Design design = design_;
    damage(design);
    return refusal([&] { return Executor(design, rom_, 1); });
  };
  for (size_t i = 0; i < design_.program.buffers.size(); ++i) {
    EXPECT_THAT(verdict([&](Design& design) { ++design.program.buffers[i].width; }),
                HasSubstr(": expected the output to be"))
        << i;
    EXPECT_THAT(verdict([&](Design& design) { design.program.instructions[i].output = 999; }), HasSubstr("is 999"));
  }
  EXPECT_THAT(verdict([](Design& design) { design.program.states.resize(1); }), HasSubstr("state is 1, and must be 0"));
  EXPECT_THAT(verdict([](Design& design) { design.program.matrices[1].copies = 2; }), HasSubstr("use all the copies"));
  EXPECT_THAT(verdict([](Design& design) { design.program.buffers.push_back({.width = 1 << 24}); }),
              HasSubstr("the width of all buffers"));
  EXPECT_THAT(verdict([](Design& design) { design.arch.kv.bits = 17; }), HasSubstr("kv.bits is 17"));
}

}  // namespace
}  // namespace hardwire::testing
