// A transaction-layer packet, and the pair of TLM-2.0 sockets through which packets come and go.
#pragma once

#include <cstdint>
#include <functional>
#include <systemc>
#include <tlm>
#include <utility>
#include <vector>

namespace hardwire {

// Each side answers requests in order, so packets need no tag.
struct Packet {
  // kAnswer is what PCIe calls a completion, a word that here means an entry of the completion ring. kLinkDown is the
  // physical layer's notice of a hot reset, or of the other end's removal.
  enum Kind { kConfigRead, kConfigWrite, kMemoryRead, kMemoryWrite, kAnswer, kLinkDown };

  Kind kind = kAnswer;
  uint64_t address = 0;
  int words_wanted = 0;  // The length of a memory read.
  std::vector<uint32_t> data;
  bool refused = false;  // An Unsupported Request: nothing is at the address that was read.

  // A burst stands for the run of full packets that carry this many words, or ask for them.
  int burst_words = 0;
  bool is_blank = false;  // The burst of a card without values, which takes its time and has no data.
};

// A packet crosses a socket in one call. The delay that comes back says when it will have left the sender.
struct PcieProtocol {
  using tlm_payload_type = Packet;
  using tlm_phase_type = tlm::tlm_phase;
};

class Port : tlm::tlm_fw_transport_if<PcieProtocol>, tlm::tlm_bw_transport_if<PcieProtocol> {
 public:
  // May add to the delay, which starts at zero.
  using Receiver = std::function<void(Packet, sc_core::sc_time& delay)>;

  explicit Port(Receiver receiver) : receiver_(std::move(receiver)) {
    out_.bind(*static_cast<tlm::tlm_bw_transport_if<PcieProtocol>*>(this));
    in_.bind(*static_cast<tlm::tlm_fw_transport_if<PcieProtocol>*>(this));
  }

  void connect(Port& other) {
    out_.bind(other.in_);
    other.out_.bind(in_);
  }

  // Returns how long from now the packet will have left.
  sc_core::sc_time send(Packet packet) {
    tlm::tlm_phase phase = tlm::BEGIN_REQ;
    sc_core::sc_time delay;
    out_->nb_transport_fw(packet, phase, delay);
    return delay;
  }

 private:
  void b_transport(Packet& packet, sc_core::sc_time& delay) override { receiver_(std::move(packet), delay); }
  tlm::tlm_sync_enum nb_transport_fw(Packet& packet, tlm::tlm_phase& /*phase*/, sc_core::sc_time& delay) override {
    b_transport(packet, delay);
    return tlm::TLM_COMPLETED;
  }

  // The protocol has no backward path, direct memory or debug access.
  tlm::tlm_sync_enum nb_transport_bw(Packet&, tlm::tlm_phase&, sc_core::sc_time&) override {
    return tlm::TLM_COMPLETED;
  }
  bool get_direct_mem_ptr(Packet&, tlm::tlm_dmi&) override { return false; }
  void invalidate_direct_mem_ptr(sc_dt::uint64, sc_dt::uint64) override {}
  unsigned transport_dbg(Packet&) override { return 0; }

  Receiver receiver_;
  tlm::tlm_initiator_socket<32, PcieProtocol> out_;
  tlm::tlm_target_socket<32, PcieProtocol> in_;
};

}  // namespace hardwire
