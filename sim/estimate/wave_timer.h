// One wave's time on one stage, in closed form.
#pragma once

#include <array>
#include <map>

#include "models/image/design.h"
#include "models/timing/causes.h"
#include "models/timing/routing.h"
#include "models/timing/transfers.h"

namespace hardwire {

using Causes = std::array<double, kCauseCount>;

struct WaveShape {
  int tokens = 1;
  int sampling = 1;  // How many of them, the last, go through the head.
};

struct WaveTime {
  double cycles = 0;       // From its start to its end, without the send.
  double send_cycles = 0;  // On wires and links.
  double home_cycles = 0;  // The sampled tokens' way back over links, which holds no stage.
  double link_cycles = 0;  // For which it keeps its group's busiest link busy.
  Causes causes{};         // Of both times. They add up only for a wave of one token.
};

class WaveTimer {
 public:
  explicit WaveTimer(const Design& design) : design_(design), transfers_(design), router_(design) {}

  const Transfers& transfers() const { return transfers_; }

  // Attention then reads the mean number of KV rows over this run of positions.
  void set_context(int first, int count);

  WaveTime time(const Stage& stage, WaveShape wave);

 private:
  struct Experts {
    double runs = 0, distinct = 0;  // As in ExpertLoad.
  };

  double mean_rows(const Instruction& attention);
  Experts mean_experts(int tokens);

  const Design& design_;
  Transfers transfers_;
  Router router_;
  int first_ = 0, count_ = 0;
  std::map<int, double> rows_by_window_;
  std::map<int, Experts> experts_by_tokens_;
};

}  // namespace hardwire
