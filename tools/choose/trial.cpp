#include "tools/choose/trial.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <string>

#include "models/physical/package.h"
#include "models/timing/traffic.h"
#include "sim/estimate/estimate.h"
#include "tools/choose/choose.h"

namespace hardwire {
namespace {

// A reply of one token has no gaps, so its speed is that of its first token.
double token_us(const Performance& performance) {
  return performance.has_tpot() ? performance.tpot_us() : 1e3 * performance.ttft_ms;
}

}  // namespace

Trial::Trial(const Design& design)
    : arch_(design.arch),
      workload_(reference_workload(design)),
      performance_(estimate(design, workload_)),
      power_(power_of(design, performance_.activity.value_or(Activity{}), performance_.simulated_s)),
      cost_(cost_of(design, power_, workload_.output_tokens / performance_.simulated_s)),
      groups_(pipeline_groups(design)),
      packages_(package_count(design)) {
  std::map<int, double> shares;
  for (const Stage& stage : design.stages) {
    shares[stage.die] +=
        (stage.end_instruction - stage.first_instruction) / static_cast<double>(design.program.instructions.size());
    busiest_share_ = std::max(busiest_share_, shares[stage.die]);
  }
}

double Trial::item_usd(const char* item) const {
  return std::ranges::find(cost_.by_item_usd, item, &std::pair<std::string, double>::first)->second;
}

std::pair<double, double> Trial::score() const {
  const double usd = cost_.usd_per_million_tokens;
  if (arch_.die.objective == Objective::kCost) return {usd, usd};
  return {arch_.die.objective == Objective::kSpeed ? token_us(performance_) : arch_.die.count, usd};
}

bool Trial::beats(const Trial& other) const {
  const auto ours = score(), theirs = other.score();
  const bool is_as_fast =
      arch_.die.objective == Objective::kSpeed && std::abs(ours.first / theirs.first - 1) < kLeastGain;
  return is_as_fast ? ours.second < theirs.second : ours < theirs;
}

double Trial::hope_with(int groups) const {
  const double growth = static_cast<double>(groups) / groups_;
  if (arch_.die.objective == Objective::kFewest) return arch_.die.count * growth;

  // A token still passes through every layer in turn. Its wires shorten at best with the side of a die, and it crosses
  // one more link for each new group.
  const double wires_us = performance_.tpot_by_cause_us ? (*performance_.tpot_by_cause_us)[kWires] : 0;
  const double gap_us = token_us(performance_) - wires_us * (1 - 1 / std::sqrt(growth)) +
                        (groups - groups_) * arch_.link.latency_ns / 1e3;
  if (arch_.die.objective == Objective::kSpeed) return gap_us;

  // A prompt's waves overlap, so at best the prompt is spread evenly over the groups.
  const double prompt_us = 1e3 * performance_.ttft_ms / (groups * busiest_share_);
  const double time_share = (prompt_us + (workload_.output_tokens - 1) * gap_us) / (1e6 * performance_.simulated_s);

  // At best every die is good, and all share one base.
  double usd = cost_.usd_per_million_tokens;
  if (cost_.mask_sets > 0) {
    usd -= item_usd("dies") * (1 - cost_.die.yield);
    usd += item_usd("masks") * (1.0 / cost_.mask_sets - 1);
  }
  if (packages_ > 1) usd += item_usd("host") * (growth - 1);
  return usd * time_share;
}

}  // namespace hardwire
