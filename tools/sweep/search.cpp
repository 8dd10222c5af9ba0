#include "tools/sweep/search.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>
#include <set>

namespace hardwire::sweep {
namespace {

using Metrics = std::vector<double>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr int64_t kRounds = 32, kMaxBatch = 256;
// The training set is this many of the best samples, and as many of the latest. Fitting costs the cube of its size.
constexpr size_t kKeptSamples = 128;
constexpr double kMinDeviation = 1e-6;
// Metrics are smooth apart from the rounding of tiles and cycles. Whether a design fits is a step, so it is noisier.
constexpr double kMetricNoiseVariance = 1e-4, kFitNoiseVariance = 1e-2;
// Fit is regressed as -1 or 1. This is the scale of the probit that turns the prediction into a probability.
constexpr double kFitProbitScale = 0.15;

double normal_cdf(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

// E[max(X, 0)] for a normal variable X.
double expected_improvement(double mean, double deviation) {
  const double z = mean / deviation;
  return mean * normal_cdf(z) + deviation * std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi);
}

}  // namespace

// Ranks samples and candidates by constrained expected improvement. Metrics are first made comparable: a metric that is
// always positive becomes its logarithm, and an objective to minimise is negated, so that larger is always better.
class Search::Acquisition {
 public:
  Acquisition(const Goals& goals, const std::vector<Sample>& samples) : goals_(goals), samples_(samples) {
    std::vector<Score> scores;
    scores.reserve(samples.size());
    for (const Sample& sample : samples) {
      scores.push_back(sample.score);
      for (size_t metric = 0; metric < sample.score.values.size(); ++metric) {
        const double value = sample.score.values[metric];
        is_positive_[metric] = is_positive_[metric] && value > 0;
        largest_[metric] = std::max(largest_[metric], std::abs(value));
      }
    }
    for (const size_t index : goals.front(scores)) front_.push_back(metrics_of(samples[index]));
  }

  // The samples' indices, sorted by distance behind the front plus the size of any constraint violations.
  std::vector<size_t> best_first() const {
    std::vector<double> lags(samples_.size(), kInfinity);
    for (size_t index = 0; index < samples_.size(); ++index) {
      const Metrics metrics = metrics_of(samples_[index]);
      if (metrics.empty()) continue;
      double lag = 0;
      for (const Metrics& rival : front_) lag = std::max(lag, -lead(metrics, rival).mean);
      for (size_t metric = objectives(); metric < metrics.size(); ++metric) {
        const auto [low, high] = limits(metric);
        lag += std::max({0.0, low - metrics[metric], metrics[metric] - high});
      }
      lags[index] = lag;
    }
    std::vector<size_t> order(samples_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](size_t index) { return lags[index]; });
    return order;
  }

  // The `count` candidates with the highest expected improvement. Each pick is assumed to turn out as predicted (the
  // "kriging believer" heuristic), so that the next pick looks elsewhere.
  std::vector<size_t> pick(const Grid& grid, const std::vector<Coordinates>& candidates, size_t count) const {
    std::vector<Candidate> assessed = assess(grid, candidates);
    for (const Metrics& rival : front_) compare_with(assessed, rival);
    std::vector<size_t> picks;
    while (picks.size() < count) {
      const auto best = std::ranges::max_element(assessed, {}, &Candidate::value);
      picks.push_back(best - assessed.begin());
      if (best->feasibility > 0.5) compare_with(assessed, best->means);
      best->value = best->feasibility = -1;
    }
    return picks;
  }

 private:
  struct Candidate {
    Metrics means, deviations;
    double feasibility = 1;          // The probability of being feasible. Negative once the candidate is picked.
    double improvement = kInfinity;  // The smallest predicted lead over any point of the front.
    double value = 0;                // The expected improvement, times the probability of being feasible.
  };
  struct Lead {
    double mean = -kInfinity;
    size_t objective = 0;
  };

  size_t objectives() const { return goals_.objectives.size(); }

  double scaled(size_t metric, double value) const {
    const double sign = metric < objectives() && !goals_.objectives[metric].maximize ? -1 : 1;
    if (!is_positive_[metric]) return sign * value / largest_[metric];
    return sign * std::log(std::max(value, std::numeric_limits<double>::min()));
  }

  Metrics metrics_of(const Sample& sample) const {
    Metrics metrics = sample.score.values;
    for (size_t metric = 0; metric < metrics.size(); ++metric) metrics[metric] = scaled(metric, metrics[metric]);
    return metrics;
  }

  std::pair<double, double> limits(size_t metric) const {
    const Constraint& constraint = goals_.constraints[metric - objectives()];
    const double tolerance = constraint.low == constraint.high ? 0.01 : 0;  // No prediction equals a value exactly.
    return {scaled(metric, constraint.low) - tolerance, scaled(metric, constraint.high) + tolerance};
  }

  // The largest lead over `rival` in any objective. It is negative if the rival dominates.
  Lead lead(const Metrics& metrics, const Metrics& rival) const {
    Lead largest;
    for (size_t objective = 0; objective < objectives(); ++objective) {
      const double ahead = metrics[objective] - rival[objective];
      if (ahead > largest.mean) largest = {ahead, objective};
    }
    return largest;
  }

