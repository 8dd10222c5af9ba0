// The network between dies: against formulas written out here, against direct sums, and under random traffic.
#include "sim/links/network.h"

#include <gmock/gmock.h>

#include <cmath>
#include <cstdio>
#include <map>
#include <stdexcept>
#include <utility>

#include "models/support/random.h"
#include "sim/kernel/kernel.h"
#include "tests/support/variable.h"

namespace hardwire::testing {
namespace {

using Words = Network::Words;
using enum Collective;
using enum Topology;

constexpr Topology kTopologies[] = {kChain, kMesh2d, kMesh3d, kSwitch};
constexpr Collective kCollectives[] = {kAllReduce, kAllGather, kAllToAll};

// A packet of 240 bytes takes 2 ns.
constexpr double kAlphaNs = 100, kPacketNs = 2, kBetaNsPerByte = kPacketNs / 240;

LinkSettings link_of(Topology topology, int credits = 256, double bit_error_rate = 0) {
  return {.topology = topology,
          .latency_ns = kAlphaNs,
          .gbytes_per_s = 128,
          .packet_bytes = 240,
          .overhead_bytes = 16,
          .credits = credits,
          .bit_error_rate = bit_error_rate,
          .retry_ns = 200,
          .switch_ports = 4096};
}

struct Bench {
  Bench(const LinkSettings& link, int dies, int group, uint64_t seed = 1)
      : network("network", link, dies, group, seed) {
    kernel.elaborate();
  }

  double now_ns() const { return kernel.now().to_seconds() * 1e9; }
  static void settle() { Kernel::run_for(from_ns(1e8)); }

  // These give the time taken, or NaN if the end never came.
  double send(int from, int to, int64_t bytes) {
    double ns = NAN;
    network.start({.from = from, .to = to, .bytes = bytes}, {},
                  [&, start = now_ns()](const auto&) { ns = now_ns() - start; });
    settle();
    return ns;
  }
  double collective(Collective kind, int64_t bytes, int times = 1) {
    double ns = NAN;
    for (int i = 0; i < times; ++i) {
      network.start({.collective = kind, .bytes = bytes}, {},
                    [&, start = now_ns()](const auto&) { ns = now_ns() - start; });
    }
    settle();
    return ns;
  }

