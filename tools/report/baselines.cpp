#include "tools/report/baselines.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <nlohmann/json.hpp>
#include <utility>

#include "compiler/emit/compile.h"
#include "models/physical/cost.h"
#include "models/settings/draft.h"
#include "models/settings/settings.h"
#include "models/support/error.h"
#include "models/support/integers.h"
#include "models/support/parallel.h"
#include "models/support/text.h"
#include "models/timing/gpu_kernels.h"
#include "runtime/engine/request.h"
#include "sim/estimate/estimate.h"
#include "tools/serving/router.h"

namespace hardwire {
namespace {

constexpr const char* kPresets[] = {"h100", "h200", "b200"};
constexpr int kGpusInAServer = 8, kMostGpus = 64;  // More than a server's are tried only if fewer hold no model.
constexpr int kRequestsWhenFull = 100;             // For each user, so that the start of the run hardly counts.
constexpr int kSampledRequests = 2000;
constexpr size_t kSimulatedSetups = 5;
constexpr double kSurelyLate = 1.5;           // A ratio to the budget that the estimate's error cannot explain.
constexpr double kMostSimulatedTokens = 3e6;  // Of output, which take some seconds.

std::optional<GpuSetup> compiled(const Model& model, const std::string& preset, std::vector<std::string> settings) {
  try {
    Design design = lower(model, preset_architecture(preset, settings));
    return GpuSetup{.design = std::move(design), .settings = std::move(settings)};
  } catch (const Error&) {  // The model is too large for these GPUs, or cannot be divided among them so.
    return std::nullopt;
  }
}

// Every way to hold the model on one kind of GPU at one precision.
std::vector<GpuSetup> setups_on(const Model& model, const Architecture& own, const std::string& preset, int bits) {
  std::vector<GpuSetup> found;
  for (int gpus = 1; gpus <= (found.empty() ? kMostGpus : kGpusInAServer); gpus *= 2) {
    std::vector<std::string> settings = same_terms(own, preset);
    settings.insert(settings.begin(), {fmt::format("die.count={}", gpus), fmt::format("weights.bits={}", bits)});
    if (auto setup = compiled(model, preset, settings)) found.push_back(*std::move(setup));
    if (gpus == 1 || model.shape.experts.count == 0) continue;
    settings.insert(settings.end(), {"die.experts=by_expert", "gpu.attention=by_user"});
    if (auto setup = compiled(model, preset, settings)) found.push_back(*std::move(setup));
  }
  return found;
}

// Gives `setup` the price and times of what its replicas did in all.
void record(GpuSetup& setup, const Performance& performance, double output_tokens) {
  const double replica_s = performance.simulated_s * setup.replicas;
  const Power power = power_of(setup.design, performance.activity.value(), replica_s);
  setup.usd_per_million_tokens =
      cost_of(setup.design, power, output_tokens / replica_s, setup.replicas).usd_per_million_tokens;
  setup.power_w = power.card_w * setup.replicas;
  setup.ttft_ms = performance.ttft_ms;
  setup.tpot_us = performance.has_tpot() ? performance.tpot_us() : 0;
}

// The largest count from 1 to `most` for which `holds`, or 1 if there is none. Larger counts must not hold more easily.
int largest(int most, const std::function<bool(int)>& holds) {
  if (holds(most)) return most;
  int low = 1;
  for (int high = most; high - low > 1;) {
    const int middle = (low + high) / 2;
    (holds(middle) ? low : high) = middle;
  }
  return low;
}

// The design is charged nothing for a request that it rejects, so neither are the GPUs.
Arrivals accepted_arrivals(const JudgedRun& run) {
  if (!run.served) return run.arrivals();
  Arrivals accepted;
  accepted.origins = run.served->origins;
  for (const RequestRecord& request : run.served->requests) {
    if (!request.arrival.is_empty() && request.status != RequestRecord::kRejected) accepted.push_back(request.arrival);
  }
  return accepted.empty() ? run.arrivals() : accepted;
}

// A run's requests and budget, which set-ups are tried against.
class Demand {
 public:
  explicit Demand(const JudgedRun& run) : run_(run), arrivals_(accepted_arrivals(run)), plan_(with_settings({})) {
    plan_.budget = run.budget();
    if (run.served) plan_.router = run.served->plan.router;
    for (const Arrival& arrival : arrivals_) {
      output_tokens_ += static_cast<double>(arrival.output_tokens) * repeats();
      if (arrival.turn() > 0) {  // Its time follows from the speed of whatever serves it.
        turns_ = std::max(turns_, arrival.turn() + 1);
        pause_s_ = to_seconds(arrival.origin->pause);
      } else {
        span_s_ = to_seconds(arrival.time);
      }
    }
  }

