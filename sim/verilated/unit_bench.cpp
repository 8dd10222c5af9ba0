#include "sim/verilated/unit_bench.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <optional>

#include "models/timing/instruction_cost.h"
#include "models/timing/pipeline.h"
#include "rtl/export/command.h"
#include "sim/verilated/store_ports.h"

namespace hardwire {
namespace {

constexpr int64_t kPatienceCycles = 1000;  // Beyond twice the model's latency, a unit hangs.

// A command from when it is first offered.
struct Flight {
  const UnitCommand* command = nullptr;
  const Instruction* instruction = nullptr;
  UnitResult* result = nullptr;
  uint64_t tag = 0;
  std::vector<int64_t> operands;
  int64_t result_address = 0;
  int64_t taken_cycle = 0;
};

template <typename Value>
std::vector<Value> written(const std::vector<std::optional<Value>>& cells) {
  std::vector<Value> values;
  for (const std::optional<Value>& cell : cells) {
    if (!cell) throw RtlFailure(fmt::format("element {} of the result was never written", values.size()));
    values.push_back(*cell);
  }
  return values;
}

}  // namespace

class UnitBench::Driver {
 public:
  Driver(const Design& design, const RtlModule& module, const RtlOptions& options)
      : design_(design),
        random_(options.seed),
        model_(module, options),
        stores_(model_, design.arch.vector.width, random_.next()) {
    model_.reset();
  }

  // Stops early after `cycles`.
  std::vector<UnitResult> run(std::span<const UnitCommand> commands, Pace pace, int64_t cycles = INT64_MAX) {
    std::vector<UnitResult> results(commands.size());
    int64_t stall = 0;
    for (size_t next = 0; (next < commands.size() || offered_ || !running_.empty() || occupier_) && cycles-- > 0;) {
      if (!offered_ && next < commands.size() && stall-- <= 0) {
        offer(commands[next], results[next]);
        // The next one comes at once, or near the end of this one's occupancy, or at any time until after it is done.
        const auto [latency, occupancy] = expected(*offered_);
        const int64_t stalls[] = {0, occupancy + random_.between(-2, 2), random_.between(0, latency + 4)};
        stall = pace == Pace::kStalls ? stalls[random_.next() % 3] : 0;
        ++next;
      }
      step();
    }
    return results;
  }

  void interrupt(std::span<const UnitCommand> commands) {
    int64_t start = 0, end = 0;
    for (const UnitCommand& command : commands) {
      const auto [latency, occupancy] = expected({&command, &design_.program.instructions.at(command.instruction)});
      end = start + latency - pipeline::kIssue;
      start += occupancy;
    }
    run(commands, Pace::kFullRate, random_.between(1, std::max<int64_t>(end, 1)));
    offered_ = occupier_ = std::nullopt;
    running_.clear();
    stores_.wide.clear();
    stores_.blocks.clear();
    was_ready_ = false;
    valid_.set(0);
    model_.reset();
  }

 private:
  // Latency and occupancy.
  std::pair<int64_t, int64_t> expected(const Flight& flight) const {
    const InstructionCost<int64_t> cost = cost_at(design_.kv, *flight.instruction, flight.command->position);
    return {cost.latency, cost.occupancy};
  }

  bool holds_blocks(int buffer) const { return design_.program.buffers[buffer].kind == Buffer::Kind::kBlocks; }

  int64_t add_operand(int buffer, const UnitValue& value) {
    if (holds_blocks(buffer)) return stores_.blocks.add_operand(random_, value.blocks);
    std::vector<Wide> values = value.wide;
    for (const Candidate& candidate : value.candidates) values.insert(values.end(), {candidate.logit, candidate.id});
    return stores_.wide.add_operand(random_, values);
  }

  void offer(const UnitCommand& command, UnitResult& result) {
    const Instruction& instruction = design_.program.instructions.at(command.instruction);
    Flight flight{&command, &instruction, &result, random_.next() % (1 << kRtlTagBits)};
    for (size_t i = 0; i < instruction.inputs.size(); ++i) {
      flight.operands.push_back(add_operand(instruction.inputs[i], command.operands.at(i)));
    }
    if (instruction.output >= 0) flight.result_address = add_result(instruction.output);
    command_.set(pack(flight));
    deadline_ = std::max(deadline_, model_.cycle() + kPatienceCycles);
    offered_ = std::move(flight);
  }

  int64_t add_result(int buffer) {
    const auto [kind, width] = design_.program.buffers[buffer];
    if (kind == Buffer::Kind::kBlocks) return stores_.blocks.add_result(random_, block_count(width));
    return stores_.wide.add_result(random_, kind == Buffer::Kind::kWide ? width : 2 * candidate_count(design_));
  }

  // command_t, from its last member.
  Bits pack(const Flight& flight) {
    const UnitCommand& command = *flight.command;
    const Sampling& sampling = command.sampling;
    Bits bits;
    bits.add(flight.result_address, kRtlAddressBits);
    for (size_t i = 0; i < kRtlOperands; ++i) {
      bits.add(i < flight.operands.size() ? flight.operands[i] : random_.next(), kRtlAddressBits);
    }
    bits.add(flight.tag, kRtlTagBits);
    bits.add(sampling.seed, 64).add(sampling.top_k, 32).add(sampling.top_p, 32).add(sampling.inverse_temperature, 32);
    bits.add(flight.instruction->only_to_sample ? 1 : random_.next(), 1);
    bits.add(command.position, kRtlCountBits).add(command.id, kRtlCountBits).add(command.slot, kRtlSlotBits);
    return bits.add(rtl_operation(design_, command.instruction).pack());
  }

