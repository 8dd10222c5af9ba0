// The card's side of the PCIe link: configuration space, the register BAR, the two rings, and the interrupt.
#pragma once

#include <cstdint>
#include <optional>
#include <systemc>
#include <vector>

#include "models/chip/design.h"
#include "rtl/registers/registers.h"
#include "sim/card/dispatcher.h"
#include "sim/card/register_file.h"
#include "sim/pcie/port.h"

namespace hardwire {

class Endpoint : public sc_core::sc_module {
 public:
  SC_HAS_PROCESS(Endpoint);

  Endpoint(const sc_core::sc_module_name& name, const Design& design, Dispatcher& dispatcher);

  Port port;

 private:
  // Descriptors are dealt with one at a time, in these steps.
  enum class Step { kIdle, kReadingDescriptor, kReadingPayload, kRejecting };

  void receive(const Packet& packet);
  uint32_t access_config(uint64_t offset, std::optional<uint32_t> written);
  uint32_t access_bar(uint64_t offset, std::optional<uint32_t> written);
  bool may_write(const registers::Register& target, uint32_t value) const;
  void disable();

  void advance();
  void read_host(Step step, uint64_t address, int64_t words);
  void take_answer(const Packet& answer);
  void take_descriptor();
  void take_payload();
  void reject(registers::Fault fault);
  void end_descriptor();

  void post_completion();
  void send_interrupt();
  void write_host(uint64_t address, std::vector<uint32_t> words);

  uint32_t ring_entries() const { return 1U << bar_.get(registers::bar::kRingsLog2Entries); }

  const Design& design_;
  Dispatcher& dispatcher_;
  RegisterFile config_{registers::config::kRegisters}, bar_{registers::bar::kRegisters};

  Step step_ = Step::kIdle;
  int answers_due_ = 0;
  bool read_refused_ = false;
  std::vector<uint32_t> read_words_;
  registers::Descriptor descriptor_;
  registers::Fault fault_{};

  sc_core::sc_time link_free_;  // When the last write will have left.
  sc_core::sc_event link_freed_;
};

}  // namespace hardwire
