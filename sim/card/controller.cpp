#include "sim/card/controller.h"

#include <algorithm>
#include <utility>

namespace hardwire {

namespace bar = registers::bar;
namespace config = registers::config;

Controller::Controller(const sc_core::sc_module_name& name, const Architecture& arch)
    : sc_module(name),
      port([this](const Packet& packet, sc_core::sc_time& /*delay*/) { receive(packet); }),
      packet_words_(arch.pcie.max_payload_bytes / 4) {}

void Controller::receive(const Packet& packet) {
  const auto written = packet.data.empty() ? std::nullopt : std::optional(packet.data.front());
  const uint64_t offset = packet.address - (config_.pair(config::kBarLow) & ~uint64_t{bar::kBytes - 1});
  const bool in_bar = config_.get(config::kCommandMemoryEnable) != 0 && offset < bar::kBytes;
  switch (packet.kind) {
    case Packet::kConfigRead: reply(access_config(packet.address, written)); break;
    case Packet::kConfigWrite:
      access_config(packet.address, written);
      port.send({});
      break;
    case Packet::kMemoryRead:
    case Packet::kMemoryWrite:
      if (in_bar) {
        access_bar(static_cast<uint32_t>(offset), written);
      } else if (!written) {
        port.send({.refused = true});
      }
      break;
    case Packet::kAnswer: take_answer(packet); break;
    case Packet::kLinkDown:
      config_ = RegisterFile(config::kRegisters);
      vector_ = RegisterFile(bar::kRegisters);
      reset();
      break;
  }
  send_held_interrupt();
  advance();
}

uint32_t Controller::access_config(uint64_t offset, std::optional<uint32_t> written) {
  const registers::Register* target = config_.find(offset);
  if (target == nullptr) return 0;
  if (written) config_.write(*target, *written);
  return config_[target->offset];
}

// An illegal access to the MSI-X table is passed on to access(), which flags it in the status register.
void Controller::access_bar(uint32_t offset, std::optional<uint32_t> written) {
  const registers::Register* target = offset >= bar::kVectorLow ? vector_.find(offset) : nullptr;
  if (target == nullptr || (written && target->writable == 0)) return access(offset, written);
  written ? vector_.write(*target, *written) : reply(vector_[offset]);
}

int Controller::read_host(uint64_t address, int64_t words) {
  int packets = 0;
  for (int64_t first = 0; first < words; first += packet_words_, ++packets) {
    const auto wanted = static_cast<int>(std::min<int64_t>(packet_words_, words - first));
    port.send({.kind = Packet::kMemoryRead, .address = address + 4 * first, .words_wanted = wanted});
  }
  return packets;
}

void Controller::write_host(uint64_t address, std::vector<uint32_t> words) {
  link_free_ = sc_core::sc_time_stamp() +
               port.send({.kind = Packet::kMemoryWrite, .address = address, .data = std::move(words)});
}

void Controller::send_burst(Packet write) { link_free_ = sc_core::sc_time_stamp() + port.send(std::move(write)); }

void Controller::interrupt() {
  vector_.set(bar::kVectorPendingHeld, config_.get(config::kMsixEnable));
  send_held_interrupt();
}

void Controller::send_held_interrupt() {
  if (!bus_master() || vector_.get(bar::kVectorPendingHeld) == 0 || vector_.get(bar::kVectorControlMasked) != 0 ||
      config_.get(config::kMsixMasked) != 0 || config_.get(config::kMsixEnable) == 0) {
    return;
  }
  vector_.set(bar::kVectorPendingHeld, 0);
  write_host(vector_.pair(bar::kVectorLow), {vector_[bar::kVectorData]});
}

}  // namespace hardwire
