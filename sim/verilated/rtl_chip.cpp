#include "sim/verilated/rtl_chip.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <optional>

#include "models/support/error.h"
#include "models/support/random.h"
#include "models/support/temp_folder.h"
#include "models/support/text.h"
#include "models/timing/dispatch.h"
#include "models/timing/instruction_cost.h"
#include "rtl/export/chip.h"
#include "rtl/export/limits.h"
#include "sim/card/controller.h"
#include "sim/card/core.h"
#include "sim/kernel/kernel.h"
#include "sim/verilated/source_set.h"

namespace hardwire {
namespace {

// The prompt store has a word for each position of each slot. This is the longest array that Verilator takes.
constexpr int64_t kMaxPromptWords = int64_t{1} << 28;

void check_can_run(const Design& design) {
  if (design.arch.power.cap_w > 0) {
    throw InputError(fmt::format("power.cap_w is {:g}, but the RTL has no throttle", design.arch.power.cap_w),
                     "--rtl with a list of units, or compile with --set power.cap_w=none");
  }
  if (design.arch.die.count > 1) check_whole_cycles(design);
  const int64_t prompt_words = int64_t{design.arch.host.slots} * design.kv.pages * design.kv.page_tokens;
  if (prompt_words > kMaxPromptWords) {
    throw InputError(fmt::format("host.slots times kv.tokens is {}, but the whole chip runs as RTL with at most {}",
                                 with_commas(prompt_words), with_commas(kMaxPromptWords)),
                     "--rtl with a list of units, or compile with a smaller host.slots");
  }
}

// No token takes longer, even with a full KV cache and no overlap.
int64_t most_token_cycles(const Design& design) {
  int64_t cycles = dispatch_cycles(1);
  for (const Instruction& instruction : design.program.instructions) cycles += worst_cost(design, instruction).latency;
  for (const Stage& stage : design.stages) cycles += stage.send_cycles(1);
  return cycles;
}

// Turns packets into transfers on the chip's bus and back, and clocks the chip. It never decodes a packet.
class Bridge : public Controller {
 public:
  SC_HAS_PROCESS(Bridge);

  Bridge(const sc_core::sc_module_name& name, const Design& design, RtlModel& model, double stall_share,
         int64_t busy_cycles, uint64_t seed, WireCounts& wire_counts)
      : Controller(name, design.arch),
        model_(model),
        period_(clock_period(design)),
        watchdog_cycles_(std::max(2 * most_token_cycles(design), busy_cycles)),
        stall_share_(stall_share),
        random_(seed) {
    if (design.arch.die.count > 1) wires_.emplace(design, model, wire_counts);
    SC_METHOD(run_cycle);
    sensitive << edge_;
    dont_initialize();
  }

 private:
  struct Access {
    uint32_t offset;
    std::optional<uint32_t> written;
  };

  void access(uint32_t offset, std::optional<uint32_t> written) override { accesses_.push_back({offset, written}); }

  void take_answer(const Packet& answer) override {
    const int64_t words = std::min<int64_t>(packet_words(), words_due_);
    words_due_ -= words;
    for (int64_t i = 0; i < words; ++i) {
      answers_.push_back(answer.refused ? std::nullopt : std::optional(answer.data[i]));
    }
  }

  void advance() override {
    const uint64_t past_edge = sc_core::sc_time_stamp().value() % period_.value();
    if (cycles_left_ == 0) edge_.notify(sc_core::sc_time::from_value(period_.value() - past_edge));
    cycles_left_ = std::max(cycles_left_, watchdog_cycles_);
  }

  void reset() override {
    accesses_.clear();
    answers_.clear();
    offering_ = false;
    access_valid_.set(0);
    answer_valid_.set(0);
    if (wires_) wires_->clear();
    model_.reset();
  }

  void run_cycle() {
    try {
      drive();
      if (wires_) wires_->drive();
      model_.eval();
      if (wires_) wires_->collect();
      collect();
      model_.tick();
    } catch (const RtlFailure&) {
      return Kernel::fail();
    }
    if (!accesses_.empty() || (wires_ && wires_->active())) cycles_left_ = std::max(cycles_left_, watchdog_cycles_);
    if (--cycles_left_ > 0) edge_.notify(period_);
  }

  bool stalls() { return stall_share_ > 0 && random_.uniform() < stall_share_; }

