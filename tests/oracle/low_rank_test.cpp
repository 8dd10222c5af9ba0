// A LoRA update against the oracle, from the words that the host sends.
#include "models/numerics/low_rank.h"

#include <gtest/gtest.h>

#include "models/numerics/vector_ops.h"
#include "tests/oracle/twins.h"

namespace hardwire::testing {
namespace {

// Appends the matrix as docs/lora.md lays it out.
oracle::Rows random_rows(Random& random, int rows, int columns, std::vector<uint32_t>& words) {
  oracle::Rows made;
  for (const oracle::Scaler& factor : plain(random_factors(random, rows))) {
    made.push_back({.factor = factor});
    words.push_back((factor.multiplier & 0xffff) + (factor.shift << 16));
  }
  for (int at = 0; at < rows * columns; ++at) {
    const int weight = made[at / columns].weights.emplace_back(often_extreme(random, -128, 127));
    if (at % 4 == 0) words.push_back(0);
    words.back() |= static_cast<uint32_t>(weight & 0xff) << 8 * (at % 4);
  }
  return made;
}

TEST(LowRankUpdate, MatchesTheOracle) {
  int64_t saturated = 0, changed = 0;
  for (int seed = 0; seed < 500; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const int rank = between(random, 1, 40), rows = between(random, 1, 40), columns = between(random, 1, 100);
    std::vector<uint32_t> words, again;
    const oracle::Rows down = random_rows(random, rank, columns, words), up = random_rows(random, rows, rank, words);
    ASSERT_EQ(std::ssize(words), LowRankUpdate::words(rank, rows, columns));
    std::span<const uint32_t> rest = words;
    const LowRankUpdate update = LowRankUpdate::take(rest, rank, rows, columns);
    update.append_to(again);
    EXPECT_EQ(again, words);

    const Values x = random_values(random, columns), before = random_values(random, rows);
    std::vector<Block> blocks(block_count(columns));
    quantize(x, blocks);
    Values y = before, projection;
    int64_t count = update.project(blocks, projection);
    count += update.add_to(projection, y);
    oracle::Counts counts;
    ASSERT_EQ(y, oracle::adapt(down, up, oracle::quantize(x), before, counts));
    ASSERT_EQ(count, counts["matrix"]);
    saturated += count;
    changed += y != before;
  }
  EXPECT_GT(saturated, 100);
  EXPECT_GT(changed, 300);
}

}  // namespace
}  // namespace hardwire::testing
