// One port, whose wire leads back to itself.
#include <gtest/gtest.h>

#include <deque>
#include <functional>
#include <vector>

#include "tests/rtl/links/pieces.h"
#include "tests/rtl/seed.h"

namespace hardwire::testing {
namespace {

constexpr int kCredits = 5, kRetryCycles = 3;  // link_port's defaults.
constexpr int kPieceBits = 2048 + 16, kNumberBits = 16, kCheckedBits = kPieceBits + kNumberBits;
constexpr int kWireCycles = 4;

// By long division, with the polynomial as the standard writes it.
uint32_t ethernet_crc(const Signal& data, int bits) {
  uint32_t remainder = ~0U, crc = 0;
  for (int bit = 0; bit < bits; ++bit)
    remainder = remainder << 1 ^ (remainder >> 31 != (data[bit / 16] >> bit % 16 & 1U) ? 0x04c11db7 : 0);
  for (int bit = 0; bit < 32; ++bit) crc |= (~remainder >> bit & 1) << (31 - bit);
  return crc;
}

struct RtlLinkPort : RtlTest {
  RtlLinkPort() { model.reset(); }

  void run(int cycles) {
    for (; cycles > 0; --cycles, ++cycle) {
      drive();
      model.eval();
      collect();
      model.tick();
    }
  }

  void drive() {
    while (sent.size() <= taken && sent.size() < wanted) {
      sent.emplace_back(kPieceBits / 16);
      for (uint16_t& word : sent.back()) word = random.next();
    }
    model.port("send_valid_i").set(taken < sent.size());
    if (taken < sent.size()) write(model.port("send_piece_i"), sent[taken]);
    model.port("packet_ready_i").set(random.uniform() >= wire_stalls);
    model.port("receive_ready_i").set(random.uniform() >= reader_stalls);
    model.port("packet_valid_i").set(!wire.front().empty());
    write(model.port("packet_i"), wire.front());
    model.port("feedback_i").set(feedback.front());
    wire.pop_front();
    feedback.pop_front();
  }

  void collect() {
    const auto moves = [&](const char* valid, const char* ready) {
      return model.port(valid).get() != 0 && model.port(ready).get() != 0;
    };
    if (moves("send_valid_i", "send_ready_o")) ++taken;
    if (moves("receive_valid_o", "receive_ready_i")) received.push_back(read(model.port("receive_piece_o")));
    feedback.push_back(model.port("feedback_o").get());
    Signal& packet = wire.emplace_back();
    if (!moves("packet_valid_o", "packet_ready_i")) return;
    packet = read(model.port("packet_o"));
    EXPECT_EQ(model.port("packet_o").get(kCheckedBits, 32), ethernet_crc(packet, kCheckedBits));
    departures.emplace_back(cycle, packet[kPieceBits / 16]);
    if (!damages()) return;
    // CRC-32 detects any burst of up to 32 bits.
    const int64_t first = random.between(0, kCheckedBits + 31);
    for (int64_t bit = first; bit < std::min<int64_t>(first + 32, kCheckedBits + 32); ++bit) {
      if (bit == first || random.between(0, 3) == 0) packet[bit / 16] ^= 1 << bit % 16;
    }
  }

  RtlModel model{{"link_port"}, options()};
  size_t wanted = 0, taken = 0;
  double wire_stalls = 0, reader_stalls = 0;
  std::function<bool()> damages = [] { return false; };

  int cycle = 0;
  std::deque<Signal> wire{kWireCycles};
  std::deque<uint64_t> feedback = std::deque<uint64_t>(kWireCycles);
  std::vector<Signal> sent, received;
  std::vector<std::pair<int, int>> departures;  // Each packet's cycle and sequence number.
};

TEST_F(RtlLinkPort, HasEthernetsCrcForItsOracle) {
  EXPECT_EQ(ethernet_crc({0x3231, 0x3433, 0x3635, 0x3837, 0x39}, 72), 0xcbf43926);  // Of "123456789".
}

TEST_F(RtlLinkPort, SendsAWindowOfCreditsInEachRoundTrip) {
  wanted = 4 * size_t{kCredits};
  run(60);
  ASSERT_EQ(departures.size(), wanted);
  for (int i = 0; i < std::ssize(departures); ++i)
    EXPECT_EQ(departures[i], std::pair(1 + i / kCredits * (2 * kWireCycles + 4) + i % kCredits, i));
  EXPECT_EQ(received, sent);
}

TEST_F(RtlLinkPort, StopsWhileTheReceiveBufferIsFull) {
  wanted = 3 * size_t{kCredits};
  reader_stalls = 1;
  run(100);
  EXPECT_EQ(departures.size(), kCredits);
  reader_stalls = 0;
  run(100);
  EXPECT_EQ(received.size(), wanted);
  EXPECT_EQ(received, sent);
}

TEST_F(RtlLinkPort, GoesBackToTheDamagedPacketAfterTheRoundTripAndTheRetry) {
  wanted = 4;
  damages = [&] { return departures.size() == 2; };
  run(60);
  const int again = 2 + 2 * kWireCycles + 2 + kRetryCycles;
  const std::vector<std::pair<int, int>> expected = {{1, 0},     {2, 1},         {3, 2},        {4, 3},
                                                     {again, 1}, {again + 1, 2}, {again + 2, 3}};
  EXPECT_EQ(departures, expected);
  EXPECT_EQ(received, sent);
}

// Here errors also strike the packets behind a damaged one, which the chip's wires spare.
TEST_F(RtlLinkPort, DeliversEveryPieceOnceAndInOrderThroughBurstsOfErrors) {
  for (const double share : {0.02, 0.2, 0.5}) {
    damages = [&] { return random.uniform() < share; };
    wire_stalls = 0.5 * random.uniform();
    reader_stalls = 0.7 * random.uniform();
    wanted += 150;
    for (int round = 0; round < 200 && received.size() < wanted; ++round) run(100);
    ASSERT_EQ(received.size(), wanted);
  }
  EXPECT_EQ(received, sent);
  EXPECT_GT(departures.size(), 1.5 * wanted);
}

}  // namespace
}  // namespace hardwire::testing
