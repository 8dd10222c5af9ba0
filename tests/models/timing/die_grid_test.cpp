// Placing dies, and routes between them.
#include "models/timing/die_grid.h"

#include <gmock/gmock.h>

#include <set>

#include "models/timing/interconnect.h"
#include "tests/support/refusal.h"

namespace hardwire::testing {
namespace {

using ::testing::ElementsAre;

constexpr Topology kMeshes[] = {Topology::kMesh2d, Topology::kMesh3d};

TEST(DieGrid, AnyNumberOfDiesFormsALoopOnAMesh) {
  std::vector<int> counts = {1000, 2047, 4093, 4096};
  for (int dies = 2; dies <= 200; ++dies) counts.push_back(dies);
  for (const Topology topology : kMeshes) {
    for (const int dies : counts) {
      const DieGrid grid(topology, dies, 1);
      int hops = 0;
      for (int die = 0; die < dies; ++die) hops += grid.hops(die, (die + 1) % dies);
      EXPECT_EQ(hops, dies + dies % 2) << dies;  // A grid has no odd loop.
      EXPECT_EQ(grid.hops(dies - 1, 0), 1) << dies;
    }
  }
}

TEST(DieGrid, GroupsAndTheWholeAreCompact) {
  EXPECT_THAT(DieGrid(Topology::kMesh2d, 16, 1).extent(), ElementsAre(4, 4, 1));
  EXPECT_THAT(DieGrid(Topology::kMesh2d, 64, 16).extent(), ElementsAre(8, 8, 1));
  EXPECT_THAT(DieGrid(Topology::kMesh3d, 64, 8).extent(), ElementsAre(4, 4, 4));
  EXPECT_THAT(DieGrid(Topology::kMesh3d, 4096, 1).extent(), ElementsAre(16, 16, 16));
  EXPECT_THAT(DieGrid(Topology::kMesh2d, 60, 12).group_box(), ElementsAre(3, 4, 1));
  EXPECT_THAT(DieGrid(Topology::kMesh3d, 60, 12).group_box(), ElementsAre(2, 2, 3));
  EXPECT_THAT(DieGrid(Topology::kMesh3d, 64, 64).group_box(), ElementsAre(4, 4, 4));
}

TEST(DieGrid, EveryRouteIsShortestAndFollowsLinks) {
  for (const Topology topology : {Topology::kChain, Topology::kMesh2d, Topology::kMesh3d}) {
    for (const auto& [dies, group] : {std::pair(1, 1), {3, 1}, {7, 7}, {23, 1}, {42, 6}, {43, 1}, {44, 4}}) {
      const DieGrid grid(topology, dies, group);
      std::set<DieGrid::Place> places;
      for (int from = 0; from < dies; ++from) {
        places.insert(grid.place(from));
        const std::vector<int> beside = grid.neighbours(from);
        for (int to = 0; to < dies; ++to) {
          if (to == from) continue;
          ASSERT_THAT(beside, ::testing::Contains(grid.next(from, to)));
          ASSERT_EQ(grid.hops(grid.next(from, to), to), grid.hops(from, to) - 1);
        }
      }
      EXPECT_EQ(std::ssize(places), dies);
    }
  }
}

TEST(Interconnect, AMeshAddsNoSlowerThanTheChainInIt) {
  for (const int dies : {4, 6, 8, 16, 64}) {
    for (const int64_t bytes : {100, 1'000'000}) {
      const auto ns = [&](const std::string& topology) {
        return Interconnect(default_architecture({"link.topology=" + topology}).link, dies, dies)
            .collective(Collective::kAllReduce, 0, bytes)
            .ns;
      };
      EXPECT_LE(ns("mesh2d"), ns("chain"));
      EXPECT_LE(ns("mesh3d"), 1.001 * ns("mesh2d"));
    }
  }
}

TEST(Interconnect, EveryPresetHasCreditsForARoundTrip) {
  for (const std::string kind : {"pcie", "cxl", "ucie"}) {
    const LinkSettings link = default_architecture({"link.kind=" + kind}).link;
    const Interconnect::Cost cost = Interconnect(link, 2, 1).send(0, 1, 1 << 20);
    EXPECT_NEAR(cost.ns, link.latency_ns + cost.link_bytes / link.gbytes_per_s, 1e-6) << kind;
  }
}

TEST(Interconnect, LinkThatPassesHardlyAPacketIsRefused) {
  const LinkSettings link = default_architecture({"link.bit_error_rate=1e-4", "link.packet_bytes=65536"}).link;
  EXPECT_THAT(refusal([&] { Interconnect(link, 2, 1); }), ::testing::HasSubstr("link.bit_error_rate is 0.0001"));
}

}  // namespace
}  // namespace hardwire::testing
