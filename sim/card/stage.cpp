#include "sim/card/stage.h"

#include <algorithm>
#include <string>
#include <utility>

#include "models/chip/dispatch.h"
#include "models/support/integers.h"

namespace hardwire {

StageModule::StageModule(const sc_core::sc_module_name& name, const CoreContext& context, int index)
    : sc_module(name), context_(context), stage_(context.design.stages[index]), is_first_(index == 0) {
  const std::string title = "stage " + std::to_string(index);
  if (context.timeline != nullptr) track_ = context.timeline->track(title, "waves");
  for (int unit = 0; unit < kUnitCount; ++unit) {
    units_[unit] = std::make_unique<UnitModule>(kUnitNames[unit], context, title);
    sockets_[unit].bind(units_[unit]->socket);
  }
  payload_.set_extension(operation_);

  SC_METHOD(advance);
  sensitive << step_done_;
  dont_initialize();
}

// Nothing outside the stage can delay a running wave, so its transactions go out at once with annotated times, and the
// kernel sees one event when the last is done.
void StageModule::start(Wave wave) {
  const sc_core::sc_time& now = sc_core::sc_time_stamp();
  int64_t begin = ceil_div(static_cast<int64_t>(now.value()), static_cast<int64_t>(context_.period.value()));
  state_ = State::kRunning;
  wave_ = std::move(wave);
  if (is_first_) {
    const int64_t cycles = dispatch_cycles(std::ssize(wave_));
    begin += cycles;
    for (WaveToken& token : wave_) {
      token.spent[kPipelines] += dispatch_cycles(1);
      token.spent[kOtherTokens] += cycles - dispatch_cycles(1);
    }
  }
  paths_.assign(wave_.size(), {.ready = begin, .done = begin});
  for (int index = stage_.first_instruction; index < stage_.end_instruction; ++index) {
    for (size_t token = 0; token < wave_.size(); ++token) issue(index, wave_[token], paths_[token]);
  }
  const int64_t end = std::ranges::max(paths_, {}, &Path::done).done;
  step_done_.notify(context_.time_of(end) - now);
  if (context_.timeline != nullptr) {
    context_.timeline->span(track_, "wave of " + std::to_string(wave_.size()), context_.microseconds(begin),
                            context_.microseconds(end - begin), wave_[0].slot, wave_[0].position);
  }
}

void StageModule::issue(int index, WaveToken& token, Path& path) {
  const Instruction& instruction = context_.design.program.instructions[index];
  if (instruction.only_to_sample && !token.samples) return;
  if (instruction.waits) path.ready = path.done;

  const auto unit = static_cast<int>(instruction.unit);
  const sc_core::sc_time& now = simcontext()->time_stamp();
  sc_core::sc_time delay = context_.time_of(path.ready) - now;
  payload_.set_address(index);
  operation_->token = &token;
  sockets_[unit]->b_transport(payload_, delay);

  const int64_t added = std::max<int64_t>(context_.cycles_in(now + delay) - path.done, 0);
  const int64_t waited = std::min(added, operation_->start_cycle - std::max(path.ready, path.clear[unit]));
  token.spent[kOtherTokens] += waited;
  charge(token.spent, instruction, operation_->kv_rows, added - waited);
  path.done += added;
  path.clear[unit] = operation_->start_cycle + instruction.timing.occupancy(operation_->kv_rows);
}

void StageModule::advance() {
  if (state_ == State::kSending) {
    state_ = State::kIdle;
    became_idle_.notify(sc_core::SC_ZERO_TIME);
    return next_ != nullptr ? next_->start(std::move(wave_)) : finished_(std::move(wave_));
  }
  if (next_ != nullptr && !next_->idle()) return next_trigger(next_->became_idle());
  send();
}

void StageModule::send() {
  const int64_t cycles = stage_.send_cycles(std::ssize(wave_));
  const int64_t arrival = context_.cycles_in(sc_core::sc_time_stamp()) + cycles;
  for (size_t token = 0; token < wave_.size(); ++token) {
    CyclesByCause& spent = wave_[token].spent;
    spent[kPipelines] += stage_.send_cycles_per_token;
    spent[kWires] += stage_.send_wire_cycles;
    spent[kOtherTokens] += arrival - paths_[token].done - stage_.send_cycles(1);
  }
  state_ = State::kSending;
  if (next_ != nullptr) next_->state_ = State::kReceiving;
  step_done_.notify(context_.time_of(cycles));
}

}  // namespace hardwire