  Kernel kernel;
  Network network;
};

Words random_words(Random& random, int64_t count) {
  Words words(count);
  for (int64_t& word : words) word = static_cast<int64_t>(random.next()) >> 8;
  return words;
}

std::vector<Words> computed_directly(Collective kind, const std::vector<Words>& values) {
  const size_t dies = values.size();
  std::vector<Words> results(dies, Words(kind == kAllReduce ? values[0].size() : 0));
  for (size_t die = 0; die < dies; ++die) {
    for (const Words& words : values) {
      for (size_t i = 0; i < words.size(); ++i) {
        const bool in_share = i >= words.size() * die / dies && i < words.size() * (die + 1) / dies;
        if (kind == kAllReduce) results[die][i] += words[i];
        if (kind == kAllGather || (kind == kAllToAll && in_share)) results[die].push_back(words[i]);
      }
    }
  }
  return results;
}

TEST(Network, MessageIsPipelinedOverItsHops) {
  Bench bench(link_of(kChain), 8, 1);
  EXPECT_NEAR(bench.send(1, 6, 24'000), 5 * kAlphaNs + 4 * kPacketNs + 24'000 * kBetaNsPerByte, 0.01);
  EXPECT_EQ(bench.network.counters().packets, 5 * 100);
  EXPECT_EQ(bench.network.counters().link_bytes, 5 * 100 * 256);
  EXPECT_NEAR(bench.send(1, 0, 0), kAlphaNs + 16.0 / 128, 0.01);
  EXPECT_EQ(bench.send(3, 3, 1000), 0);
}

TEST(Network, MessagesShareALink) {
  Bench bench(link_of(kSwitch), 3, 1);
  double first_ns = 0;
  bench.network.start({.from = 0, .to = 2, .bytes = 24'000}, {}, [&](const auto&) { first_ns = bench.now_ns(); });
  EXPECT_NEAR(bench.send(1, 2, 24'000), 2 * kAlphaNs + kPacketNs + 48'000 * kBetaNsPerByte, 0.01);
  EXPECT_NEAR(first_ns, 2 * kAlphaNs + kPacketNs + 24'000 * kBetaNsPerByte, 0.01);
}

// With p dies in d dimensions of k each, and a time m to put the whole vector on a link.
TEST(Network, CollectivesOnAMeshTakeTheirTextbookTimes) {
  for (const auto& [topology, d, k] : {std::tuple(kChain, 1, 7), {kMesh2d, 2, 4}, {kMesh2d, 2, 5}, {kMesh3d, 3, 4}}) {
    const auto p = static_cast<int>(std::pow(k, d));
    for (const int64_t bytes : {240 * p * d, 24'000 * p * d}) {
      Bench bench(link_of(topology), 3 * p, p);
      const double m = bytes * kBetaNsPerByte, latency = d * (k - 1) * kAlphaNs;
      EXPECT_NEAR(bench.collective(kAllReduce, bytes), latency + d * (k - 2) * kPacketNs + m, 0.01);
      EXPECT_NEAR(bench.collective(kAllGather, bytes), latency + m * (p - 1) / p, 0.01);
      EXPECT_NEAR(bench.collective(kAllToAll, bytes), latency + d * m * (k - 1) / 2, 0.01);
    }
  }
}

TEST(Network, CollectivesThroughASwitchTakeTheirTextbookTimes) {
  for (const int p : {2, 5, 16}) {
    for (const int64_t bytes : {240 * p, 24'000 * p}) {
      Bench bench(link_of(kSwitch), 2 * p, p);
      const double m = bytes * kBetaNsPerByte, latency = 2 * kAlphaNs + kPacketNs;
      const double exchange = latency + m * (p - 1) / p;
      EXPECT_NEAR(bench.collective(kAllReduce, bytes), std::min(latency + m * (p - 1), 2 * exchange), 0.01);
      EXPECT_NEAR(bench.collective(kAllGather, bytes), exchange, 0.01);
      EXPECT_NEAR(bench.collective(kAllToAll, bytes), exchange, 0.01);
    }
  }
}

TEST(Network, CreditsLimitTheRateToAWindowForEachRoundTrip) {
  constexpr int64_t kBytes = 24'000'000;
  for (const int credits : {1, 10, 50, 101, 500}) {
    const double rate = std::min(1 / kBetaNsPerByte, credits * 240 / (2 * kAlphaNs + kPacketNs));
    EXPECT_NEAR(kBytes / Bench(link_of(kChain, credits), 3, 1).send(0, 2, kBytes) / rate, 1, 0.002) << credits;
  }
}

TEST(Network, EachErrorCostsAPacketARoundTripAndTheRetry) {
  constexpr int kPackets = 200'000;
  Bench bench(link_of(kChain, 256, 1e-5), 2, 1);
  const double ns = bench.send(0, 1, 240 * kPackets);
  const int64_t replays = bench.network.counters().replays;
  const double expected = kPackets * (std::pow(1 - 1e-5, -8 * 256) - 1);
  EXPECT_NEAR(replays, expected, 4 * std::sqrt(expected));
  EXPECT_NEAR(ns, kAlphaNs + kPackets * kPacketNs + replays * (kPacketNs + 2 * kAlphaNs + 200), 0.01);
  EXPECT_NEAR(bench.network.interconnect().send(0, 1, 240 * kPackets).ns / ns, 1, 0.05);
}

// Sends and collectives at random times, with errors and few credits. Checks what arrives, and gives the times.
std::vector<double> run_random_traffic(Topology topology, int dies, int group, int credits, bool with_values,
                                       uint64_t seed = 1) {
  Bench bench(link_of(topology, credits, 5e-5), dies, group, seed);
  Random random(dies);
  std::vector<double> times;
  std::map<std::pair<int, int>, int> latest;
  constexpr int kCalls = 400;
  for (int call = 0; call < kCalls; ++call) {
    const int from = random.between(0, dies - 1), to = random.between(0, dies - 1);
    const int64_t bytes = random.between(0, call % 2 == 0 ? 40'000 : 2000), length = random.between(0, 40);
    if (call % 25 < 2) {
      const Collective kind = kCollectives[call % 3];
      std::vector<Words> values(group);
      for (Words& words : values) words = random_words(random, kind == kAllReduce ? length : random.between(0, 40));
      if (!with_values) values.clear();
      bench.network.start({.collective = kind, .from = from - from % group, .bytes = bytes}, values,
                          [&, kind, values](const auto& results) {
                            EXPECT_TRUE(values.empty() ? results.empty() : results == computed_directly(kind, values));
                            times.push_back(bench.now_ns());
                          });
    } else {
      std::vector<Words> words = {random_words(random, length)};
      if (!with_values) words.clear();
      bench.network.start({.from = from, .to = to, .bytes = bytes}, words,
                          [&, call, from, to, words](const auto& arrived) {
                            EXPECT_EQ(arrived, words);
                            EXPECT_LE(std::exchange(latest[std::pair(from, to)], call), call);
                            times.push_back(bench.now_ns());
                          });
    }
    Kernel::run_for(from_ns(random.between(1, 20)));
  }
  Bench::settle();
  EXPECT_EQ(std::ssize(times), kCalls);
  EXPECT_GT(bench.network.counters().replays, dies > 1 ? 100 : -1);
  return times;
}

TEST(Network, RandomTrafficLosesNothingAndValuesChangeNoTime) {
  for (const Topology topology : kTopologies) {
    for (const auto& [dies, group] : {std::pair(1, 1), {2, 2}, {13, 1}, {21, 7}, {16, 16}, {36, 12}}) {
      for (const int credits : {1, 16}) {
        SCOPED_TRACE(::testing::Message() << static_cast<int>(topology) << " " << dies << " " << credits);
        EXPECT_EQ(run_random_traffic(topology, dies, group, credits, true),
                  run_random_traffic(topology, dies, group, credits, false));
      }
    }
  }
  EXPECT_NE(run_random_traffic(kChain, 4, 2, 5, false, 1), run_random_traffic(kChain, 4, 2, 5, false, 2));
}

// Each transfer's number, end and bytes so far. The gaps let some run alone, and bring others in their midst, or just
// after them with the credits still out.
std::vector<double> run_sparse_traffic(Topology topology, int dies, int group, int credits, const char* plain) {
  const testing::Variable mode("HARDWIRE_PLAIN", plain);
  Bench bench(link_of(topology, credits), dies, group);
  Random random(dies + credits);
  std::vector<double> ends;
  constexpr int kCalls = 600;
  for (int call = 0; call < kCalls; ++call) {
    const auto any_group = [&] { return group * static_cast<int>(random.between(0, dies / group - 1)); };
    LinkTransfer transfer{.from = any_group(), .bytes = 2400 * random.between(0, 4)};
    if (call % 3 > 0) {
      transfer.collective = kCollectives[random.between(0, 2)];
    } else {
      transfer.to = any_group();
      transfer.dies = group;
    }
    bench.network.start(transfer, {}, [&, call](const auto&) {
      ends.insert(ends.end(), {1.0 * call, bench.now_ns(), static_cast<double>(bench.network.counters().link_bytes)});
    });
    Kernel::run_for(from_ns(2.0 * static_cast<double>(random.between(0, int64_t{1} << random.between(2, 14)))));
  }
  Bench::settle();
  EXPECT_EQ(std::ssize(ends), 3 * kCalls);
  if (*plain == '1') {
    EXPECT_EQ(bench.network.skipped(), 0);
  } else {
    EXPECT_THAT(bench.network.skipped(), ::testing::AllOf(::testing::Gt(kCalls / 20), ::testing::Lt(kCalls * 0.9)));
  }
  return ends;
}

TEST(Network, SkippingPacketsChangesNoTime) {
  for (const Topology topology : kTopologies) {
    for (const auto& [dies, group] : {std::pair(2, 2), {9, 1}, {12, 4}, {21, 7}}) {
      for (const int credits : {8, 256}) {
        SCOPED_TRACE(::testing::Message() << static_cast<int>(topology) << " " << dies << " " << credits);
        EXPECT_TRUE(run_sparse_traffic(topology, dies, group, credits, "0") ==
                    run_sparse_traffic(topology, dies, group, credits, "1"));
      }
    }
  }
}

TEST(Network, WhatACallbackThrowsReachesTheCaller) {
  Bench bench(link_of(kChain), 2, 1);
  bench.network.start({.to = 1, .bytes = 8}, {}, [](const auto&) { throw std::range_error("from a stage"); });
  EXPECT_THROW(Bench::settle(), std::range_error);
}

struct Misses {
  double ns = 0, link_bytes = 0;
};

// The closed forms' worst relative errors, against the mean of `runs` simulations of each case.
Misses worst_misses(int credits, double bit_error_rate, int runs) {
  Misses worst;
  for (const Topology topology : kTopologies) {
    for (const int group : {2, 7, 16}) {
      Bench bench(link_of(topology, credits, bit_error_rate), 2 * group, group);
      const Interconnect& closed = bench.network.interconnect();
      const auto compare = [&](const Interconnect::Cost& cost, const auto& simulate) {
        const int64_t bytes_before = bench.network.counters().link_bytes;
        double ns = 0;
        for (int run = 0; run < runs; ++run) ns += simulate();
        const int64_t bytes = bench.network.counters().link_bytes - bytes_before;
        EXPECT_GT(ns, 0);
        worst.ns = std::max(worst.ns, std::abs(cost.ns * runs / ns - 1));
        worst.link_bytes = std::max(worst.link_bytes, std::abs(cost.link_bytes * runs / bytes - 1));
      };
      for (const int64_t bytes : {100, 5000, 65'536, 300'001}) {
        compare(closed.send(0, group, bytes), [&] { return bench.send(0, group, bytes); });
        for (const Collective kind : kCollectives) {
          compare(closed.collective(kind, 0, bytes), [&] { return bench.collective(kind, bytes); });
        }
      }
    }
  }
  std::printf("credits %d, error rate %g: time within %.3f%%, bytes within %.3f%%\n", credits, bit_error_rate,
              100 * worst.ns, 100 * worst.link_bytes);
  return worst;
}

TEST(Interconnect, ClosedFormsMatchTheSimulation) {
  const Misses misses = worst_misses(256, 0, 1);
  EXPECT_LT(misses.ns, 0.001);
  EXPECT_EQ(misses.link_bytes, 0);
}

// Here they are approximate: they leave out errors in an all-to-all's smaller bundles, and part of a step's wait for
// the credits of the step before.
TEST(Interconnect, ClosedFormsFollowErrorsAndScarceCredits) {
  EXPECT_LT(worst_misses(256, 1e-8, 100).ns, 0.05);
  EXPECT_LT(worst_misses(256, 1e-7, 100).ns, 0.15);
  EXPECT_LT(worst_misses(32, 0, 1).ns, 0.25);
  EXPECT_LT(worst_misses(4, 0, 1).ns, 0.25);
}

TEST(Interconnect, BusiestLinkSetsTheRateOfManyCollectives) {
  constexpr int kTimes = 200;
  for (const Topology topology : kTopologies) {
    for (const Collective kind : kCollectives) {
      Bench bench(link_of(topology), 8, 8);
      const double busy_ns = bench.network.interconnect().collective(kind, 0, 65'536).busy_ns;
      const double ratio = bench.collective(kind, 65'536, kTimes) / (kTimes * busy_ns);
      EXPECT_GE(ratio, 1);
      EXPECT_LT(ratio, 1.1);
    }
  }
}

}  // namespace
}  // namespace hardwire::testing
