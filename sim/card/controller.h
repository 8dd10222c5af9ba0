// A card's PCIe controller: configuration space, the MSI-X table, and packets. The SystemC endpoint and the bridge to
// the RTL both derive from this class.
#pragma once

#include <cstdint>
#include <optional>
#include <systemc>
#include <vector>

#include "models/settings/architecture.h"
#include "rtl/spec/registers.h"
#include "sim/card/register_file.h"
#include "sim/pcie/port.h"

namespace hardwire {

class Controller : public sc_core::sc_module {
 public:
  Port port;

 protected:
  Controller(const sc_core::sc_module_name& name, const Architecture& arch);

  // An access to BAR 0 that is not the MSI-X table's. A read needs a reply(), then or later.
  virtual void access(uint32_t offset, std::optional<uint32_t> written) = 0;
  virtual void take_answer(const Packet& answer) = 0;
  virtual void advance() = 0;  // Called after every packet.
  virtual void reset() = 0;    // To the state at power-on. Reads in flight get no response.

  void reply(uint32_t value) { port.send({.data = {value}}); }

  // The card may read host memory, write it or interrupt only while this is true.
  bool bus_master() const { return config_.get(registers::config::kCommandBusMaster) != 0; }

  // Returns how many response packets will come. Each but the last has packet_words() words.
  int read_host(uint64_t address, int64_t words);
  int packet_words() const { return packet_words_; }

  void write_host(uint64_t address, std::vector<uint32_t> words);
  void send_burst(Packet write);
  void interrupt();
  const sc_core::sc_time& link_free() const { return link_free_; }  // When the last write will have left.

 private:
  void receive(const Packet& packet);
  uint32_t access_config(uint64_t offset, std::optional<uint32_t> written);
  void access_bar(uint32_t offset, std::optional<uint32_t> written);
  void send_held_interrupt();

  const int packet_words_;
  RegisterFile config_{registers::config::kRegisters};
  RegisterFile vector_{registers::bar::kRegisters};  // Only the registers from kVectorLow on are used.
  sc_core::sc_time link_free_;
};

}  // namespace hardwire
