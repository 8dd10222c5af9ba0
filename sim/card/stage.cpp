#include "sim/card/stage.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <utility>

#include "models/timing/dispatch.h"
#include "models/timing/traffic.h"
#include "sim/card/die_links.h"
#include "sim/kernel/kernel.h"

namespace hardwire {
namespace {

std::string title_of(int index, int pipeline) {
  return (pipeline > 0 ? "prefill stage " : "stage ") + std::to_string(index);
}

}  // namespace

StageModule::StageModule(const sc_core::sc_module_name& name, const CoreContext& context, int index, int pipeline,
                         const std::vector<Segment>& segments)
    : sc_module(name),
      context_(context),
      stage_(context.design.stages[index]),
      segments_(segments),
      is_first_(index == 0),
      first_die_(pipeline * context.design.pipeline_dies()),
      notice_cycles_(context.links.notice_cycles(stage_)),
      confirm_cycles_(context.links.confirm_cycles(stage_)),
      track_(context.timeline != nullptr ? context.timeline->track(title_of(index, pipeline), "waves") : -1),
      links_track_(context.timeline != nullptr && context.design.arch.die.count > 1
                       ? context.timeline->track(title_of(index, pipeline), "links")
                       : -1),
      sequencer_("sequencer", context, title_of(index, pipeline), wave_) {
  if (context.design.arch.is_gpu()) gpu_timer_.emplace(context.design, index);

  SC_METHOD(advance);
  sensitive << step_done_;
  dont_initialize();
  if (&stage_ != &context.design.stages.back()) return;
  SC_METHOD(deliver);
  sensitive << returned_;
  dont_initialize();
}

void StageModule::start(Wave wave) {
  begin_cycle_ = next_edge();
  wave_ = std::move(wave);
  if (gpu_timer_) return run_gpu_step();
  if (is_first_) {
    const int64_t cycles = dispatch_cycles(std::ssize(wave_));
    begin_cycle_ += cycles;
    for (WaveToken& token : wave_) {
      token.cycles_by_cause[kPipelines] += dispatch_cycles(1);
      token.cycles_by_cause[kOtherTokens] += cycles - dispatch_cycles(1);
    }
  }
  sequencer_.start(begin_cycle_);
  next_segment_ = 0;
  run();
}

// Only links can delay a running wave from outside. So the wave runs ahead to the next instruction that crosses links,
// and the kernel sees one event when it gets there.
void StageModule::run() {
  const bool any_samples = std::ranges::any_of(wave_, &WaveToken::samples);
  state_ = State::kRunning;
  while (next_segment_ < segments_.size() && state_ == State::kRunning) {
    const Instruction& instruction = next_instruction();
    if (instruction.only_to_sample && !any_samples) {
      ++next_segment_;
    } else if (crosses_links(instruction.opcode)) {
      sequencer_.barrier(instruction);
      state_ = State::kGathering;
    } else {
      next_segment_ += sequencer_.run(segments_[next_segment_]);
    }
  }
  // A retry delays only the die that waits for the packet. So that the dies stay in lockstep, none sends again or ends
  // the wave before it has heard when the others had their data.
  const int64_t done = sequencer_.all_done();
  if (confirmed_cycle_ > done) sequencer_.wait_for_links(confirmed_cycle_ - done);
  finish_at(std::max(done, confirmed_cycle_));
}

// A GPU runs each kernel for the whole wave, so all its tokens end together.
void StageModule::run_gpu_step() {
  std::vector<Chunk> batch;
  for (size_t index = 0; index < wave_.size(); ++index) {
    const WaveToken& token = wave_[index];
    if (index == 0 || token.slot != wave_[index - 1].slot) batch.push_back({static_cast<double>(token.position), 0});
    ++batch.back().tokens;
    batch.back().samples = token.samples;
  }
  const StepTime time = gpu_timer_->step(batch);
  const Architecture& arch = context_.design.arch;
  context_.activity.link_bytes += arch.die.group * time.link_bytes;
  context_.activity.gpu_working_s += arch.die.group * time.working_ns / arch.fabric.stages / 1e9;

  CyclesByCause cycles{};
  std::ranges::transform(time.by_cause_ns, cycles.begin(),
                         [&](double ns) { return static_cast<int64_t>(std::ceil(ns * arch.clock_mhz / 1e3)); });
  for (WaveToken& token : wave_) {
    if (token.samples)
      std::ranges::transform(token.cycles_by_cause, cycles, token.cycles_by_cause.begin(), std::plus());
  }
  const int64_t end = std::reduce(cycles.begin(), cycles.end(), begin_cycle_);
  sequencer_.start(end);
  state_ = State::kRunning;
  finish_at(end);
}

void StageModule::finish_at(int64_t end) {
  step_done_.notify(context_.time_of(end) - sc_core::sc_time_stamp());
  if (context_.timeline != nullptr && state_ == State::kRunning) {
    context_.timeline->span(track_, "wave of " + std::to_string(wave_.size()), context_.microseconds(begin_cycle_),
                            context_.microseconds(end - begin_cycle_), wave_[0].slot, wave_[0].position);
  }
}

void StageModule::advance() {
  try {
    if (state_ == State::kGathering) return cross();
    if (state_ == State::kAwaitingNotice) return become_idle();
    if (state_ == State::kSending) {
      state_ = State::kAwaitingNotice;
      notice_cycles_ > 0 ? step_done_.notify(context_.time_of(notice_cycles_)) : become_idle();
      if (next_ != nullptr) return next_->start(std::move(wave_));
      if (stage_.send_link_bytes == 0) finished_(std::move(wave_));
      return;
    }
    if (next_ != nullptr && !next_->idle()) return next_trigger(next_->became_idle());
    if (next_ != nullptr && next_->idle_since_ && *next_->idle_since_ + notice_cycles_ > next_edge())
      return step_done_.notify(context_.time_of(*next_->idle_since_ + notice_cycles_) - sc_core::sc_time_stamp());
    send();
  } catch (...) {
    Kernel::fail();
  }
}

void StageModule::become_idle() {
  state_ = State::kIdle;
  idle_since_ = next_edge();
  became_idle_.notify(sc_core::SC_ZERO_TIME);
}

void StageModule::cross() {
  const Instruction& instruction = next_instruction();
  state_ = State::kCrossing;
  const auto crossed = [this, &instruction](Wave escaped) {
    if (instruction.opcode != Opcode::kExchange) confirmed_cycle_ = next_edge() + confirm_cycles_;
    escaped_ = std::move(escaped);
    if (!escaped_.empty()) {
      // The dies read the wave's sums again, to send those tokens' at full width.
      state_ = State::kGathering;
      return finish_at(std::max(next_edge() + instruction.timing.work * std::ssize(wave_), confirmed_cycle_));
    }
    charge_links(crossing_since_, &instruction);
    next_segment_ += sequencer_.run(segments_[next_segment_]);
    run();
  };
  if (!escaped_.empty()) return context_.links.repeat(first_die_ + stage_.die, instruction, escaped_, crossed);
  crossing_since_ = next_edge();
  context_.links.cross(first_die_ + stage_.die, instruction, wave_, crossed);
}

// On the way to a stage on another die, the links come first, and then the wires of both dies.
void StageModule::send() {
  const int64_t cycles = stage_.send_cycles(std::ssize(wave_));
  const int64_t now = next_edge();
  for (size_t token = 0; token < wave_.size(); ++token) {
    CyclesByCause& cycles_by_cause = wave_[token].cycles_by_cause;
    cycles_by_cause[kPipelines] += stage_.send_cycles_per_token;
    cycles_by_cause[kWires] += stage_.send_wire_cycles;
    cycles_by_cause[kOtherTokens] += now + cycles - sequencer_.done(token) - stage_.send_cycles(1);
  }
  state_ = State::kSending;
  if (next_ != nullptr) next_->state_ = State::kReceiving;
  if (stage_.send_link_bytes > 0 && next_ == nullptr) return_to_dispatcher();
  if (stage_.send_link_bytes == 0 || next_ == nullptr) return step_done_.notify(context_.time_of(cycles));

  const Instruction* reader = &context_.design.program.instructions[stage_.end_instruction];
  const int to = first_die_ + next_->stage_.die;
  context_.links.send(first_die_ + stage_.die, to, sent_token_bytes(context_.design, stage_), reader, wave_,
                      [this, now, cycles] {
                        charge_links(now, nullptr);
                        step_done_.notify(context_.time_of(next_edge() + cycles) - sc_core::sc_time_stamp());
                      });
}

// Sampled tokens need no buffer at the other end, so the stage is free while they travel. The dispatcher then takes
// them one a cycle.
void StageModule::return_to_dispatcher() {
  const auto wave = std::make_shared<Wave>(std::move(wave_));
  context_.links.send(
      first_die_ + stage_.die, first_die_, stage_.send_link_bytes, nullptr, *wave, [this, wave, since = next_edge()] {
        const int64_t tokens = std::ssize(*wave);
        returned_cycle_ =
            std::max(next_edge() + stage_.send_cycles(tokens), returned_cycle_ + stage_.send_cycles_per_token * tokens);
        for (WaveToken& token : *wave)
          token.cycles_by_cause[kLinks] += returned_cycle_ - since - stage_.send_cycles(tokens);
        returning_.emplace_back(returned_cycle_, std::move(*wave));
        returned_.notify(context_.time_of(returning_.front().first) - sc_core::sc_time_stamp());
      });
}

void StageModule::deliver() {
  Wave wave = std::move(returning_.front().second);
  returning_.pop_front();
  if (!returning_.empty()) returned_.notify(context_.time_of(returning_.front().first) - sc_core::sc_time_stamp());
  try {
    finished_(std::move(wave));
  } catch (...) {
    Kernel::fail();
  }
}

// Charges the time on links to the tokens that run `instruction`, or to all tokens if `instruction` is null.
void StageModule::charge_links(int64_t since, const Instruction* instruction) {
  const int64_t now = next_edge();
  for (size_t token = 0; token < wave_.size(); ++token) {
    if (instruction != nullptr && !wave_[token].runs(*instruction)) continue;
    wave_[token].cycles_by_cause[kLinks] += now - since;
    sequencer_.resume_at(token, now);
  }
  if (context_.timeline == nullptr) return;
  context_.timeline->span(links_track_, (instruction != nullptr ? instruction->name : "send") + " on links",
                          context_.microseconds(since), context_.microseconds(now - since), wave_[0].slot,
                          wave_[0].position);
}

}  // namespace hardwire
