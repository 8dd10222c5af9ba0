// Chooses which points of a large grid to try, by Bayesian optimisation: first at random, then by expected improvement
// on the Pareto front so far. The choices depend only on the seed and the scores, never on the number of workers.
#pragma once

#include <cstdint>
#include <unordered_set>
#include <vector>

#include "models/support/random.h"
#include "tools/sweep/goals.h"
#include "tools/sweep/surrogate.h"

namespace hardwire::sweep {

class Search {
 public:
  // `budget` must be less than the size of the grid. The grid and the goals must outlive the search.
  Search(const Grid& grid, const Goals& goals, int64_t budget, uint64_t seed);

  // The next batch of points, which is empty once the budget is spent. Pass their scores to learn(), in the same order,
  // before the next call.
  std::vector<int64_t> propose();
  void learn(int64_t point, const Score& score);

 private:
  struct Sample {
    Coordinates coordinates;
    Score score;
  };
  class Acquisition;

  int64_t random_point();
  Coordinates mutate(const std::vector<size_t>& best_first);
  std::vector<Coordinates> candidates(const std::vector<size_t>& best_first, int64_t batch);
  std::vector<int64_t> choose(int64_t count);
  void prune_samples(const std::vector<size_t>& best_first);

  const Grid& grid_;
  const Goals& goals_;
  int64_t budget_;
  Random random_;
  std::unordered_set<int64_t> tried_;
  std::vector<Sample> samples_;  // The training set: the best and the latest samples, oldest first.
};

}  // namespace hardwire::sweep
