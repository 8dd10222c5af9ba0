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

constexpr int64_t kTimeoutCycles = 1000;  // A unit has hung if it takes this much more than twice its latency.

// A command that has been offered to the unit, and is not yet done.
struct Transaction {
  const UnitCommand* command = nullptr;
  const Instruction* instruction = nullptr;
  UnitResult* result = nullptr;
  uint64_t tag = 0;
  std::vector<int64_t> operands;
  int64_t result_address = 0;
  int64_t taken_cycle = 0;
};

bool writes_a_store(const Instruction& instruction) {
  return instruction.output >= 0 && instruction.opcode != Opcode::kRoute;
}

std::vector<int> fields_of(const RtlPort& port, int count) {
  std::vector<int> fields(count);
  const int bits = port.bits() / count;
  for (int i = 0; i < count; ++i) fields[i] = static_cast<int>(port.get(i * bits, bits));
  return fields;
}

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
    if (Bits bits; RtlCommand{}.add_to(bits).size() != command_.bits()) {
      throw InputError(fmt::format("command_i of {} has {} bits, but this version's command word has {}", module.name,
                                   command_.bits(), bits.size()),
                       "exporting the folder that HARDWIRE_RTL names again");
    }
    model_.reset();
  }

  // Stops early after `cycles`.
  std::vector<UnitResult> run(std::span<const UnitCommand> commands, Pace pace, int64_t cycles = INT64_MAX) {
    std::vector<UnitResult> results(commands.size());
    int64_t stall = 0;
    for (size_t next = 0; (next < commands.size() || offered_ || !running_.empty() || occupying_) && cycles-- > 0;) {
      if (!offered_ && next < commands.size() && stall-- <= 0) {
        offer(commands[next], results[next]);
        // The next command comes at once, near the end of this command's occupancy, or at any time up to its end.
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
    offered_ = occupying_ = std::nullopt;
    running_.clear();
    stores_.wide.clear();
    stores_.blocks.clear();
    was_ready_ = false;
    valid_.set(0);
    model_.reset();
  }

 private:
  // The latency and occupancy that the model gives a command.
  std::pair<int64_t, int64_t> expected(const Transaction& transaction) const {
    const InstructionCost<int64_t> cost = cost_at(design_.kv, *transaction.instruction, transaction.command->position);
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
    Transaction transaction{&command, &instruction, &result, random_.next() % (1 << kRtlTagBits)};
    for (size_t i = 0; i < instruction.inputs.size(); ++i) {
      transaction.operands.push_back(add_operand(instruction.inputs[i], command.operands.at(i)));
    }
    if (writes_a_store(instruction)) transaction.result_address = add_result(instruction.output);
    command_.set(pack(transaction));
    set_fields(experts_, command.route.experts);
    set_fields(weights_, command.route.weights);
    deadline_ = std::max(deadline_, model_.cycle() + kTimeoutCycles);
    offered_ = std::move(transaction);
  }

  // With no fields, the port gets garbage.
  void set_fields(const RtlPort& port, const std::vector<int>& fields) {
    for (int first = 0; first < port.bits(); first += 64)
      port.set(first, std::min(64, port.bits() - first), random_.next());
    const auto count = static_cast<int>(fields.size());
    for (int i = 0; port && i < count; ++i) port.set(i * (port.bits() / count), port.bits() / count, fields[i]);
  }

  int64_t add_result(int buffer) {
    const auto [kind, width] = design_.program.buffers[buffer];
    if (kind == Buffer::Kind::kBlocks) return stores_.blocks.add_result(random_, block_count(width));
    return stores_.wide.add_result(random_, kind == Buffer::Kind::kWide ? width : 2 * candidate_count(design_));
  }

  // Fields that the op does not use hold garbage.
  Bits pack(const Transaction& transaction) {
    const auto garbage = [&] { return static_cast<int64_t>(random_.next()); };
    const UnitCommand& command = *transaction.command;
    const Sampling& sampling = command.sampling;
    RtlCommand word{.operation = rtl_operation(design_, command.instruction),
                    .token = {.slot = command.slot,
                              .id = command.id,
                              .position = command.position,
                              .sampling = {.inverse_temperature = sampling.inverse_temperature,
                                           .top_p = sampling.top_p,
                                           .top_k = sampling.top_k,
                                           .seed = static_cast<int64_t>(sampling.seed)}},
                    .tag = static_cast<int64_t>(transaction.tag),
                    .result = transaction.result_address};
    for (size_t i = 0; i < word.operands.size(); ++i) {
      word.operands[i] = i < transaction.operands.size() ? transaction.operands[i] : garbage();
    }
    word.token.samples = transaction.instruction->only_to_sample ? 1 : garbage();
    Bits bits;
    return word.add_to(bits);
  }

  void step() {
    valid_.set(offered_ ? 1 : 0);
    if (!offered_) {
      for (const RtlPort& port : {command_, experts_, weights_}) set_fields(port, {});
    }
    model_.eval();
    watch_handshake();
    stores_.sample();
    const uint64_t page = page_ ? look_up_page() : 0;
    const bool routes = done_.get() != 0 && !running_.empty() && running_.front().instruction->opcode == Opcode::kRoute;
    if (routed_ && (routed_.get() != 0) != routes) throw RtlFailure("routed_o differs from a route's done_o");
    if (done_.get() != 0) finish();
    if (model_.cycle() > deadline_ && (offered_ || occupying_ || !running_.empty())) throw RtlFailure("the unit hangs");
    model_.tick();
    stores_.answer();
    if (page_) page_.set(page);
  }

  void watch_handshake() {
    const bool ready = ready_.get() != 0;
    if (was_ready_ && !ready) throw RtlFailure("command_ready_o fell with no command taken");
    if (ready && occupying_) {
      occupying_->result->occupancy = model_.cycle() - occupying_->taken_cycle;
      check_cycles(*occupying_, "occupancy", occupying_->result->occupancy, expected(*occupying_).second);
      occupying_.reset();
    }
    was_ready_ = ready && !offered_;
    if (!ready || !offered_) return;
    offered_->taken_cycle = model_.cycle();
    deadline_ = std::max(deadline_, model_.cycle() + 2 * expected(*offered_).first + kTimeoutCycles);
    running_.push_back(*offered_);
    occupying_ = std::exchange(offered_, std::nullopt);
  }

  uint64_t look_up_page() {
    for (const Transaction& transaction : running_) {
      const UnitCommand& command = *transaction.command;
      if (std::cmp_equal(page_slot_.get(), command.slot) && page_index_.get() < command.pages.size()) {
        return command.pages[page_index_.get()];
      }
    }
    return random_.next();
  }

  void finish() {
    if (running_.empty()) throw RtlFailure("done_o is high with no command running");
    const Transaction transaction = std::move(running_.front());
    running_.pop_front();
    if (done_tag_.get() != transaction.tag) {
      throw RtlFailure(fmt::format("done_tag_o is {}, and the command's tag {}", done_tag_.get(), transaction.tag));
    }
    const Instruction& instruction = *transaction.instruction;
    for (size_t i = 0; i < transaction.operands.size(); ++i) {
      if (holds_blocks(instruction.inputs[i])) {
        stores_.blocks.remove(transaction.operands[i]);
      } else {
        stores_.wide.remove(transaction.operands[i]);
      }
    }
    collect(transaction);
    transaction.result->latency = model_.cycle() - transaction.taken_cycle + pipeline::kIssue;
    check_cycles(transaction, "latency", transaction.result->latency, expected(transaction).first);
  }

  void collect(const Transaction& transaction) {
    UnitResult& result = *transaction.result;
    const int buffer = transaction.instruction->output;
    if (buffer < 0) {
      result.sampled = static_cast<int>(model_.port("sampled_o").get());
    } else if (!writes_a_store(*transaction.instruction)) {
      const int active = transaction.instruction->active_experts;
      result.route = {fields_of(model_.port("experts_o"), active), fields_of(model_.port("weights_o"), active)};
    } else if (holds_blocks(buffer)) {
      result.blocks = written(stores_.blocks.remove(transaction.result_address));
    } else if (design_.program.buffers[buffer].kind == Buffer::Kind::kWide) {
      result.wide = written(stores_.wide.remove(transaction.result_address));
    } else {
      const std::vector<Wide> pairs = written(stores_.wide.remove(transaction.result_address));
      for (size_t i = 0; i < pairs.size(); i += 2) {
        result.candidates.push_back({pairs[i], static_cast<int>(pairs[i + 1])});
      }
    }
  }

  static void check_cycles(const Transaction& transaction, const char* what, int64_t measured, int64_t modelled) {
    if (measured == modelled) return;
    throw RtlFailure(fmt::format("the {} of {} is {} cycles in the RTL, and {} in the model", what,
                                 transaction.instruction->name, measured, modelled));
  }

  const Design& design_;
  Random random_;
  RtlModel model_;
  StorePorts stores_;
  RtlPort valid_ = model_.port("command_valid_i"), ready_ = model_.port("command_ready_o"),
          command_ = model_.port("command_i"), done_ = model_.port("done_o"), done_tag_ = model_.port("done_tag_o"),
          page_slot_ = model_.find_port("page_slot_o"), page_index_ = model_.find_port("page_index_o"),
          page_ = model_.find_port("page_i"), experts_ = model_.find_port("experts_i"),
          weights_ = model_.find_port("weights_i"), routed_ = model_.find_port("routed_o");

  std::optional<Transaction> offered_;
  std::optional<Transaction> occupying_;  // The last command taken, until the unit is ready again.
  std::deque<Transaction> running_;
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
