#include "sim/estimate/wave_timer.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "models/timing/traffic.h"

namespace hardwire {

// The busiest die's load has no closed form, so it is the mean over a seeded sample of waves. Layers differ only under
// measured routing; each then has a sample of its own, which can be smaller because their errors average out.
double WaveTimer::mean_experts(int layer, int tokens) {
  constexpr int kFewestWaves = 8;
  const bool is_measured = !design_.expert_shares.empty();
  const int sampled_tokens = is_measured ? 256 : 1024;
  const auto [mean, is_new] = mean_experts_.try_emplace({is_measured ? layer : 0, tokens}, 0);
  const int waves = is_new ? std::max(sampled_tokens / tokens, kFewestWaves) : 0;
  std::vector<std::vector<int>> chosen(is_new ? tokens : 0);
  for (int wave = 0; wave < waves; ++wave) {
    for (int token = 0; token < tokens; ++token) {
      chosen[token] =
          is_measured ? expert_draw_.choose(layer, wave * tokens + token) : expert_draw_.choose(wave, token);
    }
    const std::vector<int> runs = expert_placement_.load(chosen);
    mean->second += std::reduce(runs.begin(), runs.end(), 0.0) / tokens / waves;
  }
  return mean->second;
}

// Equal tokens pass each unit in the same order, so the longest path runs along the first token, down one unit, and
// along the last token: only those two tokens need following.
WaveTime WaveTimer::time(const Stage& stage, WaveShape wave) {
  struct Path {
    double ready = 0, done = 0;
  } first, last;
  WaveTime result;
  std::array<double, kUnitCount> unit_free{};
  int tokens = wave.tokens;
  double confirmed = 0;
  const auto await_confirmation = [&] {
    result.causes[kLinks] += std::max(confirmed - last.done, 0.0);
    last.done = std::max(last.done, confirmed);
  };
  for (int index = stage.first_instruction; index < stage.end_instruction; ++index) {
    const Instruction& instruction = design_.program.instructions[index];
    if (instruction.only_to_sample && tokens != wave.sampling) {
      if (wave.sampling == 0) break;
      tokens = wave.sampling;
      first = last;
    }
    if (crosses_links(instruction.opcode)) {
      await_confirmation();
      const Transfers::Cost transfer = transfers_.cross(stage, instruction, tokens);
      result.causes[kLinks] += transfer.cycles;
      result.link_cycles += transfer.busy_cycles;
      result.kv_link_cycles += transfer.kv_busy_cycles;
      first.ready = first.done = last.ready = last.done += transfer.cycles;
      if (instruction.opcode != Opcode::kExchange)
        confirmed = last.done + static_cast<double>(confirm_cycles(design_, transfers_.network(), stage));
    }
    if (instruction.waits) first.ready = first.done, last.ready = last.done;

    const double experts = instruction.routed() ? mean_experts(instruction.layer, tokens) : 0;
    const InstructionCost<double> cost = positions_.mean_cost(instruction, experts);
    double& free = unit_free[static_cast<int>(instruction.unit)];
    const double first_start = std::max(first.ready, free);
    const double last_start = std::max(last.ready, first_start + (tokens - 1) * cost.occupancy);
    free = last_start + cost.occupancy;

    const double computed = std::max(last.done, last_start + cost.latency);
    attribute_cycles(result.causes, instruction, cost, computed - last.done);
    first.done = std::max(first.done, first_start + cost.latency);
    last.done = computed;
  }

  await_confirmation();
  result.notice_cycles = static_cast<double>(notice_cycles(design_, transfers_.network(), stage));
  const double on_links = transfers_.send(stage, wave.tokens).cycles;
  result.cycles = last.done;
  result.send_cycles = static_cast<double>(stage.send_cycles(wave.tokens));
  (&stage == &design_.stages.back() ? result.return_cycles : result.send_cycles) += on_links;
  result.causes[kPipelines] += stage.send_cycles_per_token;
  result.causes[kWires] += stage.send_wire_cycles;
  result.causes[kLinks] += on_links;
  return result;
}

}  // namespace hardwire