  bool can_run_on(const Design& design) const {
    return std::ranges::min(arrivals_, {}, &Arrival::tokens).tokens() <= kv_capacity(design);
  }

  // Divides the memory between recurrent states and the KV cache so that mean requests use up both together.
  GpuSetup with_memory_divided(const Model& model, GpuSetup setup) const {
    const Design& design = setup.design;
    double state_bytes = 0, position_bytes = 0;
    for (int stage = 0; stage < std::ssize(design.stages); ++stage) {
      for (const auto& [kernel, count] : gpu_kernels(design, stage)) {
        state_bytes += count * kernel.request_bytes;
        position_bytes += count * kernel.position_bytes;
      }
    }
    if (state_bytes == 0 || position_bytes == 0) return setup;
    const Workload load = mean_request(design, arrivals_);
    const int64_t each = int64_t{design.kv.pages_for(load.input_tokens, load.output_tokens)} * design.kv.page_tokens;
    const double users = (design.arch.host.slots * state_bytes + design.arch.kv.tokens * position_bytes) /
                         (state_bytes + static_cast<double>(each) * position_bytes);
    const int64_t longest = std::ranges::max(arrivals_, {}, &Arrival::tokens).tokens();
    std::vector<std::string> settings = setup.settings;
    settings.push_back(fmt::format("kv.tokens={}", std::max(static_cast<int64_t>(users) * each, longest)));
    return compiled(model, design.arch.name, settings).value_or(setup);
  }

  // The budget's ratio if every request had a replica to itself.
  double lone_ratio(const Design& design) const {
    const Workload load = mean_request(design, arrivals_);
    return ratio(plan_.budget, design, load, estimate(design, load));
  }

  // One replica, with as many users as it holds or, if `within_budget`, as the budget allows.
  GpuSetup kept_full(GpuSetup setup, bool within_budget) const {
    Workload load = mean_request(setup.design, arrivals_);
    load.requests_per_user = kRequestsWhenFull;
    load.users = within_budget ? users_within(plan_.budget, setup.design, load) : users_at_once(setup.design, load);
    const Performance performance = estimate(setup.design, load);
    setup.users = load.users;
    setup.budget_ratio = ratio(plan_.budget, setup.design, load, performance);
    record(setup, performance, static_cast<double>(load.requests()) * load.output_tokens);
    return setup;
  }

  // As few replicas as carry the requests within the budget, if the requests came evenly.
  GpuSetup sized(GpuSetup setup) const {
    const Design& design = setup.design;
    const int clients = static_cast<int>(arrivals_.size()) / turns_, each = turns_ * repeats();
    Workload load = mean_request(design, arrivals_);
    load.requests_per_user = span_s_ > 0 ? kRequestsWhenFull : each;
    const auto requests_per_s = [&](int users) {
      Workload trial = load;
      trial.users = users;
      return static_cast<double>(trial.requests()) / estimate(design, trial).simulated_s;
    };
    const int most = users_within(plan_.budget, design, load);
    const double per_s = run_.rate.value_or(clients / span_s_) * turns_;  // Infinite if all come at once.
    const double to_hold_all = static_cast<double>(ceil_div(clients, most));
    const double to_keep_up = std::ceil(per_s / requests_per_s(most));
    setup.replicas = static_cast<int>(std::min(to_keep_up, run_.rate ? kMaxArrivals : to_hold_all));
    load.users = span_s_ > 0 ? largest(most, [&](int users) { return setup.replicas * requests_per_s(users) <= per_s; })
                             : static_cast<int>(ceil_div(clients, setup.replicas));

    Performance performance = estimate(design, load);
    setup.users = load.users;
    setup.budget_ratio = ratio(plan_.budget, design, load, performance);
    *performance.activity *= static_cast<double>(clients) * each / static_cast<double>(load.requests());
    if (span_s_ > 0) performance.simulated_s = span_s_ + turns_ * performance.simulated_s / load.requests_per_user;
    performance.simulated_s += (turns_ - 1) * pause_s_;
    record(setup, performance, output_tokens_);
    return setup;
  }

