#include "sim/estimate/wave_timer.h"

#include <algorithm>
#include <numeric>
#include <vector>

namespace hardwire {

void WaveTimer::set_context(int first, int count) {
  first_ = first;
  count_ = count;
  rows_by_window_.clear();
}

double WaveTimer::mean_rows(const Instruction& attention) {
  const auto [mean, fresh] = rows_by_window_.try_emplace(attention.window, 0);
  for (int i = 0; fresh && i < count_; ++i)
    mean->second += design_.kv.rows_read(attention, first_ + i) / double(count_);
  return mean->second;
}

// The busiest die's load has no closed form, so it is the mean over a seeded sample of waves.
WaveTimer::Experts WaveTimer::mean_experts(int tokens) {
  constexpr int kSampledTokens = 1024, kFewestWaves = 8;
  const auto [mean, fresh] = experts_by_tokens_.try_emplace(tokens);
  const int waves = fresh ? std::max(kSampledTokens / tokens, kFewestWaves) : 0;
  std::vector<uint64_t> names(fresh ? tokens : 0);
  std::iota(names.begin(), names.end(), 0);
  for (int wave = 0; wave < waves; ++wave) {
    const ExpertLoad load = router_.load(wave, names);
    mean->second.runs += std::reduce(load.runs.begin(), load.runs.end(), 0.0) / tokens / waves;
    mean->second.distinct += static_cast<double>(load.distinct) / waves;
  }
  return mean->second;
}

// Equal tokens pass each unit in the same order, so the longest path runs along the first token, down one unit, and
// along the last: only those two need following.
WaveTime WaveTimer::time(const Stage& stage, WaveShape wave) {
  struct Path {
    double ready = 0, done = 0;
  } first, last;
  WaveTime result;
  std::array<double, kUnitCount> unit_free{};
  double fetched = 0;
  int tokens = wave.tokens;
  for (int index = stage.first_instruction; index < stage.end_instruction; ++index) {
    const Instruction& instruction = design_.program.instructions[index];
    const Timing& timing = instruction.timing;
    if (instruction.only_to_sample && tokens != wave.sampling) {
      if (wave.sampling == 0) break;
      tokens = wave.sampling;
      first = last;
    }
    if (crosses_links(instruction.opcode)) {
      const Transfers::Cost cost = transfers_.cross(stage, instruction, tokens);
      result.causes[kLinks] += cost.cycles;
      result.link_cycles += cost.busy_cycles;
      first.ready = first.done = last.ready = last.done += cost.cycles;
    }
    if (instruction.waits && design_.arch.is_gpu()) first.done = last.done;
    if (instruction.waits) first.ready = first.done, last.ready = last.done;

    const Experts experts = Router::matters_to(instruction) ? mean_experts(tokens) : Experts{.distinct = 1};
    const double rows = instruction.unit == Unit::kAttention ? mean_rows(instruction) : experts.runs;
    const double occupancy = static_cast<double>(timing.occupancy(0)) + timing.per_kv_row * rows;
    const double latency = static_cast<double>(timing.latency(0)) + timing.per_kv_row * rows;
    double& free = unit_free[static_cast<int>(instruction.unit)];
    const double first_start = std::max(first.ready, free);
    const double last_start = std::max(last.ready, first_start + (tokens - 1) * occupancy);
    free = last_start + occupancy;

    double streamed = 0;
    if (timing.fetch > 0) {
      fetched = std::max(fetched, first_start) + timing.fetch * experts.distinct;
      streamed = fetched + timing.pipeline + timing.wires;
    }
    const double computed = std::max(last.done, last_start + latency);
    charge(result.causes, instruction, rows, computed - last.done);
    result.causes[kHbm] += std::max(streamed - computed, 0.0);
    first.done = std::max({first.done, first_start + latency, streamed});
    last.done = std::max(computed, streamed);
  }

  const double on_links = transfers_.send(stage, wave.tokens).cycles;
  result.cycles = last.done;
  result.send_cycles = static_cast<double>(stage.send_cycles(wave.tokens));
  (&stage == &design_.stages.back() ? result.home_cycles : result.send_cycles) += on_links;
  result.causes[kPipelines] += stage.send_cycles_per_token;
  result.causes[kWires] += stage.send_wire_cycles;
  result.causes[kLinks] += on_links;
  return result;
}

}  // namespace hardwire