  void step() {
    valid_.set(offered_ ? 1 : 0);
    for (int first = 0; !offered_ && first < command_.bits(); first += 64) {
      command_.set(first, std::min(64, command_.bits() - first), random_.next());
    }
    model_.eval();
    watch_handshake();
    stores_.sample();
    const uint64_t page = page_ ? look_up_page() : 0;
    if (done_.get() != 0) finish();
    if (model_.cycle() > deadline_ && (offered_ || occupier_ || !running_.empty())) throw RtlFailure("the unit hangs");
    model_.tick();
    stores_.answer();
    if (page_) page_.set(page);
  }

  void watch_handshake() {
    const bool ready = ready_.get() != 0;
    if (was_ready_ && !ready) throw RtlFailure("command_ready_o fell with no command taken");
    if (ready && occupier_) {
      occupier_->result->occupancy = model_.cycle() - occupier_->taken_cycle;
      check_cycles(*occupier_, "occupancy", occupier_->result->occupancy, expected(*occupier_).second);
      occupier_.reset();
    }
    was_ready_ = ready && !offered_;
    if (!ready || !offered_) return;
    offered_->taken_cycle = model_.cycle();
    deadline_ = std::max(deadline_, model_.cycle() + 2 * expected(*offered_).first + kPatienceCycles);
    running_.push_back(*offered_);
    occupier_ = std::exchange(offered_, std::nullopt);
  }

  uint64_t look_up_page() {
    for (const Flight& flight : running_) {
      const UnitCommand& command = *flight.command;
      if (std::cmp_equal(page_slot_.get(), command.slot) && page_index_.get() < command.pages.size()) {
        return command.pages[page_index_.get()];
      }
    }
    return random_.next();
  }

  void finish() {
    if (running_.empty()) throw RtlFailure("done_o is high with no command running");
    const Flight flight = std::move(running_.front());
    running_.pop_front();
    if (done_tag_.get() != flight.tag) {
      throw RtlFailure(fmt::format("done_tag_o is {}, and the command's tag {}", done_tag_.get(), flight.tag));
    }
    const Instruction& instruction = *flight.instruction;
    for (size_t i = 0; i < flight.operands.size(); ++i) {
      if (holds_blocks(instruction.inputs[i])) {
        stores_.blocks.remove(flight.operands[i]);
      } else {
        stores_.wide.remove(flight.operands[i]);
      }
    }
    collect(flight);
    flight.result->latency = model_.cycle() - flight.taken_cycle + pipeline::kIssue;
    check_cycles(flight, "latency", flight.result->latency, expected(flight).first);
  }

  void collect(const Flight& flight) {
    UnitResult& result = *flight.result;
    const int buffer = flight.instruction->output;
    if (buffer < 0) {
      result.sampled = static_cast<int>(model_.port("sampled_o").get());
    } else if (holds_blocks(buffer)) {
      result.blocks = written(stores_.blocks.remove(flight.result_address));
    } else if (design_.program.buffers[buffer].kind == Buffer::Kind::kWide) {
      result.wide = written(stores_.wide.remove(flight.result_address));
    } else {
      const std::vector<Wide> pairs = written(stores_.wide.remove(flight.result_address));
      for (size_t i = 0; i < pairs.size(); i += 2) {
        result.candidates.push_back({pairs[i], static_cast<int>(pairs[i + 1])});
      }
    }
  }

  static void check_cycles(const Flight& flight, const char* what, int64_t measured, int64_t modelled) {
    if (measured == modelled) return;
    throw RtlFailure(fmt::format("the {} of {} is {} cycles in the RTL, and {} in the model", what,
                                 flight.instruction->name, measured, modelled));
  }

  const Design& design_;
  Random random_;
  RtlModel model_;
  StorePorts stores_;
  RtlPort valid_ = model_.port("command_valid_i"), ready_ = model_.port("command_ready_o"),
          command_ = model_.port("command_i"), done_ = model_.port("done_o"), done_tag_ = model_.port("done_tag_o"),
          page_slot_ = model_.find_port("page_slot_o"), page_index_ = model_.find_port("page_index_o"),
          page_ = model_.find_port("page_i");

  std::optional<Flight> offered_;
  std::optional<Flight> occupier_;  // The last one taken, until the unit is ready again.
  std::deque<Flight> running_;
  bool was_ready_ = false;
  int64_t deadline_ = 0;
};

UnitBench::UnitBench(const Design& design, const RtlModule& module, const RtlOptions& options)
    : driver_(std::make_unique<Driver>(design, module, options)) {}

UnitBench::~UnitBench() = default;

std::vector<UnitResult> UnitBench::run(std::span<const UnitCommand> commands, Pace pace) {
  return driver_->run(commands, pace);
}

UnitResult UnitBench::run(const UnitCommand& command) { return std::move(run({&command, 1}).front()); }

void UnitBench::interrupt(std::span<const UnitCommand> commands) { driver_->interrupt(commands); }

}  // namespace hardwire
