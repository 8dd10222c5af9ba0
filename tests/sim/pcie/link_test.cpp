#include "sim/pcie/link.h"

#include <gmock/gmock.h>

#include "sim/kernel/kernel.h"
#include "sim/pcie/root_complex.h"
#include "tests/support/tiny_design.h"

namespace hardwire {
namespace {

using sc_core::sc_time;
using ::testing::ElementsAre;

// Stands at one end of a link, and notes what arrives and when.
struct Probe : sc_core::sc_module {
  explicit Probe(const sc_core::sc_module_name& name) : sc_module(name) {}

  std::vector<Packet> packets;
  std::vector<double> times_ns;
  Port port{[this](Packet packet, sc_time&) {
    packets.push_back(std::move(packet));
    times_ns.push_back(sc_core::sc_time_stamp().to_seconds() * 1e9);
  }};
};

struct ProbedHost {
  explicit ProbedHost(const Architecture& arch) : link("link", arch, faults), host("host", arch, kernel, faults) {
    host.port.connect(link.host_end);
    card.port.connect(link.card_end);
    kernel.elaborate();
  }

  Kernel kernel;
  FaultInjector faults;
  Link link;
  RootComplex host;
  Probe card{"card"};
};

FaultInjector no_faults;

// When each of a burst of writes arrives.
std::vector<double> burst_ns(const Architecture& arch, int count, int bytes, FaultInjector& faults = no_faults) {
  Kernel kernel;
  Link link("link", arch, faults);
  Probe host("host"), card("card");
  host.port.connect(link.host_end);
  card.port.connect(link.card_end);
  kernel.elaborate();
  for (int i = 0; i < count; ++i) card.port.send({.kind = Packet::kMemoryWrite, .data = std::vector(bytes / 4, 0U)});
  sc_core::sc_start();
  return host.times_ns;
}

// Over 1,024 packets, a whole number of rounds of credits.
double write_gbytes_per_s(const Architecture& arch) {
  const std::vector<double> times = burst_ns(arch, 1025, 256);
  return 1024 * 256 / (times.back() - times.front());
}

TEST(Link, WritesReachThePublishedRates) {
  Architecture arch = testing::tiny_design().arch;
  for (const auto& [generation, rate] : {std::pair(3, 13.0), {4, 26.0}, {5, 52.0}}) {
    arch.pcie.generation = generation;
    EXPECT_NEAR(write_gbytes_per_s(arch), rate, 0.005 * rate);
  }
  arch.pcie.lanes = 4;
  EXPECT_NEAR(write_gbytes_per_s(arch), 13.0, 0.005 * 13);
}

// 280 bytes at 56.71 GB/s take 4.937 ns, and their credits are back 450 ns later.
TEST(Link, FewCreditsLimitTheRate) {
  Architecture few_headers = testing::tiny_design().arch, little_data = few_headers;
  few_headers.pcie.header_credits = 8;
  little_data.pcie.data_credits = 4 * 16 + 15;
  EXPECT_NEAR(write_gbytes_per_s(few_headers), 8 * 256 / 454.937, 1e-3);
  EXPECT_NEAR(write_gbytes_per_s(little_data), 4 * 256 / 454.937, 1e-3);
}

// One lane of generation 3 gives 1.128 ns a byte, and a 40-byte write is 64 bytes on the wire.
TEST(Link, PacketsWaitForTheWireAndThenForCredits) {
  Architecture arch = testing::tiny_design().arch;
  arch.pcie = {.generation = 3, .lanes = 1, .max_payload_bytes = 128, .header_credits = 2, .data_credits = 8};
  arch.pcie.latency_ns = 100;
  const auto near = [](double ns) { return ::testing::DoubleNear(ns, 0.01); };
  EXPECT_THAT(burst_ns(arch, 3, 40), ElementsAre(near(172.22), near(244.44), near(272.22 + 172.22)));
}

TEST(Link, CorruptedPacketIsSentAgainAfterARoundTrip) {
  const Architecture arch = testing::tiny_design().arch;
  FaultInjector faults({.chance = {0.5}});
  const std::vector<double> clean = burst_ns(arch, 50, 256), times = burst_ns(arch, 50, 256, faults);
  ASSERT_EQ(times.size(), 50);
  EXPECT_GT(faults.struck()[kCorruptPacket], 20);
  EXPECT_NEAR(times.back() - clean.back(), faults.struck()[kCorruptPacket] * 454.937, 0.1);
}

TEST(RootComplex, ReadOf64BytesTakesThePublishedTime) {
  Architecture arch = testing::tiny_design().arch;
  arch.pcie.generation = 3;
  arch.pcie.lanes = 8;
  ProbedHost bench(arch);
  const DmaMemory memory = bench.host.allocate(32);
  memory.words[31] = 7;
  bench.card.port.send({.kind = Packet::kMemoryRead, .address = memory.address + 64, .words_wanted = 16});
  bench.card.port.send({.kind = Packet::kMemoryRead, .address = memory.address + 68, .words_wanted = 16});
  sc_core::sc_start();
  EXPECT_NEAR(bench.card.times_ns.at(0), 225 + 85 + 225 + (24 + 20 + 64) / 7.089, 0.01);
  EXPECT_NEAR(bench.card.times_ns.at(0), 547, 0.01 * 547);
  EXPECT_EQ(bench.card.packets.at(0).data.at(15), 7);
  EXPECT_TRUE(bench.card.packets.at(1).refused);
}

TEST(RootComplex, ReadOfASilentCardTimesOut) {
  ProbedHost bench(testing::tiny_design().arch);
  EXPECT_EQ(bench.host.read_config(0), Bus::kNoAnswer);
  EXPECT_EQ(bench.host.now(), std::chrono::milliseconds(50));
}

}  // namespace
}  // namespace hardwire