  std::vector<Candidate> assess(const Grid& grid, const std::vector<Coordinates>& candidates) const {
    std::vector<Coordinates> all, measured;
    std::vector<Metrics> has_metrics, metrics;
    for (const Sample& sample : samples_) {
      all.push_back(sample.coordinates);
      has_metrics.push_back({sample.score.values.empty() ? -1.0 : 1.0});
      if (sample.score.values.empty()) continue;
      measured.push_back(sample.coordinates);
      metrics.push_back(metrics_of(sample));
    }
    const auto predictions = predict(grid, measured, metrics, candidates, kMetricNoiseVariance);
    const bool all_fit = measured.size() == all.size();
    const auto fits =
        all_fit ? decltype(predictions)() : predict(grid, all, has_metrics, candidates, kFitNoiseVariance);

    std::vector<Candidate> assessed(candidates.size());
    for (size_t index = 0; index < assessed.size(); ++index) {
      Candidate& candidate = assessed[index];
      // Predicted gains are unreliable where no design fits, so the probability must fall steeply there.
      if (!all_fit) candidate.feasibility = normal_cdf(fits[index][0].mean / kFitProbitScale);
      for (size_t metric = 0; metric < predictions[index].size(); ++metric) {
        const double mean = candidate.means.emplace_back(predictions[index][metric].mean);
        const double deviation =
            candidate.deviations.emplace_back(std::max(predictions[index][metric].standard_deviation, kMinDeviation));
        if (metric < objectives()) continue;
        const auto [low, high] = limits(metric);
        candidate.feasibility *=
            std::max(normal_cdf((high - mean) / deviation) - normal_cdf((low - mean) / deviation), 0.0);
      }
      candidate.value = candidate.feasibility;  // With no front yet, look only for a feasible point.
    }
    return assessed;
  }

  // Lowers each candidate's improvement to its lead over `rival`, if that is the smallest lead so far.
  void compare_with(std::vector<Candidate>& assessed, const Metrics& rival) const {
    for (Candidate& candidate : assessed) {
      const Lead ahead = lead(candidate.means, rival);
      if (candidate.feasibility < 0 || ahead.mean >= candidate.improvement) continue;
      candidate.improvement = ahead.mean;
      candidate.value = candidate.feasibility *
                        std::max(expected_improvement(ahead.mean, candidate.deviations[ahead.objective]), 0.0);
    }
  }

  const Goals& goals_;
  const std::vector<Sample>& samples_;
  std::vector<bool> is_positive_ = std::vector(goals_.keys().size(), true);
  Metrics largest_ = Metrics(is_positive_.size(), std::numeric_limits<double>::min());
  std::vector<Metrics> front_;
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

void Search::learn(int64_t point, const Score& score) { samples_.push_back({grid_.coordinates(point), score}); }

int64_t Search::random_point() {
  for (;;) {
    const int64_t point = random_.between(0, grid_.size() - 1);
    if (!tried_.contains(point)) return point;
  }
}

// Mutates one of the better samples. Some coordinates move by a log-uniform step, or are copied from a second sample.
Coordinates Search::mutate(const std::vector<size_t>& best_first) {
  const auto good_sample = [&]() -> const Coordinates& {
    return samples_[best_first[static_cast<size_t>(std::pow(random_.uniform(), 3) * double(best_first.size()))]]
        .coordinates;
  };
  Coordinates coordinates = good_sample();
  const Coordinates& other = good_sample();
  const double share = random_.uniform();
  for (size_t axis = 0; axis < coordinates.size(); ++axis) {
    const int size = grid_.axes[axis].size();
    if (size == 1 || random_.uniform() > share) continue;
    const auto step = static_cast<int>(std::pow(size, random_.uniform()));
    const int moved = std::clamp(coordinates[axis] + (random_.next() % 2 == 0 ? step : -step), 0, size - 1);
    coordinates[axis] = random_.next() % 4 == 0 ? other[axis] : moved;
  }
  return coordinates;
}

std::vector<Coordinates> Search::candidates(const std::vector<size_t>& best_first, int64_t batch) {
  const int64_t tries = 512 + 4 * batch;
  std::set<int64_t> seen;
  std::vector<Coordinates> found;
  for (int64_t attempt = 0; attempt < tries || std::ssize(found) < batch; ++attempt) {
    const int64_t point = attempt % 4 == 0 ? random_point() : grid_.point(mutate(best_first));
    if (!tried_.contains(point) && seen.insert(point).second) found.push_back(grid_.coordinates(point));
  }
  return found;
}

std::vector<int64_t> Search::choose(int64_t count) {
  prune_samples(Acquisition(goals_, samples_).best_first());
  const Acquisition acquisition(goals_, samples_);
  const std::vector<Coordinates> offered = candidates(acquisition.best_first(), count);
  std::vector<int64_t> points;
  points.reserve(count);
  for (const size_t pick : acquisition.pick(grid_, offered, count)) points.push_back(grid_.point(offered[pick]));
  tried_.insert(points.begin(), points.end());
  return points;
}

void Search::prune_samples(const std::vector<size_t>& best_first) {
  if (samples_.size() <= 2 * kKeptSamples) return;
  std::set<size_t> kept(best_first.begin(), best_first.begin() + kKeptSamples);
  for (size_t index = samples_.size(); kept.size() < 2 * kKeptSamples;) kept.insert(--index);
  std::vector<Sample> kept_samples;
  kept_samples.reserve(kept.size());
  for (const size_t index : kept) kept_samples.push_back(std::move(samples_[index]));
  samples_ = std::move(kept_samples);
}

}  // namespace hardwire::sweep
