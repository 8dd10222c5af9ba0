// What it costs to move data between dies, in closed form. sim/links runs the same network and the same algorithms.
#pragma once

#include <cstdint>
#include <vector>

#include "models/settings/architecture.h"
#include "models/timing/die_grid.h"

namespace hardwire {

enum class Collective { kAllReduce, kAllGather, kAllToAll };

// One phase of a collective. A phase runs in every line of the group at once, and ends on all dies before the next
// phase starts.
struct CollectivePhase {
  Collective kind;
  int dies, stride;       // A line is `dies` dies whose numbers are `stride` apart. With a switch, the whole group.
  int64_t piece_bytes;    // What one die of a line sends to one other die.
  bool then_add = false;  // Each die ends by adding up the pieces that it holds.
};

// Construction takes time in proportion to the number of dies, so reuse an Interconnect.
class Interconnect {
 public:
  struct Cost {
    double ns = 0;          // On an idle network, with the expected replays.
    double busy_ns = 0;     // Occupancy of the busiest link, which bounds the rate of such transfers.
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
  // On a mesh an all-reduce cuts the vector into one chunk for each axis. The chunks run concurrently and start at
  // different phases, so that every axis is busy and no two chunks share a link.
  int chunks(Collective kind) const;

  int64_t packets(int64_t bytes) const;  // An empty message still takes one packet.

 private:
  Cost stream(int64_t bytes, int hops, int messages, int streams) const;
  Cost phase_cost(const CollectivePhase& phase) const;

  LinkSettings link_;
  DieGrid grid_;
  int group_;
};

}  // namespace hardwire
