// The choice of a token's experts, and the sum of their outputs.
#include <numeric>

#include "tests/oracle/notation.h"

namespace hardwire::oracle {
namespace {

// Indices by falling value, and equal values by rising index.
std::vector<int> falling_order(const std::vector<Int>& values) {
  std::vector<int> order = all_copies(static_cast<int>(values.size()));
  std::ranges::sort(order, {}, [&](int i) { return std::pair(-values[i], i); });
  return order;
}

}  // namespace

std::vector<int> route(const Values& logits, const std::vector<Scaler>& gain, const Router& router, int active) {
  std::vector<Int> key;
  for (size_t e = 0; e < logits.size(); ++e) {
    key.push_back(router.sigmoid ? logistic(logits[e]) : logits[e]);
    if (!gain.empty()) key[e] += round(Int{gain[e].multiplier} * 65536, gain[e].shift);
  }

  const int size = static_cast<int>(key.size()) / router.groups;
  std::vector<Int> merit;
  for (auto group = key.begin(); group != key.end(); group += size) {
    const std::vector<int> order = falling_order({group, group + size});
    merit.push_back(group[order[0]] + (router.sigmoid && size > 1 ? group[order[1]] : 0));
  }
  std::vector<int> kept = falling_order(merit);
  kept.resize(router.kept_groups);

  std::vector<int> experts;
  for (const int e : falling_order(key)) {
    if (std::ssize(experts) < active && std::ranges::count(kept, e / size) > 0) experts.push_back(e);
  }
  require(std::ssize(experts) == active, "the kept groups hold enough experts");
  return experts;
}

Values expert_weights(const Values& logits, const std::vector<int>& experts, const Router& router) {
  const std::vector<int> set = router.normalize ? experts : all_copies(static_cast<int>(logits.size()));
  Int highest = -power(100), total = 0;
  for (const int e : set) highest = std::max<Int>(highest, logits[e]);
  const auto t = [&](int e) {
    return router.sigmoid ? logistic(logits[e])
                          : term(clamp(round((logits[e] - highest) * 94548, 20), power(31) - 1), 0);
  };
  for (const int e : set) total += t(e);
  const int n = std::max(length(total), 1), r = table(Function::kReciprocal, (total << 16) >> n);

  Values weights;
  for (const int e : experts) {
    const Int w = router.sigmoid && !router.normalize ? t(e) : round(t(e) * r, n - 1);
    require(length(w) <= 17, "an expert's weight is u17");
    weights.push_back(static_cast<int64_t>(w));
  }
  return weights;
}

Values combine(const Values& outputs, const Values& weights, const Values& shared, Counts& counts) {
  const size_t width = outputs.size() / weights.size();
  Values y;
  for (size_t i = 0; i < width; ++i) {
    Int sum = shared.empty() ? 0 : shared[i];
    for (size_t j = 0; j < weights.size(); ++j) sum += round(Int{outputs[j * width + i]} * weights[j], 16);
    y.push_back(sat(sum, counts, "combine"));
  }
  return y;
}

std::vector<int> all_copies(int count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

}  // namespace hardwire::oracle
