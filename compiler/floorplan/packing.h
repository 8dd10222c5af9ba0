// Decides how many dies there are, how many form a group, and which layers each group takes.
#pragma once

#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "models/physical/area.h"

namespace hardwire {

// The share of its limit that a placed die takes: of its area, or of its HBM if that is more.
double fullness(const Architecture& arch, const Layout& layout);

// Where each stage ends on a die that holds these layers.
std::vector<int> stage_ends(const Architecture& arch, int first, int end);

// Packs runs of layers onto groups of one size. It weighs a run by building and placing its die.
class Packer {
 public:
  Packer(Architecture arch, KvCache kv, std::vector<StageResources> layers)
      : arch_(std::move(arch)), kv_(kv), layers_(std::move(layers)) {}

  // Runs are given by where each ends. These are the fewest that are no fuller than `limit`, but for single layers.
  // It gives up, short of the last layer, once it has more than `most_runs`.
  std::vector<int> fill_to(double limit, int most_runs);
  // This many runs, the fullest as empty as it can be.
  std::vector<int> balance(int runs);
  double fullest(const std::vector<int>& ends);

 private:
  double weigh(int first, int end);

  Architecture arch_;
  KvCache kv_;
  std::vector<StageResources> layers_;
  std::map<std::pair<int, int>, double> weighed_;
};

struct Packing {
  int dies = 1, group = 1;
  std::vector<int> ends;
};

// Resolves die.count and die.group. If nothing fits, it gives what comes nearest. `packer_for` gets the architecture
// with each size of group that is tried.
Packing choose_packing(const Architecture& arch, int layers,
                       const std::function<Packer(const Architecture&)>& packer_for);

}  // namespace hardwire
