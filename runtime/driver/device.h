// The card as a PCIe function: enumeration, BAR assignment, MSI-X set-up and register access.
#pragma once

#include <cstdint>

#include "models/support/error.h"
#include "rtl/spec/field.h"
#include "runtime/bus/bus.h"

namespace hardwire {

// The card is missing, is not the expected card, or has stopped answering.
class CardError : public Error {
  using Error::Error;
};

class Device {
 public:
  explicit Device(Bus& bus) : bus_(bus) { configure(); }

  // Needed again after a reset.
  void configure();

  // Throws CardError if the card has left the bus.
  uint32_t read(uint32_t offset);
  uint32_t read(const registers::Field& field) { return field.get(read(field.offset)); }
  void write(uint32_t offset, uint32_t value) { bus_.write_register(base_ + offset, value); }

  // Two registers, the low half first.
  uint64_t read_pair(uint32_t offset);
  void write_pair(uint32_t offset, uint64_t value);

 private:
  void check_ids();
  void place_bar();
  uint32_t find_capability(uint32_t id);
  void route_interrupt();

  Bus& bus_;
  uint64_t base_ = 0;
};

}  // namespace hardwire
