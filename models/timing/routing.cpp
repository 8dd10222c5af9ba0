#include "models/timing/routing.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <stdexcept>
#include <string>
#include <utility>

#include "models/support/random.h"

namespace hardwire {
namespace {

// All of a program's instructions with experts have the same numbers of them, and the last is split as the experts are.
const Instruction* last_with_experts(const Design& design) {
  const auto backwards = design.program.instructions | std::views::reverse;
  const auto last = std::ranges::find_if(backwards, [](const Instruction& one) { return one.experts > 0; });
  return last == backwards.end() ? nullptr : &*last;
}

// Systematic sampling: the shares, which add up to `active`, lie end to end, and points one apart fall on them. So an
// expert is chosen with exactly its share, and never twice. Draws without replacement would favour the rare experts.
// The order is shuffled, because neighbours would otherwise exclude each other.
std::vector<int> choose_by_shares(std::span<const double> shares, int active, Random& random) {
  constexpr double kRoundingMargin = 1e-9;  // Keeps the last point within the sum of the shares.
  std::vector<int> order(shares.size()), chosen;
  std::iota(order.begin(), order.end(), 0);
  double to_next_point = random.uniform() * (1 - kRoundingMargin);
  for (int place = 0; place < std::ssize(order) && std::ssize(chosen) < active; ++place) {
    std::swap(order[place], order[random.between(place, std::ssize(order) - 1)]);
    to_next_point -= shares[order[place]];
    if (to_next_point >= 0) continue;
    chosen.push_back(order[place]);
    to_next_point += 1;
  }
  std::ranges::sort(chosen);
  return chosen;
}

}  // namespace

ExpertDraw::ExpertDraw(const Design& design) : seed_(design.arch.seed), shares_(design.expert_shares) {
  const Instruction* last = last_with_experts(design);
  if (last == nullptr) return;
  active_ = last->active_experts;
  starts_.resize(last->experts + 1);
  for (int n = 1; n <= last->experts; ++n) starts_[n] = starts_[n - 1] + std::pow(n, -design.arch.routing.skew);
}

std::vector<int> ExpertDraw::choose(int layer, uint64_t token_key) const {
  Random random(Random(Random(seed_ << 32 | layer).next() ^ token_key).next());
  if (!shares_.empty()) return choose_by_shares(shares_.at(layer), active_, random);

  // Sampling without replacement: each draw falls among the remaining weights, and skips the weights already taken.
  const auto experts = static_cast<int>(starts_.size()) - 1;
  const auto share = [&](int expert) { return starts_[expert + 1] - starts_[expert]; };
  std::vector<int> chosen;
  chosen.reserve(active_);
  for (double left = starts_.back(); std::ssize(chosen) < active_;) {
    double point = random.uniform() * left;
    for (const int taken : chosen) point += starts_[taken] <= point ? share(taken) : 0;
    int expert =
        static_cast<int>(std::ranges::upper_bound(starts_, std::max(point, 0.0)) - starts_.begin() - 1) % experts;
    while (std::ranges::binary_search(chosen, expert)) expert = (expert + 1) % experts;  // Only by rounding.
    chosen.insert(std::ranges::lower_bound(chosen, expert), expert);
    left -= share(expert);
  }
  return chosen;
}

ExpertPlacement::ExpertPlacement(const Design& design) {
  const Instruction* last = last_with_experts(design);
  if (last == nullptr) return;
  experts_ = last->experts;
  if (last->routed()) dies_ = design.arch.die.group;
}

std::vector<int> ExpertPlacement::load(std::span<const std::vector<int>> chosen) const {
  std::vector<int> runs_on(dies_);
  for (const std::vector<int>& experts : chosen) {
    for (const int expert : experts) {
      if (expert < 0 || expert >= experts_) throw std::out_of_range("there is no expert " + std::to_string(expert));
      ++runs_on[expert % dies_];
    }
  }
  const int64_t busiest = std::ranges::max_element(runs_on) - runs_on.begin();
  std::vector<int> runs(chosen.size());
  for (size_t token = 0; token < chosen.size(); ++token) {
    runs[token] =
        static_cast<int>(std::ranges::count_if(chosen[token], [&](int expert) { return expert % dies_ == busiest; }));
  }
  return runs;
}

}  // namespace hardwire
