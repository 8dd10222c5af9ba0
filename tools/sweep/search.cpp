#include "tools/sweep/search.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>
#include <set>

namespace hardwire::sweep {
namespace {

using Figures = std::vector<double>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr int64_t kRounds = 32, kMaxBatch = 256;
constexpr size_t kRemembered = 128;  // Of the best samples, and as many of the latest. The cost grows as its cube.
constexpr double kLeastDeviation = 1e-6;
// Figures are smooth but for whole counts of tiles and cycles. Whether a design fits is a step.
constexpr double kFigureRoughness = 1e-4, kFitRoughness = 1e-2;
constexpr double kFitEdge = 0.15;  // The width of that step, from -1 to 1, as the guesses blur it.

double normal_below(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

// The mean of a normal variable's part above zero.
double mean_above_zero(double mean, double deviation) {
  const double z = mean / deviation;
  return mean * normal_below(z) + deviation * std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi);
}

}  // namespace

// The samples on scales that can be compared: logarithms where a figure is always positive, with more of an objective
// always better.
class Search::Outlook {
 public:
  Outlook(const Goals& goals, const std::vector<Sample>& samples) : goals_(goals), samples_(samples) {
    std::vector<Score> scores;
    scores.reserve(samples.size());
    for (const Sample& sample : samples) {
      scores.push_back(sample.score);
      for (size_t figure = 0; figure < sample.score.values.size(); ++figure) {
        const double value = sample.score.values[figure];
        is_positive_[figure] = is_positive_[figure] && value > 0;
        largest_[figure] = std::max(largest_[figure], std::abs(value));
      }
    }
    for (const size_t index : goals.front(scores)) front_.push_back(figures_of(samples[index]));
  }

  // By how little each lags the front and breaks the constraints.
  std::vector<size_t> best_first() const {
    std::vector<double> lags(samples_.size(), kInfinity);
    for (size_t index = 0; index < samples_.size(); ++index) {
      const Figures figures = figures_of(samples_[index]);
      if (figures.empty()) continue;
      double lag = 0;
      for (const Figures& rival : front_) lag = std::max(lag, -lead(figures, rival).mean);
      for (size_t figure = objectives(); figure < figures.size(); ++figure) {
        const auto [low, high] = limits(figure);
        lag += std::max({0.0, low - figures[figure], figures[figure] - high});
      }
      lags[index] = lag;
    }
    std::vector<size_t> order(samples_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](size_t index) { return lags[index]; });
    return order;
  }

  // The `count` candidates with the most expected gain. Each pick is taken to turn out as guessed, so that the next one
  // looks elsewhere.
  std::vector<size_t> pick(const Grid& grid, const std::vector<Digits>& candidates, size_t count) const {
    std::vector<Prospect> prospects = assess(grid, candidates);
    for (const Figures& rival : front_) meet(prospects, rival);
    std::vector<size_t> picks;
    while (picks.size() < count) {
      const auto best = std::ranges::max_element(prospects, {}, &Prospect::worth);
      picks.push_back(best - prospects.begin());
      if (best->chance > 0.5) meet(prospects, best->means);
      best->worth = best->chance = -1;
    }
    return picks;
  }

 private:
  struct Prospect {
    Figures means, deviations;
    double chance = 1;        // That it is feasible; negative once it is picked.
    double gain = kInfinity;  // Its lead over the nearest rival.
    double worth = 0;
  };
  struct Lead {
    double mean = -kInfinity;
    size_t objective = 0;
  };

  size_t objectives() const { return goals_.objectives.size(); }

  double scaled(size_t figure, double value) const {
    const double sign = figure < objectives() && !goals_.objectives[figure].maximize ? -1 : 1;
    if (!is_positive_[figure]) return sign * value / largest_[figure];
    return sign * std::log(std::max(value, std::numeric_limits<double>::min()));
  }

  Figures figures_of(const Sample& sample) const {
    Figures figures = sample.score.values;
    for (size_t figure = 0; figure < figures.size(); ++figure) figures[figure] = scaled(figure, figures[figure]);
    return figures;
  }

  std::pair<double, double> limits(size_t figure) const {
    const Constraint& constraint = goals_.constraints[figure - objectives()];
    const double leeway = constraint.low == constraint.high ? 0.01 : 0;  // No guess hits a value exactly.
    return {scaled(figure, constraint.low) - leeway, scaled(figure, constraint.high) + leeway};
  }

  // In the objective where it is largest. It is negative if the rival dominates.
  Lead lead(const Figures& figures, const Figures& rival) const {
    Lead largest;
    for (size_t objective = 0; objective < objectives(); ++objective) {
      const double ahead = figures[objective] - rival[objective];
      if (ahead > largest.mean) largest = {ahead, objective};
    }
    return largest;
  }

