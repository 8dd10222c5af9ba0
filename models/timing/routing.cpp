#include "models/timing/routing.h"

#include <algorithm>
#include <cmath>

#include "models/support/random.h"

namespace hardwire {

Router::Router(const Design& design) : seed_(design.arch.seed) {
  const auto first = std::ranges::find_if(design.program.instructions, matters_to);
  if (first == design.program.instructions.end()) return;
  active_ = first->active_experts;
  if (first->routed()) dies_ = design.arch.die.group;
  starts_.resize(first->experts + 1);
  for (int n = 1; n <= first->experts; ++n) starts_[n] = starts_[n - 1] + std::pow(n, -design.arch.routing.skew);
}

// Each draw falls among the shares that are left, and steps over those already taken.
std::vector<int> Router::choose(int layer, uint64_t token) const {
  Random random(Random(Random(seed_ << 32 | layer).next() ^ token).next());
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

ExpertLoad Router::load(int layer, std::span<const uint64_t> tokens) const {
  std::vector<std::vector<int>> chosen(tokens.size());
  std::vector<int> runs_on(dies_), distinct_on(dies_), uses(starts_.size());
  for (size_t token = 0; token < tokens.size(); ++token) {
    for (const int expert : chosen[token] = choose(layer, tokens[token])) {
      ++runs_on[expert % dies_];
      distinct_on[expert % dies_] += uses[expert]++ == 0 ? 1 : 0;
    }
  }
  const int64_t busiest = std::ranges::max_element(runs_on) - runs_on.begin();
  ExpertLoad load{std::vector<int>(tokens.size()), std::ranges::max(distinct_on)};
  for (size_t token = 0; token < tokens.size(); ++token) {
    load.runs[token] =
        static_cast<int>(std::ranges::count_if(chosen[token], [&](int expert) { return expert % dies_ == busiest; }));
  }
  return load;
}

}  // namespace hardwire
