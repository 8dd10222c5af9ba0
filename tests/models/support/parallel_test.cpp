#include "models/support/parallel.h"

#include <gtest/gtest.h>

namespace hardwire {
namespace {

TEST(ThreadPool, RunsEachItemOnceEvenInNestedLoopsAndRethrows) {
  ThreadPool pool(3);
  std::vector<int> visits(40);
  for (int loop = 0; loop < 500; ++loop) {
    pool.parallel_for(10, [&](int64_t i) { pool.parallel_for(4, [&](int64_t j) { ++visits[4 * i + j]; }); });
  }
  EXPECT_EQ(visits, std::vector<int>(40, 500));
  EXPECT_THROW(pool.parallel_for(9, [&](int64_t i) { visits.at(5 * i) = 0; }), std::out_of_range);
  EXPECT_NO_THROW(pool.parallel_for(8, [&](int64_t i) { visits.at(5 * i) = 0; }));
}

}  // namespace
}  // namespace hardwire