  std::vector<Prospect> assess(const Grid& grid, const std::vector<Digits>& candidates) const {
    std::vector<Digits> all, measured;
    std::vector<Figures> has_figures, figures;
    for (const Sample& sample : samples_) {
      all.push_back(sample.digits);
      has_figures.push_back({sample.score.values.empty() ? -1.0 : 1.0});
      if (sample.score.values.empty()) continue;
      measured.push_back(sample.digits);
      figures.push_back(figures_of(sample));
    }
    const auto guesses = guess(grid, measured, figures, candidates, kFigureRoughness);
    const bool all_fit = measured.size() == all.size();
    const auto fits = all_fit ? decltype(guesses)() : guess(grid, all, has_figures, candidates, kFitRoughness);

    std::vector<Prospect> prospects(candidates.size());
    for (size_t index = 0; index < prospects.size(); ++index) {
      Prospect& prospect = prospects[index];
      // Gains are guessed wildly where nothing fits, so the chance must fall steeply there.
      if (!all_fit) prospect.chance = normal_below(fits[index][0].mean / kFitEdge);
      for (size_t figure = 0; figure < guesses[index].size(); ++figure) {
        const double mean = prospect.means.emplace_back(guesses[index][figure].mean);
        const double deviation =
            prospect.deviations.emplace_back(std::max(guesses[index][figure].deviation, kLeastDeviation));
        if (figure < objectives()) continue;
        const auto [low, high] = limits(figure);
        prospect.chance *=
            std::max(normal_below((high - mean) / deviation) - normal_below((low - mean) / deviation), 0.0);
      }
      prospect.worth = prospect.chance;  // Until there is a front.
    }
    return prospects;
  }

  // A prospect's gain is its expected lead over the rival that it leads least.
  void meet(std::vector<Prospect>& prospects, const Figures& rival) const {
    for (Prospect& prospect : prospects) {
      const Lead ahead = lead(prospect.means, rival);
      if (prospect.chance < 0 || ahead.mean >= prospect.gain) continue;
      prospect.gain = ahead.mean;
      prospect.worth =
          prospect.chance * std::max(mean_above_zero(ahead.mean, prospect.deviations[ahead.objective]), 0.0);
    }
  }

  const Goals& goals_;
  const std::vector<Sample>& samples_;
  std::vector<bool> is_positive_ = std::vector(goals_.keys().size(), true);
  Figures largest_ = Figures(is_positive_.size(), std::numeric_limits<double>::min());
  std::vector<Figures> front_;
};

Search::Search(const Grid& grid, const Goals& goals, int64_t budget, uint64_t seed)
    : grid_(grid), goals_(goals), budget_(budget), random_(seed) {}

std::vector<int64_t> Search::propose() {
  const int64_t left = budget_ - std::ssize(tried_);
  const int64_t count = std::min(std::clamp<int64_t>(budget_ / kRounds, 2, kMaxBatch), left);
  const auto measured = std::ranges::count_if(samples_, [](const Sample& one) { return !one.score.values.empty(); });
  if (left > 0 && std::ssize(tried_) >= std::min(budget_ / 5, kMaxBatch) && measured >= 2) return choose(count);
  std::vector<int64_t> points(count);
  for (int64_t& point : points) tried_.insert(point = random_point());
  return points;
}

void Search::learn(int64_t point, const Score& score) { samples_.push_back({grid_.digits(point), score}); }

int64_t Search::random_point() {
  for (;;) {
    const int64_t point = random_.between(0, grid_.size() - 1);
    if (!tried_.contains(point)) return point;
  }
}

// One of the better samples with some digits changed: by a step of any scale, to an end, or to another sample's.
Digits Search::near(const std::vector<size_t>& best_first) {
  const auto good_sample = [&]() -> const Digits& {
    return samples_[best_first[static_cast<size_t>(std::pow(random_.uniform(), 3) * double(best_first.size()))]].digits;
  };
  Digits digits = good_sample();
  const Digits& other = good_sample();
  const double share = random_.uniform();
  for (size_t axis = 0; axis < digits.size(); ++axis) {
    const int size = grid_.axes[axis].size();
    if (size == 1 || random_.uniform() > share) continue;
    const auto step = static_cast<int>(std::pow(size, random_.uniform()));
    const int moved = std::clamp(digits[axis] + (random_.next() % 2 == 0 ? step : -step), 0, size - 1);
    digits[axis] = random_.next() % 4 == 0 ? other[axis] : moved;
  }
  return digits;
}

std::vector<Digits> Search::candidates(const std::vector<size_t>& best_first, int64_t batch) {
  const int64_t tries = 512 + 4 * batch;
  std::set<int64_t> seen;
  std::vector<Digits> found;
  for (int64_t attempt = 0; attempt < tries || std::ssize(found) < batch; ++attempt) {
    const int64_t point = attempt % 4 == 0 ? random_point() : grid_.point(near(best_first));
    if (!tried_.contains(point) && seen.insert(point).second) found.push_back(grid_.digits(point));
  }
  return found;
}

std::vector<int64_t> Search::choose(int64_t count) {
  forget(Outlook(goals_, samples_).best_first());
  const Outlook outlook(goals_, samples_);
  const std::vector<Digits> offered = candidates(outlook.best_first(), count);
  std::vector<int64_t> points;
  points.reserve(count);
  for (const size_t pick : outlook.pick(grid_, offered, count)) points.push_back(grid_.point(offered[pick]));
  tried_.insert(points.begin(), points.end());
  return points;
}

void Search::forget(const std::vector<size_t>& best_first) {
  if (samples_.size() <= 2 * kRemembered) return;
  std::set<size_t> kept(best_first.begin(), best_first.begin() + kRemembered);
  for (size_t index = samples_.size(); kept.size() < 2 * kRemembered;) kept.insert(--index);
  std::vector<Sample> remembered;
  remembered.reserve(kept.size());
  for (const size_t index : kept) remembered.push_back(std::move(samples_[index]));
  samples_ = std::move(remembered);
}

}  // namespace hardwire::sweep
