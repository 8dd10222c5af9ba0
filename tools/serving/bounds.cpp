#include "tools/serving/bounds.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "models/image/host_transfers.h"
#include "models/physical/gating.h"
#include "models/physical/power.h"
#include "models/physical/power_cap.h"
#include "models/timing/gpu_timer.h"
#include "models/timing/instruction_cost.h"
#include "models/timing/transfers.h"
#include "runtime/engine/request.h"
#include "sim/estimate/estimate.h"
#include "sim/pcie/host_latency.h"
#include "tools/serving/router.h"

namespace hardwire {
namespace {

// The resources of a stage. The units come first, in their order.
enum Resource { kHbmPort = kUnitCount, kLinkPorts, kResourceCount };
constexpr std::array<std::string_view, kResourceCount> kResourceNames = {"lanes",   "vector", "attention",
                                                                         "sampler", "hbm",    "links"};
using Cycles = std::array<double, kResourceCount>;

// The positions that one pipeline runs for a request, of which the last `samples` give a token.
struct Positions {
  int first = 0, end = 0, samples = 0;

  double tokens() const { return end - first; }
};

// The cycles for which a request holds each resource of a stage, if every wave is as full as it can be.
class Demand {
 public:
  Demand(const Design& design, Positions part, int users)
      : design_(design),
        transfers_(design),
        part_(part),
        positions_(design.kv, part.first, part.end - part.first),
        reply_(design.kv, part.end - part.samples + 1, part.samples - 1, KvStream(design),
               KvStream(design).reuse(design.arch.proposed_tokens() + 1, 1)),
        users_(users) {}

  Cycles on(const Stage& stage) {
    Cycles cycles{};
    for (int index = stage.first_instruction; index < stage.end_instruction; ++index) {
      const Instruction& instruction = design_.program.instructions[index];
      const double tokens = instruction.only_to_sample ? part_.samples : part_.tokens();
      const double waves = waves_of(tokens);
      if (crosses_links(instruction.opcode)) {
        cycles[kLinkPorts] += waves * transfers_.cross(stage, instruction, static_cast<int>(tokens / waves)).cycles;
      }
      // The busiest die has at least its share of a token's experts.
      const double experts =
          static_cast<double>(instruction.active_experts) / (instruction.routed() ? design_.arch.die.group : 1);
      cycles[static_cast<int>(instruction.unit)] += positions_.total_cost(instruction, tokens, experts).occupancy;
      cycles[kHbmPort] += reply_.stream_cycles(instruction);
    }
    const double waves = waves_of(part_.tokens());
    cycles[kLinkPorts] += waves * transfers_.send(stage, static_cast<int>(part_.tokens() / waves)).cycles;
    return cycles;
  }

 private:
  // A request's share of the waves. A wave holds at most one of the request's sampling tokens.
  double waves_of(double tokens) const {
    const int most = design_.arch.fabric.wave_tokens;
    return std::max(tokens / most, static_cast<double>(part_.samples) / std::min(most, users_));
  }

