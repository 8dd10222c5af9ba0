// The host's end of the link: its memory, its interrupt, and the Bus that the driver calls.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <functional>
#include <map>
#include <memory>
#include <systemc>
#include <vector>

#include "models/settings/architecture.h"
#include "runtime/bus/bus.h"
#include "sim/kernel/kernel.h"
#include "sim/pcie/delay_line.h"
#include "sim/pcie/faults.h"
#include "sim/pcie/port.h"

namespace hardwire {

// The driver runs outside the kernel and takes no simulated time. A call that waits runs the kernel until the wait is
// over.
class RootComplex : public sc_core::sc_module, public Bus {
 public:
  RootComplex(const sc_core::sc_module_name& name, const Architecture& arch, const Kernel& kernel,
              FaultInjector& faults);

  BusResources resources() const override;
  uint32_t read_config(uint32_t offset) override;
  void write_config(uint32_t offset, uint32_t value) override;
  uint32_t read_register(uint64_t address) override;
  void write_register(uint64_t address, uint32_t value) override;
  DmaMemory allocate(size_t words) override;
  bool wait_for_interrupt(BusTime deadline) override;
  bool link_up() const override { return link_up_; }
  bool reset_link() override;
  void set_idle(bool idle) override { idle_observer(idle); }
  BusTime now() const override;

  Port port;
  std::function<void()> interrupt_observer;
  std::function<void(bool)> idle_observer = [](bool /*idle*/) {};

 private:
  uint32_t request_and_wait(Packet request);
  template <typename Condition>
  void run_until(BusTime deadline, const Condition& holds);
  void run_for(BusTime duration);
  void receive(Packet packet);
  void serve_read(const Packet& read);
  void apply_write(const Packet& write);
  void raise_interrupt();
  std::span<uint32_t> memory_at(uint64_t address, size_t words);

  const Kernel& kernel_;
  FaultInjector& faults_;
  const sc_core::sc_time memory_latency_, interrupt_latency_;
  DelayLine reads_, writes_;
  // From calloc, so that pages which are never written take no memory.
  struct Allocation {
    std::unique_ptr<uint32_t, decltype(&std::free)> words;
    size_t size;
  };
  std::map<uint64_t, Allocation> memory_;  // By address.
  uint64_t next_address_;
  int unanswered_ = 0;
  uint32_t answer_ = kNoAnswer;
  bool interrupted_ = false, link_up_ = true, resetting_ = false;
};

}  // namespace hardwire
