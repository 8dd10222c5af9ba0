#include "runtime/driver/device.h"

#include <fmt/core.h>

#include "rtl/spec/registers.h"

namespace hardwire {

namespace bar = registers::bar;
namespace config = registers::config;

void Device::configure() {
  check_ids();
  bus_.write_config(config::kCommand, 0);  // The BAR must not answer while it is being sized.
  place_bar();
  bus_.write_config(config::kCommand, config::kCommandMemoryEnable.put(1) | config::kCommandBusMaster.put(1));
  route_interrupt();
}

uint32_t Device::read(uint32_t offset) {
  const uint32_t value = bus_.read_register(base_ + offset);
  // All ones can be a true value, but never of the protocol register.
  if (value == Bus::kNoAnswer && bus_.read_register(base_ + bar::kProtocol) == Bus::kNoAnswer) {
    throw CardError(fmt::format("the card did not answer a read of register {:#x}", offset));
  }
  return value;
}

uint64_t Device::read_pair(uint32_t offset) {
  const uint64_t low = read(offset);
  return uint64_t{read(offset + 4)} << 32 | low;
}

void Device::write_pair(uint32_t offset, uint64_t value) {
  write(offset, static_cast<uint32_t>(value));
  write(offset + 4, value >> 32);
}

void Device::check_ids() {
  const uint32_t id = bus_.read_config(config::kId);
  if (id == Bus::kNoAnswer) throw CardError("no card answered a read of its vendor and device ids");
  const uint32_t vendor = config::kIdVendor.get(id), device = config::kIdDevice.get(id);
  if (vendor != config::kIdVendor.reset || device != config::kIdDevice.reset) {
    throw CardError(fmt::format("the device on the bus is {:04x}:{:04x}, and a Hardwire card is {:04x}:{:04x}", vendor,
                                device, config::kIdVendor.reset, config::kIdDevice.reset));
  }
}

void Device::place_bar() {
  const auto writable_bits = [&](uint32_t offset) -> uint64_t {
    bus_.write_config(offset, ~0U);
    return bus_.read_config(offset);
  };
  const uint64_t low = writable_bits(config::kBarLow) & ~config::kBarLowKind.put(~0U);
  const uint64_t bytes = ~(writable_bits(config::kBarHigh) << 32 | low) + 1;
  const BusResources bus = bus_.resources();
  base_ = (bus.window_address + bytes - 1) & ~(bytes - 1);
  if (bytes < bar::kBytes || bytes > bus.window_bytes || base_ - bus.window_address > bus.window_bytes - bytes) {
    throw CardError(fmt::format("the card's BAR is {} bytes: the registers need {}, and the bus has room for {}", bytes,
                                bar::kBytes, bus.window_bytes));
  }
  bus_.write_config(config::kBarLow, static_cast<uint32_t>(base_));
  bus_.write_config(config::kBarHigh, base_ >> 32);
}

// Every capability opens with the same two fields.
uint32_t Device::find_capability(uint32_t id) {
  constexpr int kMostCapabilities = 48;  // As many as fit, so that a list with a loop ends.
  uint32_t offset = config::kCapabilitiesFirst.get(bus_.read_config(config::kCapabilities));
  for (int step = 0; offset != 0 && step < kMostCapabilities; ++step) {
    const uint32_t header = bus_.read_config(offset);
    if (config::kExpressId.get(header) == id) return offset;
    offset = config::kExpressNext.get(header);
  }
  throw CardError(fmt::format("the card's capability list has no entry with id {:#x}", id));
}

void Device::route_interrupt() {
  const uint32_t capability = find_capability(config::kMsixId.reset);
  const uint32_t vector = bus_.read_config(capability + (config::kMsixTable - config::kMsix));
  const BusResources bus = bus_.resources();
  write_pair(vector, bus.interrupt_address);
  write(vector + (bar::kVectorData - bar::kVectorLow), bus.interrupt_data);
  write(vector + (bar::kVectorControl - bar::kVectorLow), bar::kVectorControlMasked.put(0));
  bus_.write_config(capability, config::kMsixEnable.put(1));
}

}  // namespace hardwire
