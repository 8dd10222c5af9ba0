// The card's host interface, behind its controller: the registers and the two rings.
#pragma once

#include <cstdint>
#include <optional>
#include <systemc>
#include <vector>

#include "models/image/design.h"
#include "rtl/spec/registers.h"
#include "sim/card/controller.h"
#include "sim/card/dispatcher.h"
#include "sim/card/register_file.h"

namespace hardwire {

class Endpoint : public Controller {
 public:
  SC_HAS_PROCESS(Endpoint);

  // `executor` may be null.
  Endpoint(const sc_core::sc_module_name& name, const Design& design, Dispatcher& dispatcher, Executor* executor,
           Activity& activity);

 private:
  // Descriptors are processed one at a time, in these steps.
  enum class Step { kIdle, kReadingDescriptor, kWantingPayload, kReadingPayload, kSaving, kLoading, kRejecting };

  void access(uint32_t offset, std::optional<uint32_t> written) override;
  uint32_t access_bar(uint32_t offset, std::optional<uint32_t> written);
  bool is_legal_write(const registers::Register& target, uint32_t value) const;
  void disable();
  void reset() override;

  void advance() override;
  void begin_read(Step step, uint64_t address, int64_t words);
  void take_answer(const Packet& answer) override;
  void take_descriptor();
  void take_payload();
  void begin_transfer();
  void move_bursts();
  void end_load();
  void reject(registers::Fault fault);
  void end_descriptor();

  void post_completion();

  uint32_t ring_entries() const { return 1U << bar_.get(registers::bar::kRingsLog2Entries); }

  const Design& design_;
  Dispatcher& dispatcher_;
  Executor* executor_;
  Activity& activity_;
  RegisterFile bar_;

  Step step_ = Step::kIdle;
  int responses_due_ = 0;
  bool read_refused_ = false;
  std::vector<uint32_t> read_words_;              // Also a page that is being saved.
  int64_t transfer_words_ = 0, moved_words_ = 0;  // Of a page or an adapter. A load counts the words asked for.
  registers::Descriptor descriptor_;
  uint32_t fault_ = 0;  // A registers::Fault, while rejecting.

  sc_core::sc_event link_freed_;
};

}  // namespace hardwire
