// One wave's time on one stage, in closed form.
#pragma once

#include <array>
#include <map>
#include <utility>

#include "models/image/design.h"
#include "models/timing/causes.h"
#include "models/timing/instruction_cost.h"
#include "models/timing/routing.h"
#include "models/timing/transfers.h"

namespace hardwire {

using Causes = std::array<double, kCauseCount>;

struct WaveShape {
  int tokens = 1;
  int sampling = 1;  // The last so many tokens go through the head.
};

struct WaveTime {
  double cycles = 0;          // From the wave's start to its end, without the send.
  double send_cycles = 0;     // On wires and links.
  double return_cycles = 0;   // The sampled tokens' way back over links, which holds no stage.
  double notice_cycles = 0;   // For word to come back from a next stage on another die.
  double link_cycles = 0;     // How long the wave occupies the busiest link of the stage's group.
  double kv_link_cycles = 0;  // The same for the link to the stage's KV die.
  Causes causes{};            // Covers the run and the send. The causes sum to those times only for one token.
};

class WaveTimer {
 public:
  explicit WaveTimer(const Design& design)
      : design_(design),
        transfers_(design),
        expert_draw_(design),
        expert_placement_(design),
        stream_(design),
        positions_(design.kv, 0, 0) {}

  const Transfers& transfers() const { return transfers_; }

  // Later waves take each instruction at its mean cost over these positions, with `run` tokens of a request in a wave
  // and `users` running.
  void set_context(int first, int count, int run = 1, int users = 1) {
    positions_ = PositionRange(design_.kv, first, count, stream_, stream_.reuse(run, users));
  }

  WaveTime time(const Stage& stage, WaveShape wave);

 private:
  double mean_experts(int layer, int tokens);

  const Design& design_;
  Transfers transfers_;
  ExpertDraw expert_draw_;
  ExpertPlacement expert_placement_;
  KvStream stream_;
  PositionRange positions_;
  std::map<std::pair<int, int>, double> mean_experts_;  // By layer and tokens.
};

}  // namespace hardwire
