// What it costs to move data between dies, in closed form. sim/links runs the same network and the same algorithms.
#pragma once

#include <cstdint>
#include <vector>

#include "models/settings/architecture.h"
#include "models/timing/die_grid.h"

namespace hardwire {

enum class Collective { kAllReduce, kAllGather, kAllToAll };

// One part of a collective. It runs in every line of the group at once, and ends everywhere before the next starts.
struct CollectivePhase {
  Collective kind;
  int dies, stride;       // A line is `dies` dies whose numbers are `stride` apart. Around a switch it is the group.
  int64_t piece_bytes;    // What one die of a line has for another.
  bool then_add = false;  // Each die ends by adding up the pieces that it holds.
};

// Making one takes time in proportion to the dies, so keep it.
class Interconnect {
 public:
  struct Cost {
    double ns = 0;          // On an idle network, with the expected replays.
    double busy_ns = 0;     // Of the busiest link, which bounds how often this can be done.
    double link_bytes = 0;  // Over all hops, with overhead and replays.
  };

  // `dies` is a multiple of `group`. Links on which hardly a packet would arrive whole are an InputError.
  Interconnect(const LinkSettings& link, int dies, int group);

  const LinkSettings& link() const { return link_; }
  const DieGrid& grid() const { return grid_; }  // Places, neighbours and routes.
  int group() const { return group_; }

  Cost send(int from, int to, int64_t bytes) const;

  // Among the group that starts at `first_die`. `bytes` is the whole vector: what each die starts with in an all-reduce
  // or an all-to-all, and ends with in an all-gather.
  Cost collective(Collective kind, int first_die, int64_t bytes) const;
  std::vector<CollectivePhase> phases(Collective kind, int first_die, int64_t bytes) const;
  // On a mesh an all-reduce runs in a chunk for each axis, side by side. Each has a part of the vector, and goes
  // through the phases from a different one, so that all the axes are busy and none is shared.
  int chunks(Collective kind) const;

  int64_t packets(int64_t bytes) const;  // A message of no length still takes one.

 private:
  Cost stream(int64_t bytes, int hops, int messages, int streams) const;
  Cost phase_cost(const CollectivePhase& phase) const;

  LinkSettings link_;
  DieGrid grid_;
  int group_;
};

}  // namespace hardwire
