// Decides how many dies there are, how many form a group, and which layers each group takes.
#pragma once

#include <functional>
#include <map>
#include <tuple>
#include <utility>
#include <vector>

#include "models/physical/needs.h"
#include "models/physical/network.h"

namespace hardwire {

// A placed die's utilisation: the larger of its shares of the largest area allowed and of the memory beside it.
double fullness(const Architecture& arch, const Layout& layout);

// Where each stage ends on a die that holds these layers.
std::vector<int> stage_ends(const Architecture& arch, int first, int end);

// Packs runs of layers onto groups of one size. It weighs a run by building and placing its die.
class Packer {
 public:
  Packer(Architecture arch, KvCache kv, std::vector<StageResources> layers)
      : arch_(std::move(arch)), kv_(kv), layers_(std::move(layers)) {}

  // A packing is given as the layer at which each run ends.

  // The fewest runs that fit, or the nearest if a single layer does not. The search gives up, short of the last layer,
  // once it has more than `most_runs`.
  std::vector<int> fewest(int most_runs);
  // Exactly this many runs, chosen to minimise the fullness of the fullest.
  std::vector<int> balance(int runs);
  double fullest(const std::vector<int>& ends);

 private:
  // From here on, dies are weighed with the ports that a pipeline of this many groups needs.
  void plan_for(int runs);
  // The fewest runs that are each no fuller than `limit`. A single layer may be fuller.
  std::vector<int> fill_to(double limit, int most_runs);
  double weigh(int first, int end);

  Architecture arch_;
  KvCache kv_;
  std::vector<StageResources> layers_;
  NetworkPlan network_;
  std::map<std::tuple<int, int, int>, double> weighed_;  // By first layer, end and ports.
};

struct Packing {
  int dies = 1, group = 1;
  std::vector<int> ends;
};

// Resolves die.count to the fewest dies, and die.group to the smallest. If nothing fits, it gives what comes nearest.
// `packer_for` gets the architecture with each size of group that is tried.
Packing choose_packing(const Architecture& arch, int layers,
                       const std::function<Packer(const Architecture&)>& packer_for);

}  // namespace hardwire
