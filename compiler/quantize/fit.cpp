// Fits a codebook: rounds sample groups, moves each plane's levels to the means of what they stand for, and repeats.
#include <algorithm>
#include <cmath>
#include <limits>

#include "compiler/quantize/codebook.h"

namespace hardwire {
namespace {

constexpr int kIterations = 6;
constexpr int kNarrowBits = 3;       // Up to this width, levels stay within kNarrowLevel.
constexpr float kTypicalScale = 22;  // Of a group, in a row whose largest is near the limit.

using RealLevels = std::vector<std::vector<double>>;  // [plane][code]

// For each code of the whole weight: the weight and the weighted sum of the values that it stood for.
struct Assignment {
  std::array<double, 1 << kMaxWeightBits> mass{}, moment{};
  double error = 0;  // Each group's squared error over its sum of squares.
};

Assignment assign(const Codebook& codebook, std::span<const float> groups) {
  Assignment assignment;
  for (size_t start = 0; start + kBlockSize <= groups.size(); start += kBlockSize) {
    const auto group = groups.subspan(start, kBlockSize);
    const float covering = std::min(codebook.covering_scale(group, 1), codebook.covering_scale(group, -1));
    if (!std::isnormal(covering)) continue;
    std::array<float, kBlockSize> values;
    double energy = 0;
    for (int i = 0; i < kBlockSize; ++i) {
      values[i] = group[i] / covering * kTypicalScale;
      energy += values[i] * values[i];
    }
    const RoundedGroup rounded = codebook.round(values);
    assignment.error += rounded.cost / energy;
    for (int i = 0; i < kBlockSize; ++i) {
      assignment.mass[rounded.codes[i]] += rounded.scale * rounded.scale / energy;
      assignment.moment[rounded.codes[i]] += static_cast<double>(values[i]) * rounded.scale / energy;
    }
  }
  return assignment;
}

// The code of one plane within the code of a whole weight.
size_t plane_code(const RealLevels& levels, size_t plane, size_t code) {
  for (size_t lower = 0; lower < plane; ++lower) code /= levels[lower].size();
  return code % levels[plane].size();
}

// Least squares for each plane in turn, with the others held.
void move_to_means(RealLevels& levels, const Assignment& assignment) {
  for (size_t plane = 0; plane < levels.size(); ++plane) {
    std::vector<double> mass(levels[plane].size()), pull(mass.size());
    for (size_t code = 0; code < assignment.mass.size(); ++code) {
      double sum = 0;
      for (size_t other = 0; other < levels.size(); ++other) sum += levels[other][plane_code(levels, other, code)];
      mass[plane_code(levels, plane, code)] += assignment.mass[code];
      pull[plane_code(levels, plane, code)] += assignment.moment[code] - sum * assignment.mass[code];
    }
    for (size_t code = 0; code < mass.size(); ++code) {
      if (mass[code] > 0) levels[plane][code] += pull[code] / mass[code];
    }
  }
}

// Scales `levels` so that their outermost sum is `extreme`, and rounds them. No sum grows in the rounding by more than
// half the number of planes.
std::vector<Levels> stretch(RealLevels& levels, int extreme) {
  // With the lower planes centred, no single level lies further out than a sum.
  double reach = 0;
  for (size_t plane = 0; plane + 1 < levels.size(); ++plane) {
    const auto [least, most] = std::ranges::minmax(levels[plane]);
    for (double& level : levels[plane]) level -= (least + most) / 2;
    for (double& level : levels.back()) level += (least + most) / 2;
    reach += (most - least) / 2;
  }
  reach += std::abs(std::ranges::max(levels.back(), {}, [](double level) { return std::abs(level); }));
  std::vector<Levels> whole(levels.size());
  for (size_t plane = 0; plane < levels.size(); ++plane) {
    for (size_t code = 0; code < levels[plane].size(); ++code) {
      levels[plane][code] *= extreme / reach;
      whole[plane][code] = static_cast<int8_t>(std::lround(levels[plane][code]));
    }
  }
  return whole;
}

// Lloyd's method moves many levels only slowly, so it starts with them closer together near zero, as normal weights
// want them.
void crowd_the_middle(RealLevels& levels, bool trellis) {
  std::vector<double>& first = levels.front();
  const int count = static_cast<int>(first.size());
  if (levels.size() == 1) {
    for (double& level : first) level = std::sinh(1.3 * (level + 0.4) / (count / 2.0));
    return;
  }
  // A last plane of one bit makes two copies of the first plane's levels. If the first plane's outer levels are twice
  // as far apart, the copies interleave where they meet. A trellis's levels move in pairs, and keep their subsets.
  const int run = trellis ? 2 : 1, runs = count / run, outer = runs * 3 / 8;
  if (levels.size() > 2 || levels.back().size() > 2) return;
  std::array<int, 2> next_run = {0, 1};  // Among the codes, for an even and for an odd place.
  for (int index = 0; index < runs; ++index) {
    const int inner = runs - 2 * outer, past = index - outer;
    const int place = past < 0 ? 2 * past + 1 : past < inner ? past : 2 * past - inner;
    for (int i = 0; i < run; ++i) first[next_run[place & 1] * run + i] = place * run + i;
    next_run[place & 1] += 2;
  }
  levels.back() = {0.25 - (count + (runs - 2 * outer) * run) / 2.0, 0.25 + (count - (runs - 2 * outer) * run) / 2.0};
}

}  // namespace

Codebook fit_codebook(const std::vector<int>& planes, std::span<const float> groups, bool trellis) {
  Codebook best(planes, even_levels(planes), trellis);
  double best_error = assign(best, groups).error;
  RealLevels levels;
  for (size_t plane = 0; plane < planes.size(); ++plane) {
    levels.emplace_back(best.levels()[plane].begin(), best.levels()[plane].begin() + (1 << planes[plane]));
  }
  crowd_the_middle(levels, trellis);

  const int slack = static_cast<int>(planes.size()) / 2;
  const int widest = std::numeric_limits<int8_t>::max() - slack;
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    const Assignment assignment = assign(Codebook(planes, stretch(levels, widest), trellis), groups);
    move_to_means(levels, assignment);
  }

  // Some sizes suit whole numbers better than others.
  const int limit = weight_bits(planes) <= kNarrowBits ? kNarrowLevel - slack : widest;
  for (int extreme = limit - (limit == widest ? 0 : 3); extreme <= limit; ++extreme) {
    const Codebook candidate(planes, stretch(levels, extreme), trellis);
    if (const double error = assign(candidate, groups).error; error < best_error) {
      best = candidate;
      best_error = error;
    }
  }
  return best;
}

}  // namespace hardwire
