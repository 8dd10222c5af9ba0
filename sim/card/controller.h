// A card's PCIe controller: configuration space, the MSI-X table, and packets. What lies behind it derives from it.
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
  virtual void advance() = 0;  // Follows every packet.
  virtual void reset() = 0;    // To the state at power-on. Reads that are under way get no answer.

  void reply(uint32_t value) { port.send({.data = {value}}); }

  // The rest need this.
  bool bus_master() const { return config_.get(registers::config::kCommandBusMaster) != 0; }

  // Each answer but the last has packet_words(). Returns how many will come.
  int read_host(uint64_t address, int64_t words);
  int packet_words() const { return packet_words_; }

  void write_host(uint64_t address, std::vector<uint32_t> words);
  void interrupt();
  const sc_core::sc_time& link_free() const { return link_free_; }  // When the last write will have left.

 private:
  void receive(const Packet& packet);
  uint32_t access_config(uint64_t offset, std::optional<uint32_t> written);
  void access_bar(uint32_t offset, std::optional<uint32_t> written);
  void send_held_interrupt();

  const int packet_words_;
  RegisterFile config_{registers::config::kRegisters};
  RegisterFile vector_{registers::bar::kRegisters};  // Only those from kVectorLow on are used.
  sc_core::sc_time link_free_;
};

}  // namespace hardwire
