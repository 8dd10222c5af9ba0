// Rounds one group of weights under several scales at once, one in each SIMD lane.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "compiler/interpret/simd.h"
#include "compiler/quantize/codebook.h"
#include "models/isa/trellis.h"

namespace hardwire {

struct GroupSearch {
  static constexpr int kScales = 16;

  const Ladder* ladders;  // One, or one for each of a trellis's subsets.
  bool trellis;
  const float* values;
  int size;
  GroupMetric metric;
  float scales[kScales];
};

RoundedGroup search_group_avx2(const GroupSearch& search);
RoundedGroup search_group_avx512(const GroupSearch& search);

// Viterbi's algorithm, from the last column to the first. Each state's survivor passes its own errors on to the columns
// that remain. With one state, this is plain rounding with error feedback.
template <int States>
static void search_lanes(const GroupSearch& search, int first_scale, RoundedGroup& best) {
  constexpr int kBranches = States == 1 ? 1 : 2;
  using Mask = decltype(Lanes{} < Lanes{});
  Lanes scales, targets[kBlockSize][States], levels[kBlockSize][States], costs[States];
  Mask from_upper[kBlockSize][States];  // Whether the stored bit that left the state was 1.
  std::memcpy(&scales, &search.scales[first_scale], sizeof scales);
  const Lanes per_unit = 1 / scales;
  for (int state = 0; state < States; ++state) {
    costs[state] = Lanes{} + (state == 0 ? 0 : HUGE_VALF);
    for (int i = 0; i < search.size; ++i) targets[i][state] = search.values[i] * per_unit;
  }
  const auto ladder_of = [&](int window) -> const Ladder& {
    return search.ladders[States == 1 ? 0 : trellis_subset(window)];
  };

  for (int i = search.size; i-- > 0;) {
    const float* feedback = search.metric.row(i);
    const float weight = feedback == nullptr ? 1 : feedback[i];
    Lanes next_costs[States], errors[States];
#pragma GCC unroll 8
    for (int state = 0; state < States; ++state) {
      Lanes level[kBranches], cost[kBranches];
#pragma GCC unroll 2
      for (int upper = 0; upper < kBranches; ++upper) {
        const int window = upper * States + state;
        const Ladder& ladder = ladder_of(window);
        const Lanes target = targets[i][window >> 1];
        level[upper] = Lanes{} + ladder.levels[0];
        for (int rung = 1; rung < ladder.size; ++rung)
          level[upper] = target > ladder.bounds[rung] ? ladder.levels[rung] : level[upper];
        cost[upper] = costs[window >> 1] + weight * (target - level[upper]) * (target - level[upper]);
      }
      const Mask mask = from_upper[i][state] = cost[kBranches - 1] < cost[0];
      next_costs[state] = mask ? cost[kBranches - 1] : cost[0];
      levels[i][state] = mask ? level[kBranches - 1] : level[0];
      errors[state] = search.values[i] * per_unit - levels[i][state];
    }
    std::memcpy(costs, next_costs, sizeof costs);
    for (int j = 0; feedback != nullptr && j < i; ++j) {
      Lanes before[States];
#pragma GCC unroll 8
      for (int state = 0; state < States; ++state) before[state] = targets[j][state];
#pragma GCC unroll 8
      for (int state = 0; state < States; ++state) {
        targets[j][state] =
            (from_upper[i][state] ? before[States == 1 ? 0 : (States + state) >> 1] : before[state >> 1]) +
            errors[state] * feedback[j];
      }
    }
  }

  int best_lane = -1, state = 0;
  for (int end = 0; end < States; ++end) {
    const Lanes cost = costs[end] * scales * scales;
    for (int lane = 0; lane < kLanes; ++lane) {
      if (cost[lane] < best.cost) best.cost = cost[lane], best_lane = lane, state = end;
    }
  }
  if (best_lane < 0) return;
  best.scale = static_cast<int>(scales[best_lane]);
  for (int i = 0; i < search.size; ++i) {
    const int window = (from_upper[i][state][best_lane] != 0 ? States : 0) + state;
    best.codes[i] = ladder_of(window).code_of(levels[i][state][best_lane]);
    state = window >> 1;
  }
}

[[maybe_unused]] static RoundedGroup search_group(const GroupSearch& search) {
  RoundedGroup best{.cost = HUGE_VALF};
  for (int first = 0; first < GroupSearch::kScales; first += kLanes)
    (search.trellis ? search_lanes<kTrellisStates> : search_lanes<1>)(search, first, best);
  return best;
}

}  // namespace hardwire