  // Simulates the requests on a sized set-up: with `adds_replicas`, on the fewest that meet the budget, if any do.
  // The estimate stands if the report is of estimates or of repeated requests, or if the simulation would take long.
  std::optional<GpuSetup> simulated(const Model& model, GpuSetup setup, bool adds_replicas) const {
    if (run_.fidelity == Fidelity::kEstimate || repeats() > 1 || setup.replicas > kMaxCards ||
        output_tokens_ > kMostSimulatedTokens) {
      return setup;
    }
    limit_batch(model, setup);
    ServingPlan plan = plan_;
    plan.cards = adds_replicas ? kAuto : setup.replicas;
    try {
      const Served served =
          serve_load(setup.design, arrivals_, plan, nullptr, has_sessions() ? 1 : std::max(setup.replicas / 2, 1));
      setup.replicas = served.plan.cards;
      setup.users.reset();
      setup.fidelity = Fidelity::kCycle;
      setup.budget_ratio = within_budget(served)->ratio;
      record(setup, served.performance, static_cast<double>(served.card_tokens()));
      return setup;
    } catch (const InputError&) {  // No number of replicas meets the budget.
      return std::nullopt;
    }
  }

  bool has_sessions() const { return turns_ > 1; }

 private:
  int repeats() const { return run_.workload.requests_per_user; }

  // The budget's ratio, if each request has the mean pace, and each token of prompt beyond the mean adds a lone one's
  // time.
  double ratio(const Budget& budget, const Design& design, const Workload& mean, const Performance& pace) const {
    const double each_ms = pace.has_tpot() ? pace.tpot_us() / 1e3 : 0;
    const int uncached = mean.input_tokens - mean.cached_tokens;
    const double lone_ms = estimate(design, {mean.input_tokens, 1, 1, 1, mean.cached_tokens}).ttft_ms;
    const double prompt_token_ms = (lone_ms - estimate(design, {1, 1}).ttft_ms) / std::max(uncached - 1, 1);
    // Equal requests in a closed loop arrive together, but one of an even stream waits only for the running step.
    const double mean_first_ms =
        mean.requests_per_user == kRequestsWhenFull ? std::min(pace.ttft_ms, lone_ms + each_ms) : pace.ttft_ms;
    const int capacity = kv_capacity(design);
    Spool<double> ratios;
    for (int64_t at = 0; at < std::ssize(arrivals_); at += ceil_div(std::ssize(arrivals_), kSampledRequests)) {
      const Arrival request = arrivals_[at];
      const int own = request.input_tokens - (mean.cached_tokens > 0 ? request.repeated_tokens() : 0);
      const double first_ms = mean_first_ms + prompt_token_ms * (own - uncached);
      const int gaps = request.output_tokens - 1;
      ratios.push_back(request.tokens() > capacity
                           ? Budget::kNoLimit
                           : budget.ratio(first_ms, gaps > 0 ? each_ms : 0, first_ms + gaps * each_ms));
    }
    return budget.ratio_at_share(std::move(ratios));
  }

  int users_within(const Budget& budget, const Design& design, Workload load) const {
    return largest(users_at_once(design, load), [&](int users) {
      load.users = users;
      return ratio(budget, design, load, estimate(design, load)) <= 1;
    });
  }

  // In a burst, a batch limit makes a few requests wait where it would otherwise slow the tokens of all.
  void limit_batch(const Model& model, GpuSetup& setup) const {
    Workload load = mean_request(setup.design, arrivals_);
    load.requests_per_user = kRequestsWhenFull;
    const int limit = users_within({.token_ms = plan_.budget.token_ms}, setup.design, load);
    if (span_s_ == 0 || limit == users_at_once(setup.design, load)) return;
    setup.settings.push_back(fmt::format("host.slots={}", limit));
    setup.design = lower(model, preset_architecture(setup.design.arch.name, setup.settings));
  }

