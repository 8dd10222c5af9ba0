// Issues a stage's instructions to its units, for one wave at a time, and follows each token's path.
#pragma once

#include <tlm_utils/simple_initiator_socket.h>

#include <array>
#include <memory>
#include <string>
#include <systemc>
#include <vector>

#include "models/timing/segments.h"
#include "sim/card/segment_memo.h"
#include "sim/card/unit.h"

namespace hardwire {

// Transactions go out at once with annotated times, so no call here lets simulated time pass. Times are in cycles since
// reset.
class Sequencer : public sc_core::sc_module {
 public:
  // `wave` is the stage's, and gets the causes of its tokens' cycles.
  Sequencer(const sc_core::sc_module_name& name, const CoreContext& context, const std::string& title, Wave& wave);

  void start(int64_t cycle);

  // Runs the segment, and perhaps its repeats. Returns how many segments that was.
  int run(const Segment& segment);

  int64_t done(size_t token) const { return paths_[token].done; }
  int64_t all_done() const;

  // Holds the instruction until the whole wave has finished all earlier instructions.
  void barrier(const Instruction& instruction);
  void wait_for_links(int64_t cycles);
  void resume_at(size_t token, int64_t cycle) { paths_[token].ready = paths_[token].done = cycle; }

 private:
  struct Path {
    int64_t ready = 0;                        // When its latest waiting instruction could start.
    int64_t done = 0;                         // When all its issued instructions are finished.
    std::array<int64_t, kUnitCount> clear{};  // When each unit would be free, if this were the only token.
  };

  void route(int layer);
  double issue(const Segment& segment);
  void issue(int index, WaveToken& token, Path& path);
  int replay(const Segment& segment);
  void record(const Segment& segment, int64_t origin, SegmentMemo::Entry& entry);
  int64_t save(std::vector<int64_t>& state) const;
  void restore(const std::vector<int64_t>& state, int64_t origin);
  void add_context(const Segment& segment, std::vector<int64_t>& key) const;

  CoreContext context_;
  Wave& wave_;
  std::array<std::unique_ptr<UnitModule>, kUnitCount> units_;
  sc_core::sc_vector<tlm_utils::simple_initiator_socket<Sequencer>> sockets_{"to_unit", kUnitCount};
  tlm::tlm_generic_payload payload_;
  Operation* operation_ = new Operation;  // The payload owns it.
  std::vector<Path> paths_;
  std::vector<int> expert_load_;
  int routed_layer_ = -1;  // The layer that expert_load_ describes.
  std::vector<int64_t> key_;
};

}  // namespace hardwire
