#include "sim/card/sequencer.h"

#include <algorithm>
#include <utility>

#include "models/timing/routing.h"
#include "sim/card/routing_source.h"

namespace hardwire {

Sequencer::Sequencer(const sc_core::sc_module_name& name, const CoreContext& context, const std::string& title,
                     Wave& wave)
    : sc_module(name), context_(context), wave_(wave) {
  for (int unit = 0; unit < kUnitCount; ++unit) {
    units_[unit] = std::make_unique<UnitModule>(kUnitNames[unit], context, title);
    sockets_[unit].bind(units_[unit]->socket);
  }
  payload_.set_extension(operation_);
}

void Sequencer::start(int64_t cycle) {
  paths_.assign(wave_.size(), {.ready = cycle, .done = cycle});
  routed_layer_ = -1;
}

int64_t Sequencer::all_done() const { return std::ranges::max(paths_, {}, &Path::done).done; }

void Sequencer::barrier(const Instruction& instruction) {
  const int64_t last = all_done();
  for (size_t token = 0; token < wave_.size(); ++token) {
    if (wave_[token].runs(instruction))
      wave_[token].cycles_by_cause[kOtherTokens] += last - std::exchange(paths_[token].done, last);
  }
}

void Sequencer::wait_for_links(int64_t cycles) {
  for (size_t token = 0; token < wave_.size(); ++token) {
    wave_[token].cycles_by_cause[kLinks] += cycles;
    paths_[token].done += cycles;
  }
}

int Sequencer::run(const Segment& segment) {
  const int layer = context_.design.program.instructions[segment.first].layer;
  if (segment.routed && routed_layer_ != layer) route(layer);
  if (context_.memo != nullptr) return replay(segment);
  context_.activity.kv_memory_bytes += issue(segment);
  return 1;
}

void Sequencer::route(int layer) {
  std::vector<std::vector<int>> chosen(wave_.size());
  std::ranges::transform(wave_, chosen.begin(),
                         [&](const WaveToken& token) { return context_.routing.experts_of(layer, token); });
  expert_load_ = context_.expert_placement.load(chosen);
  routed_layer_ = layer;
}

// Returns the bytes that moved to and from the KV memory.
double Sequencer::issue(const Segment& segment) {
  double kv_memory_bytes = 0;
  for (int index = segment.first; index < segment.end; ++index) {
    const Instruction& instruction = context_.design.program.instructions[index];
    for (size_t token = 0; token < wave_.size(); ++token) {
      if (!wave_[token].runs(instruction)) continue;
      operation_->experts = instruction.routed() ? expert_load_[token] : 0;
      issue(index, wave_[token], paths_[token]);
      kv_memory_bytes += operation_->kv_memory_bytes;
    }
  }
  return kv_memory_bytes;
}

void Sequencer::issue(int index, WaveToken& token, Path& path) {
  const Instruction& instruction = context_.design.program.instructions[index];
  if (instruction.waits) path.ready = path.done;

  const auto unit = static_cast<int>(instruction.unit);
  const sc_core::sc_time& now = simcontext()->time_stamp();
  sc_core::sc_time delay = context_.time_of(path.ready) - now;
  payload_.set_address(index);
  operation_->token = &token;
  sockets_[unit]->b_transport(payload_, delay);

  const int64_t added = std::max<int64_t>(context_.cycles_in(now + delay) - path.done, 0);
  path.done += added;
  if (!token.samples) return;  // Only a sampling token's cycles count in a gap between tokens.
  const int64_t waited = std::min(added, operation_->start_cycle - std::max(path.ready, path.clear[unit]));
  token.cycles_by_cause[kOtherTokens] += waited;
  attribute_cycles(token.cycles_by_cause, instruction, operation_->cost, added - waited);
  path.clear[unit] = operation_->start_cycle + operation_->cost.occupancy;
}

int Sequencer::replay(const Segment& segment) {
  const int64_t origin = save(key_);
  add_context(segment, key_);
  SegmentMemo::Entry& entry = context_.memo->place_of(key_);
  if (entry.key != key_) record(segment, origin, entry);

  const int times = entry.is_steady ? segment.repeats : 1;
  restore(entry.state, origin + times * entry.cycles);
  for (auto causes = entry.causes.begin(); WaveToken & token : wave_) {
    if (!token.samples) continue;
    for (int cause = 0; cause < kCauseCount; ++cause) token.cycles_by_cause[cause] += times * (*causes)[cause];
    ++causes;
  }
  // One at a time, so that the sum rounds as it does without replay.
  for (int time = 0; entry.kv_memory_bytes > 0 && time < times; ++time)
    context_.activity.kv_memory_bytes += entry.kv_memory_bytes;
  return times;
}

// Runs the segment with the tokens' causes set aside, to find what it adds to them.
void Sequencer::record(const Segment& segment, int64_t origin, SegmentMemo::Entry& entry) {
  entry.causes.clear();
  for (WaveToken& token : wave_) {
    if (token.samples) entry.causes.push_back(std::exchange(token.cycles_by_cause, {}));
  }
  entry.kv_memory_bytes = issue(segment);
  for (auto causes = entry.causes.begin(); WaveToken & token : wave_) {
    if (token.samples) std::swap(token.cycles_by_cause, *causes++);
  }
  entry.key = key_;
  entry.cycles = save(entry.state) - origin;
  entry.is_steady = std::equal(entry.state.begin(), entry.state.end(), key_.begin());
}

// All that the earlier instructions mean to the later ones, in cycles from the origin that it returns. A time at which
// a unit came free no longer matters once the tokens are past it, and is saved as theirs.
int64_t Sequencer::save(std::vector<int64_t>& state) const {
  const int64_t origin = std::ranges::min(paths_, {}, &Path::ready).ready;
  state.assign(1, std::ssize(wave_));
  for (const auto& unit : units_) state.push_back(std::max<int64_t>(unit->free_cycle - origin, 0));
  for (size_t token = 0; token < wave_.size(); ++token) {
    const Path& path = paths_[token];
    state.push_back(2 * (path.ready - origin) + (wave_[token].samples ? 1 : 0));
    state.push_back(path.done - origin);
    if (!wave_[token].samples) continue;
    for (const int64_t clear : path.clear) state.push_back(std::max(clear, path.ready) - origin);
  }
  return origin;
}

void Sequencer::restore(const std::vector<int64_t>& state, int64_t origin) {
  auto word = state.begin() + 1;
  for (const auto& unit : units_) unit->free_cycle = origin + *word++;
  for (size_t token = 0; token < wave_.size(); ++token) {
    Path& path = paths_[token];
    path.ready = origin + *word++ / 2;
    path.done = origin + *word++;
    if (!wave_[token].samples) continue;
    for (int64_t& clear : path.clear) clear = origin + *word++;
  }
}

// All else that UnitModule reads to time the segment.
void Sequencer::add_context(const Segment& segment, std::vector<int64_t>& key) const {
  key.push_back(segment.kind);
  if (segment.routed) key.insert(key.end(), expert_load_.begin(), expert_load_.end());
  for (const Instruction* attention : segment.attentions) {
    for (const WaveToken& token : wave_) {
      if (context_.kv_stream.serves(*attention)) {
        key.insert(key.end(), {token.position, token.reuse.run, token.reuse.hot});
      } else {
        key.push_back(kv_rows_read(context_.design.kv, *attention, token.position));
      }
    }
  }
}

}  // namespace hardwire