  void drive() {
    offering_ = !accesses_.empty() && (offering_ || !stalls());
    access_valid_.set(offering_);
    if (offering_) {
      access_write_.set(accesses_.front().written.has_value());
      access_offset_.set(accesses_.front().offset);
      access_data_.set(accesses_.front().written.value_or(0));
    }
    const bool answering = !answers_.empty() && !stalls();
    answer_valid_.set(answering);
    if (answering) {
      answer_refused_.set(!answers_.front());
      answer_data_.set(answers_.front() ? *answers_.front() : random_.next());
      answers_.pop_front();
      cycles_left_ += watchdog_cycles_;
    }
    reply_ready_.set(!stalls());
    read_ready_.set(bus_master() && !stalls());
    write_ready_.set(bus_master() && sc_core::sc_time_stamp() >= link_free() && !stalls());
  }

  void collect() {
    const auto moves = [](const RtlPort& valid, const RtlPort& ready) { return valid.get() != 0 && ready.get() != 0; };
    if (moves(access_valid_, access_ready_)) {
      accesses_.pop_front();
      offering_ = false;
    }
    if (moves(reply_valid_, reply_ready_)) reply(static_cast<uint32_t>(reply_data_.get()));
    if (moves(read_valid_, read_ready_)) {
      words_due_ = static_cast<int64_t>(read_words_.get());
      read_host(read_address_.get(), words_due_);
    }
    if (interrupt_.get() != 0) interrupt();
    if (moves(write_valid_, write_ready_)) {
      write_host(write_address_.get(),
                 {static_cast<uint32_t>(write_data_.get(0, 32)), static_cast<uint32_t>(write_data_.get(32, 32))});
      cycles_left_ += watchdog_cycles_;
    }
  }

  RtlModel& model_;
  const RtlPort access_valid_ = model_.port("access_valid_i"), access_ready_ = model_.port("access_ready_o"),
                access_write_ = model_.port("access_write_i"), access_offset_ = model_.port("access_offset_i"),
                access_data_ = model_.port("access_data_i");
  const RtlPort reply_valid_ = model_.port("reply_valid_o"), reply_ready_ = model_.port("reply_ready_i"),
                reply_data_ = model_.port("reply_data_o");
  const RtlPort read_valid_ = model_.port("read_valid_o"), read_ready_ = model_.port("read_ready_i"),
                read_address_ = model_.port("read_address_o"), read_words_ = model_.port("read_words_o");
  const RtlPort answer_valid_ = model_.port("answer_valid_i"), answer_refused_ = model_.port("answer_refused_i"),
                answer_data_ = model_.port("answer_data_i");
  const RtlPort write_valid_ = model_.port("write_valid_o"), write_ready_ = model_.port("write_ready_i"),
                write_address_ = model_.port("write_address_o"), write_data_ = model_.port("write_data_o"),
                interrupt_ = model_.port("interrupt_o");

  // A watchdog stops the clock, so that long waits cost no simulation time. Each word that the chip reads or writes
  // gives the chip at most one token to compute, and adds the cycles of two tokens to `cycles_left_`. When the cycles
  // run out, the chip is idle or hung, and the clock stops until the next packet.
  const sc_core::sc_time period_;
  const int64_t watchdog_cycles_;
  int64_t cycles_left_ = 0;
  sc_core::sc_event edge_;

  std::optional<LinkWires> wires_;
  const double stall_share_;
  Random random_;
  std::deque<Access> accesses_;
  bool offering_ = false;
  int64_t words_due_ = 0;
  std::deque<std::optional<uint32_t>> answers_;  // Empty for a word that the host refused.
};

}  // namespace

RtlChip::RtlChip(const Design& design, const Rom& rom, const RtlOptions& options)
    : design_(design), seed_(options.seed) {
  check_has_rtl(design);
  check_can_run(design);
  // The top level comes last in its source set, and may be a copy from $HARDWIRE_RTL.
  const RtlModule module{.name = chip_module(design),
                         .text = chip_top_level(design, source_set({chip_module(design)}).back().text)};
  const TempFolder scratch;
  RtlOptions own = options;
  if (own.rom_folder.empty()) write_chip_roms(design, &rom, own.rom_folder = scratch.path());
  model_ = std::make_unique<RtlModel>(module, own);
  reset();
}

void RtlChip::reset() {
  for (const char* valid : {"access_valid_i", "answer_valid_i"}) model_->port(valid).set(0);
  if (design_.arch.die.count > 1) LinkWires::quieten(*model_);
  model_->reset();
}

CardMaker RtlChip::card(double stall_share, int64_t busy_cycles) {
  return [this, stall_share, busy_cycles] {
    return std::make_unique<Bridge>("bridge", design_, *model_, stall_share, busy_cycles, seed_, wire_counts_);
  };
}

}  // namespace hardwire