  const JudgedRun& run_;
  Arrivals arrivals_;
  int turns_ = 1;
  double span_s_ = 0, pause_s_ = 0, output_tokens_ = 0;
  ServingPlan plan_;
};

// Those that meet the budget come first, cheapest first, and then the others, nearest first.
std::pair<double, double> rank(const GpuSetup& setup) {
  return {std::max(setup.budget_ratio, 1.0), setup.usd_per_million_tokens};
}

// A simulation meets bursts that the estimate does not, so it seldom comes out cheaper. Sessions may, since
// they share a replica while their tools run.
GpuSetup best_on_same_load(const Model& model, const Demand& demand, std::vector<GpuSetup> sized) {
  std::ranges::stable_sort(sized, {}, rank);
  std::optional<GpuSetup> best;
  for (size_t at = 0; at < std::min(sized.size(), kSimulatedSetups) && sized[at].meets_budget(); ++at) {
    if (best && !demand.has_sessions() && rank(*best) <= rank(sized[at])) break;
    const std::optional<GpuSetup> tried = demand.simulated(model, sized[at], true);
    if (tried && (!best || rank(*tried) < rank(*best))) best = tried;
  }
  if (best) return *best;
  // The fastest set-up has the last word on whether any meets the budget.
  const GpuSetup& fastest =
      *std::ranges::min_element(sized, {}, [&](const GpuSetup& setup) { return demand.lone_ratio(setup.design); });
  if (fastest.budget_ratio > kSurelyLate) return fastest;
  if (fastest.meets_budget()) best = demand.simulated(model, fastest, true);
  return best ? *best : demand.simulated(model, fastest, false).value_or(fastest);
}

}  // namespace

std::string GpuSetup::description() const {
  const Architecture& arch = design.arch;
  const std::string replica = fmt::format("{} × {}", arch.die.count, arch.name);
  return fmt::format("{} with {}-bit weights{}",
                     replicas == 1 ? replica : fmt::format("{} of {}", counted(replicas, "replica"), replica),
                     arch.weights.bits, users ? fmt::format(", {} at once", counted(*users, "user")) : "");
}

Json to_json(const GpuSetup& setup) {
  const Architecture& arch = setup.design.arch;
  return {{"description", setup.description()},
          {"arch", arch.name},
          {"set", setup.settings},
          {"gpus_per_replica", arch.die.count},
          {"replicas", setup.replicas},
          {"batch_limit", arch.host.slots},
          {"users_per_replica", setup.users ? Json(*setup.users) : Json()},
          {"weight_bits", arch.weights.bits},
          {"kv_bits", arch.kv.bits},
          {"fidelity", kFidelityNames[static_cast<int>(setup.fidelity)]},
          {"meets_budget", setup.meets_budget()},
          {"budget_ratio", setup.budget_ratio},
          {"ttft_ms", setup.ttft_ms},
          {"tpot_us", setup.tpot_us > 0 ? Json(setup.tpot_us) : Json()},
          {"power_w", setup.power_w},
          {"usd_per_million_tokens", setup.usd_per_million_tokens}};
}

std::vector<std::string> same_terms(const Architecture& arch, const std::string& preset) {
  const Architecture other = preset_architecture(preset);
  std::vector<std::string> settings;
  for (const char* key : {"cost.utilization", "cost.lifetime_years", "cost.usd_per_kwh", "cost.pue"}) {
    const Setting& setting = *find_setting(key);
    if (setting.get(arch) != setting.get(other)) settings.push_back(fmt::format("{}={}", key, setting.text(arch)));
  }
  return settings;
}

Baselines find_baselines(const Model& model, const Architecture& arch, const JudgedRun& run) {
  const Demand demand(run);
  std::vector<GpuSetup> setups;
  for (const char* preset : kPresets) {
    for (const int bits : {8, 4}) {
      // A design that keeps more than 4 bits is not held against a coarser model.
      if (bits == 4 && arch.weights.bits > 4) continue;
      for (GpuSetup& setup : setups_on(model, arch, preset, bits)) {
        if (demand.can_run_on(setup.design)) setups.push_back(demand.with_memory_divided(model, std::move(setup)));
      }
    }
  }
  if (setups.empty()) {
    throw DoesNotFit(fmt::format("no set-up of up to {} GPUs holds {} and a request", kMostGpus, model.name));
  }

  std::vector<GpuSetup> sized(setups.size()), shared(setups.size()), full(setups.size());
  ThreadPool().parallel_for(std::ssize(setups), [&](int64_t at) {
    sized[at] = demand.sized(setups[at]);
    shared[at] = demand.kept_full(setups[at], true);
    full[at] = demand.kept_full(setups[at], false);
  });
  Baselines baselines{.same_load = best_on_same_load(model, demand, std::move(sized)),
                      .shared = std::ranges::min(shared, {}, rank),
                      .any_speed = std::ranges::min(full, {}, &GpuSetup::usd_per_million_tokens)};
  if (!baselines.shared->meets_budget()) baselines.shared.reset();
  return baselines;
}

}  // namespace hardwire
