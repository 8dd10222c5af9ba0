#include "compiler/floorplan/packing.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <tuple>

#include "compiler/floorplan/floorplan.h"
#include "compiler/floorplan/parts.h"
#include "models/physical/cost.h"
#include "models/physical/die_area.h"
#include "models/support/error.h"

namespace hardwire {
namespace {

constexpr int kMaxGroup = 256, kMaxDies = 4096;  // As die.group and die.count allow.

std::vector<int> equal_runs(int first, int end, int runs) {
  std::vector<int> ends(runs);
  for (int run = 0; run < runs; ++run)
    ends[run] = first + static_cast<int>(ceil_div(int64_t{run + 1} * (end - first), runs));
  return ends;
}

void halve_longest(std::vector<int>& ends) {
  std::vector<int> lengths(ends.size());
  std::adjacent_difference(ends.begin(), ends.end(), lengths.begin());
  const auto longest = std::ranges::max_element(lengths);
  const auto end = ends.begin() + (longest - lengths.begin());
  ends.insert(end, *end - *longest / 2);
}

// The sizes of group to try, the smallest first.
std::vector<int> groups_for(const Architecture& arch, int layers) {
  const int count = arch.die.count;
  std::vector<int> groups;
  for (int group = 1; group <= kMaxGroup; ++group) {
    const int step = group * dies_per_place(arch);
    const bool asked = arch.die.group == kAuto || group == arch.die.group;
    if (asked && count % step == 0 && count / step <= layers) groups.push_back(group);
  }
  if (!groups.empty()) return groups;
  const int step = std::max(arch.die.group, 1) * dies_per_place(arch);
  if (count % step != 0) {
    throw InputError(
        fmt::format(
            "die.count is {}, and die.group, kv.separate_dies and die.separate_prefill make it a multiple of {}", count,
            step),
        fmt::format("--set die.count={}, or auto", std::max(count / step, 1) * step));
  }
  throw InputError(fmt::format("die.count is {}, which makes more groups than the model's {} layers", count, layers),
                   "fewer dies, or a larger die.group that divides them");
}

}  // namespace

double fullness(const Architecture& arch, const Layout& layout) {
  return std::max(made_area_mm2(arch, layout) / area_limit_mm2(arch),
                  static_cast<double>(layout.contents().hbm_bits) / (arch.off_die_memory().gbytes * 8e9));
}

std::vector<int> stage_ends(const Architecture& arch, int first, int end) {
  return equal_runs(first, end, std::min(arch.fabric.stages, end - first));
}

void Packer::plan_for(int runs) {
  arch_.die.count = runs * arch_.die.group * dies_per_place(arch_);
  network_ = plan_network(arch_);
}

double Packer::weigh(int first, int end) {
  const int ports = network_.ports(first == 0, end == std::ssize(layers_));
  const auto [known, fresh] = weighed_.try_emplace({first, end, ports}, 0);
  if (!fresh) return known->second;
  std::vector<StagePlan> stages;
  std::map<int, TileGrid> grids;
  for (int layer = first; const int stage_end : stage_ends(arch_, first, end)) {
    StagePlan& stage = stages.emplace_back(StagePlan{.index = layer});
    while (layer < stage_end) stage.resources += layers_[layer++];
    grids[stage.index] = stage.grid = best_grid(arch_, stage.resources);
  }
  for (Layout& layout : list_parts(arch_, kv_, stages, network_)) {
    place(arch_, layout, grids);
    known->second = std::max(known->second, fullness(arch_, layout));
  }
  return known->second;
}

double Packer::fullest(const std::vector<int>& ends) {
  plan_for(static_cast<int>(ends.size()));
  double most = 0;
  for (int first = 0; const int end : ends) most = std::max(most, weigh(std::exchange(first, end), end));
  return most;
}

std::vector<int> Packer::fill_to(double limit, int most_runs) {
  const auto layers = static_cast<int>(layers_.size());
  std::vector<int> ends;
  for (int first = 0; first < layers && std::ssize(ends) <= most_runs; first = ends.back()) {
    int end = first + 1;
    int step = 1;
    const auto fits = [&] { return end + step <= layers && weigh(first, end + step) <= limit; };
    for (; fits(); step *= 2) end += step;
    for (step /= 2; step > 0; step /= 2) end += fits() ? step : 0;
    ends.push_back(end);
  }
  return ends;
}

// The ports depend on the number of runs, and the runs on the ports' area. The first guess takes the ports of two
// groups, which need the fewest.
std::vector<int> Packer::fewest(int most_runs) {
  const auto layers = static_cast<int>(layers_.size());
  if (layers == 1 || most_runs == 1 || fullest({layers}) <= 1) return {layers};
  plan_for(2);
  network_.middle_ports = network_.first_ports;
  std::vector<int> ends = fill_to(1, most_runs);
  for (int runs = std::max(static_cast<int>(ends.size()), 2); runs <= std::min(most_runs, layers); ++runs) {
    plan_for(runs);
    ends = fill_to(1, most_runs);
    while (std::ssize(ends) < runs) halve_longest(ends);
    if (std::ssize(ends) == runs) break;
  }
  return ends;
}

std::vector<int> Packer::balance(int runs) {
  std::vector<int> best = equal_runs(0, static_cast<int>(layers_.size()), runs);
  // The first step asks for runs that fit, so that this finds a fit wherever fewest() does.
  for (bool is_first = true; runs > 1; is_first = false) {
    const double limit = std::nextafter(fullest(best), 0.0);
    std::vector<int> ends = fill_to(is_first ? std::min(limit, 1.0) : limit, runs);
    while (std::ssize(ends) < runs) halve_longest(ends);
    if (std::ssize(ends) == runs && fullest(ends) <= limit) {
      best = std::move(ends);
    } else if (!is_first) {
      break;
    }
  }
  return best;
}

Packing choose_packing(const Architecture& arch, int layers,
                       const std::function<Packer(const Architecture&)>& packer_for) {
  const std::vector<int> groups = groups_for(arch, layers);
  const int count = arch.die.count;
  if (count == groups[0] * dies_per_place(arch)) return {count, groups[0], {layers}};

  std::optional<Packer> chosen;
  Packing best;
  double best_excess = INFINITY;
  for (const int group : groups) {
    const int step = group * dies_per_place(arch);
    if (best_excess == 0 && (count != kAuto || step >= best.dies)) break;
    Architecture grouped = arch;
    grouped.die.group = group;
    Packer packer = packer_for(grouped);
    const int most_runs = chosen ? kMaxDies / step : layers;
    const std::vector<int> ends = count == kAuto ? packer.fewest(most_runs) : packer.balance(count / step);
    if (std::ssize(ends) > most_runs) continue;
    const int dies = static_cast<int>(ends.size()) * step;
    const double excess = std::max(packer.fullest(ends) - 1, 0.0);
    if (std::tie(excess, dies) >= std::tie(best_excess, best.dies)) continue;
    best = {dies, group, ends};
    best_excess = excess;
    chosen = std::move(packer);
  }
  if (count != kAuto || !chosen) return best;
  best.ends = chosen->balance(static_cast<int>(best.ends.size()));
  return best;
}

}  // namespace hardwire
