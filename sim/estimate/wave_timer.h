// One wave's time on each stage, in closed form.
#pragma once

#include <array>
#include <map>
#include <tuple>
#include <utility>
#include <vector>

#include "models/image/design.h"
#include "models/timing/causes.h"
#include "models/timing/instruction_cost.h"
#include "models/timing/routing.h"
#include "models/timing/segments.h"
#include "models/timing/transfers.h"

namespace hardwire {

using Causes = std::array<double, kCauseCount>;

struct WaveShape {
  int tokens = 1;
  int sampling = 1;  // The last so many tokens go through the head.
};

// What the positions of some tokens add to their cost. All are sums over the tokens.
struct KvLoad {
  std::vector<CostContext<double>> by_kind;  // For one instruction of each kind of attention.
  double kv_memory_bytes = 0;
};

struct StageTime {
  double cycles = 0;          // From the wave's start to its end, without the send.
  double send_cycles = 0;     // On wires and links.
  double notice_cycles = 0;   // For word to come back from a next stage on another die.
  double link_cycles = 0;     // How long the wave occupies the busiest link of the stage's group.
  double kv_link_cycles = 0;  // The same for the link to the stage's KV die.
};

struct WaveTime {
  int tokens = 0;
  std::vector<StageTime> stages;
  double return_cycles = 0;  // The sampled tokens' way back over links, which holds no stage.
  double link_cycles = 0;    // The least time between such waves that any group's links allow.
  double link_bytes = 0;
  Causes causes{};  // They sum to the wave's time only for one token.
};

class WaveTimer {
 public:
  explicit WaveTimer(const Design& design);

  const Transfers& transfers() const { return transfers_; }

  void clear(KvLoad& load) const;
  void add(KvLoad& load, int position, double tokens, KvReuse reuse) const;

  // Every token of the wave has `share` times the load.
  WaveTime time(WaveShape wave, const KvLoad& load, double share);

 private:
  struct Kind {
    const Instruction* first;
    int instructions = 0;
  };

  // In cycles from the time at which the wave's last token is done.
  struct Progress {
    double first_ready = 0, first_done = 0, last_ready = 0;
    std::array<double, kUnitCount> unit_free{};

    bool is_near(const Progress& other) const;
  };

  // What a segment did to the wave.
  struct Step {
    bool is_known = false;
    double experts = 0, cycles = 0;
    Progress before, after;
    Causes causes{};
  };

  StageTime time_stage(size_t index, WaveShape wave, WaveTime& whole);
  Step time_segment(const Segment& segment, int tokens, const Progress& before, double experts) const;
  const Transfers::Cost& crossing(const Stage& stage, const Instruction& instruction, int tokens);
  double mean_experts(int layer, int tokens);

  const Design& design_;
  const Transfers transfers_;
  const ExpertDraw expert_draw_;
  const ExpertPlacement expert_placement_;
  const KvStream stream_;
  const std::vector<std::vector<Segment>> segments_;
  std::vector<Kind> kinds_;
  std::vector<int> kind_of_;                            // For each instruction, or -1 if no position changes its cost.
  std::map<std::pair<int, int>, double> mean_experts_;  // By layer and tokens.
  std::map<std::tuple<Opcode, int64_t, bool>, Transfers::Cost> crossings_;  // By bytes and direction, too.
  std::map<std::pair<size_t, int>, Transfers::Cost> sends_;                 // By stage and tokens.

  // Of the wave that is being timed.
  std::vector<CostContext<double>> contexts_;
  std::vector<Step> steps_;  // The latest, for each kind of segment.
};

}  // namespace hardwire