  const Design& design_;
  Transfers transfers_;
  Positions part_;
  PositionRange positions_;
  PositionRange reply_;  // With all the reuse that a reply's stream of KV can have.
  int users_;
};

// The same on a GPU. Prompts in the decode steps share their weights, but draw in more experts, so each resource takes
// the better of the two ways.
Cycles gpu_demand(const Design& design, int stage, const Workload& workload, int users) {
  const GpuTimer timer(design, stage);
  const double cached = workload.cached_tokens, prompt = workload.input_tokens - cached,
               gaps = workload.output_tokens - 1;
  const auto in_full_steps = [&](double prompts, double decodes) {
    const double steps = std::max((prompts * prompt + decodes) / design.arch.fabric.wave_tokens, decodes / users);
    if (steps == 0) return StepTime{};
    const Chunk batch[] = {{.position = cached + prompt + (gaps - 1) / 2, .requests = decodes / steps},
                           {.position = cached, .tokens = prompt, .requests = prompts / steps}};
    return StepTime().add(timer.step(batch), steps);
  };
  const StepTime prefill = in_full_steps(1, 0), decode = in_full_steps(0, gaps), mixed = in_full_steps(1, gaps);
  const auto cycles_of = [&](double StepTime::* busy_ns) {
    const double ns = design.arch.die.separate_prefill ? std::max(prefill.*busy_ns, decode.*busy_ns)
                                                       : std::min(prefill.*busy_ns + decode.*busy_ns, mixed.*busy_ns);
    return ns * design.arch.clock_mhz / 1e3;
  };
  Cycles cycles{};
  cycles[static_cast<int>(Unit::kTiles)] = cycles_of(&StepTime::computing_ns);
  cycles[kHbmPort] = cycles_of(&StepTime::streaming_ns);
  cycles[kLinkPorts] = cycles_of(&StepTime::sending_ns);
  return cycles;
}

Cycles busiest_stage(const Design& design, const Workload& workload) {
  Cycles most{};
  const auto weigh = [&](const Cycles& cycles) {
    std::ranges::transform(most, cycles, most.begin(), [](double a, double b) { return std::max(a, b); });
  };
  const int users = std::min(workload.users, users_admitted(design, workload));
  if (design.arch.is_gpu()) {
    for (int stage = 0; stage < std::ssize(design.stages); ++stage) weigh(gpu_demand(design, stage, workload, users));
    return most;
  }
  const int prompt = workload.input_tokens, end = prompt + workload.output_tokens - 1;
  const std::vector<Positions> parts =
      design.arch.die.separate_prefill
          ? std::vector<Positions>{{workload.cached_tokens, prompt, 1}, {prompt, end, workload.output_tokens - 1}}
          : std::vector<Positions>{{workload.cached_tokens, end, workload.output_tokens}};
  for (const Positions& part : parts) {
    if (part.samples == 0) continue;
    Demand demand(design, part, users);
    for (const Stage& stage : design.stages) weigh(demand.on(stage));
  }
  return most;
}

// The most requests that the KV pages hold on average. A request holds at least the pages that its new tokens fill. Its
// prompt takes the first part of its time, and its later tokens are no faster than its earlier tokens.
double mean_requests_held(const KvCache& kv, const Workload& workload, double prompt_share) {
  const int first = workload.input_tokens - workload.cached_tokens;
  if (2 * kv.pages_for(first, 1) > kv.pages) return 1;
  double reply_pages = 0;
  for (int made = 1; made < workload.output_tokens; ++made) reply_pages += kv.pages_for(first, made);
  return kv.pages / (prompt_share * kv.pages_for(first, 1) +
                     (1 - prompt_share) * reply_pages / std::max(workload.output_tokens - 1, 1));
}

// The router's time for each output token, on the busier of its two threads.
double router_us(const ServingPlan& plan, double output_tokens) {
  return std::max(plan.router.token_us, plan.router.request_us / output_tokens);
}

}  // namespace

std::vector<Bound> throughput_bounds(const Design& design, const Workload& workload, const ServingPlan& plan,
                                     const Performance& alone, const Performance& run) {
  const double cards = plan.cards, output_tokens = workload.output_tokens;
  // By Little's law: so many requests at once, and none faster than it is alone.
  const double wake_s = card_wake_ns(design.arch) / 1e9;  // A request that takes over a slot finds the card awake.
  const double each_per_s = output_tokens / (alone.simulated_s - wake_s);
  const double prompt_share = (alone.ttft_ms / 1e3 - wake_s) / (alone.simulated_s - wake_s);
  std::vector<Bound> bounds = {{"latency", workload.users * output_tokens / alone.simulated_s},
                               {"kv", cards * mean_requests_held(design.kv, workload, prompt_share) * each_per_s},
                               {"slots", cards * design.arch.host.slots * each_per_s}};

  const Cycles cycles = busiest_stage(design, workload);
  for (int resource = 0; resource < kResourceCount; ++resource) {
    if (cycles[resource] == 0) continue;
    bounds.push_back(
        {kResourceNames[resource], cards * output_tokens * design.arch.clock_mhz * 1e6 / cycles[resource]});
  }

  const Power power = power_of(design, run.activity.value(), cards * run.simulated_s);
  if (design.arch.power.cap_w > 0 && power.working_w > 0) {
    const double tokens_per_s = static_cast<double>(workload.requests()) * output_tokens / run.simulated_s;
    bounds.push_back({"power", tokens_per_s * PowerCap(design).headroom_w() / power.working_w});
  }

  double host_us = shortest_token_gap_ns(design.arch) / 1e3 / cards;
  if (plan.has_router()) host_us = std::max(host_us, router_us(plan, output_tokens));
  bounds.push_back({"host", 1e6 / host_us});

  std::ranges::stable_sort(bounds, {}, &Bound::tokens_per_s);
  return bounds;
}

std::optional<int> cards_to_keep_up(const Design& design, const Arrivals& arrivals, double rate,
                                    const ServingPlan& plan) {
  // Cold prompts are averaged apart from cached ones. In one mean, their tokens would attend to the others' history.
  std::array<Arrivals, 2> kinds;
  for (const Arrival& one : arrivals) {
    if (!fits(design, one)) continue;
    kinds[caches_prefixes(design) && one.repeated_tokens() > one.input_tokens / 2 ? 1 : 0].push_back(one);
  }
  const double each_per_s = rate / static_cast<double>(std::ranges::count(arrivals, 0, &Arrival::turn));
  Design uncapped = design;
  uncapped.arch.power.cap_w = 0;
  std::map<std::string_view, double> cards_by_resource;
  double router_busy_us = 0;
  for (const Arrivals& kind : kinds) {
    if (kind.empty()) continue;
    Workload request = mean_request(design, kind);
    const Performance alone = estimate(uncapped, request);
    request.users = users_admitted(design, request);
    const double tokens_per_s = each_per_s * static_cast<double>(kind.size()) * request.output_tokens;
    for (const Bound& bound : throughput_bounds(design, request, {}, alone, estimate(design, request))) {
      cards_by_resource[bound.name] += tokens_per_s / bound.tokens_per_s;
    }
    router_busy_us += tokens_per_s * router_us(plan, request.output_tokens);
  }
  if (cards_by_resource.empty()) return 1;
  double least_cards = 1;
  for (const auto& [resource, needed] : cards_by_resource) least_cards = std::max(least_cards, needed);
  const double cards = std::ceil(least_cards) + (plan.failure ? 1 : 0);
  const bool is_routed = cards > 1 || plan.cards > 1;
  if (cards > kMaxCards || (is_routed && router_busy_us > 1e6)) return std::nullopt;
  return static_cast<int>(cards);
}

}  // namespace hardwire
