#include "sim/estimate/wave_timer.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "models/timing/traffic.h"

namespace hardwire {

WaveTimer::WaveTimer(const Design& design)
    : design_(design),
      transfers_(design),
      expert_draw_(design),
      expert_placement_(design),
      stream_(design),
      segments_(segments_of(design)),
      kind_of_(design.program.instructions.size(), -1) {
  std::map<std::tuple<int, bool, int, int, int, bool>, int> known;
  for (const std::vector<Segment>& stage : segments_) {
    for (const Segment& segment : stage) {
      steps_.resize(std::max<size_t>(steps_.size(), segment.kind + 1));
      for (const Instruction* one : segment.attentions) {
        const auto [entry, is_new] = known.try_emplace({one->window, one->chunked, one->top_positions,
                                                        one->timing.per_kv_row, one->link_bytes, stream_.serves(*one)},
                                                       known.size());
        if (is_new) kinds_.push_back({one});
        ++kinds_[entry->second].instructions;
        kind_of_[one - design.program.instructions.data()] = entry->second;
      }
    }
  }
}

void WaveTimer::clear(KvLoad& load) const {
  load.by_kind.assign(kinds_.size(), {});
  load.kv_memory_bytes = 0;
}

void WaveTimer::add(KvLoad& load, int position, double tokens, KvReuse reuse) const {
  for (auto sums = load.by_kind.begin(); const auto& [attention, instructions] : kinds_) {
    CostContext<double> own{.kv_rows = static_cast<double>(kv_rows_read(design_.kv, *attention, position))};
    if (stream_.serves(*attention)) {
      const Streamed streamed = streamed_by(*attention, position, reuse);
      own.stream = std::ceil(stream_.cycles(*attention, streamed));
      load.kv_memory_bytes += tokens * instructions * stream_.bytes(*attention, streamed);
    }
    // A token takes the longer of its rows and its stream, and so the mean of that is kept as the mean stream.
    const double cycles = instruction_cost(*attention, own).work - attention->timing.work;
    sums->kv_rows += tokens * own.kv_rows;
    sums++->stream += tokens * cycles;
  }
}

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

const Transfers::Cost& WaveTimer::crossing(const Stage& stage, const Instruction& instruction, int tokens) {
  const auto [entry, is_new] = crossings_.try_emplace(
      {instruction.opcode, int64_t{instruction.link_bytes} * tokens, instruction.inputs.size() > 1});
  if (is_new) entry->second = transfers_.cross(stage, instruction, tokens);
  return entry->second;
}

bool WaveTimer::Progress::is_near(const Progress& other) const {
  const auto near = [](double one, double another) { return std::abs(one - another) < 1e-6; };
  return near(first_ready, other.first_ready) && near(first_done, other.first_done) &&
         near(last_ready, other.last_ready) && std::ranges::equal(unit_free, other.unit_free, near);
}

// Equal tokens pass each unit in the same order, so the longest path runs along the first token, down one unit, and
// along the last token: only those two tokens need following.
WaveTimer::Step WaveTimer::time_segment(const Segment& segment, int tokens, const Progress& before,
                                        double experts) const {
  Step step{.is_known = true, .experts = experts, .before = before, .after = before};
  auto& [first_ready, first_done, last_ready, unit_free] = step.after;
  double& last_done = step.cycles;
  for (int index = segment.first; index < segment.end; ++index) {
    const Instruction& instruction = design_.program.instructions[index];
    if (instruction.waits) first_ready = first_done, last_ready = last_done;
    const InstructionCost<double> cost = instruction_cost(
        instruction, kind_of_[index] >= 0 ? contexts_[kind_of_[index]] : CostContext<double>{.experts = experts});
    double& free = unit_free[static_cast<int>(instruction.unit)];
    const double first_start = std::max(first_ready, free);
    const double last_start = std::max(last_ready, first_start + (tokens - 1) * cost.occupancy);
    free = last_start + cost.occupancy;

    const double computed = std::max(last_done, last_start + cost.latency);
    attribute_cycles(step.causes, instruction, cost, computed - last_done);
    first_done = std::max(first_done, first_start + cost.latency);
    last_done = computed;
  }
  for (double& free : unit_free) free = std::max(free, first_ready) - last_done;
  for (double* time : {&first_ready, &first_done, &last_ready}) *time -= last_done;
  return step;
}

StageTime WaveTimer::time_stage(size_t index, WaveShape wave, WaveTime& whole) {
  const Stage& stage = design_.stages[index];
  const auto confirmation = static_cast<double>(confirm_cycles(design_, transfers_.network(), stage));
  StageTime result{.notice_cycles = static_cast<double>(notice_cycles(design_, transfers_.network(), stage))};
  Progress progress;
  int tokens = wave.tokens;
  double confirmed = 0;
  const auto wait_for_links = [&](double cycles) {
    whole.causes[kLinks] += cycles;
    result.cycles += cycles;
  };
  for (const Segment& segment : segments_[index]) {
    const Instruction& first = design_.program.instructions[segment.first];
    if (first.only_to_sample && tokens != wave.sampling) {
      if (wave.sampling == 0) break;
      tokens = wave.sampling;
      progress.first_ready = progress.last_ready;
      progress.first_done = 0;
    }
    if (crosses_links(first.opcode)) {
      const Transfers::Cost& transfer = crossing(stage, first, tokens);
      wait_for_links(std::max(confirmed - result.cycles, 0.0) + transfer.cycles);
      result.link_cycles += transfer.busy_cycles;
      result.kv_link_cycles += transfer.kv_busy_cycles;
      whole.link_bytes += transfer.link_bytes;
      progress = {};
      if (first.opcode != Opcode::kExchange) confirmed = result.cycles + confirmation;
    }
    const double experts = segment.routed ? mean_experts(first.layer, tokens) : 0;
    Step& step = steps_[segment.kind];
    if (!step.is_known || step.experts != experts || !step.before.is_near(progress))
      step = time_segment(segment, tokens, progress, experts);
    progress = step.after;
    result.cycles += step.cycles;
    std::ranges::transform(whole.causes, step.causes, whole.causes.begin(), std::plus());
  }
  wait_for_links(std::max(confirmed - result.cycles, 0.0));

  const auto [send, is_new] = sends_.try_emplace({index, wave.tokens});
  if (is_new) send->second = transfers_.send(stage, wave.tokens);
  result.send_cycles = static_cast<double>(stage.send_cycles(wave.tokens));
  (&stage == &design_.stages.back() ? whole.return_cycles : result.send_cycles) += send->second.cycles;
  whole.link_bytes += send->second.link_bytes;
  whole.causes[kPipelines] += stage.send_cycles_per_token;
  whole.causes[kWires] += stage.send_wire_cycles;
  whole.causes[kLinks] += send->second.cycles;
  return result;
}

WaveTime WaveTimer::time(WaveShape wave, const KvLoad& load, double share) {
  contexts_ = load.by_kind;
  for (CostContext<double>& context : contexts_)
    context = {.kv_rows = share * context.kv_rows, .stream = share * context.stream};
  for (Step& step : steps_) step.is_known = false;

  WaveTime whole{.tokens = wave.tokens};
  whole.stages.reserve(design_.stages.size());
  double on_group = 0, to_kv_die = 0;
  for (size_t index = 0; index < design_.stages.size(); ++index) {
    if (index > 0 && design_.stages[index].die != design_.stages[index - 1].die) on_group = to_kv_die = 0;
    const StageTime& stage = whole.stages.emplace_back(time_stage(index, wave, whole));
    on_group += stage.link_cycles;
    to_kv_die += stage.kv_link_cycles;
    whole.link_cycles = std::max({whole.link_cycles, on_group, to_kv_die});
  }
  return whole;
}

}  // namespace hardwire
