// Waves on their way to the next die, and sampled tokens on their way back.
#include <gtest/gtest.h>

#include <array>
#include <deque>

#include "models/support/file.h"
#include "tests/rtl/links/pieces.h"
#include "tests/rtl/seed.h"

namespace hardwire::testing {
namespace {

constexpr int kValueBits = 36, kHeaderBytes = 27, kReturnQueue = 16;

// token_t's fields from the lowest up: sampling in three parts, samples, position, id and slot.
constexpr std::array kFieldBits = {64, 64, 32, 1, 24, 24, 8};
constexpr int kTokenBits = 217, kSamples = 3, kId = 5, kSlot = 6;
using Token = std::array<uint64_t, kFieldBits.size()>;

struct Beat {
  Token token;
  uint64_t tag, last, valid;
};

Beat beat_on(const RtlPort& link) {
  Beat beat{.tag = link.get(kTokenBits, 6), .last = link.get(kTokenBits + 6, 1), .valid = link.get(kTokenBits + 7, 1)};
  for (int field = 0, first = 0; field < std::ssize(kFieldBits); first += kFieldBits[field++])
    beat.token[field] = link.get(first, kFieldBits[field]);
  return beat;
}

struct Shape {
  const char* name;
  int packet_bytes, width, wave_tokens, values;
};
constexpr Shape kShapes[] = {{"ShortPackets", 7, 2, 3, 5}, {"LongPackets", 256, 8, 4, 32}};

struct RtlHandOver : RtlTest, ::testing::WithParamInterface<Shape> {
  RtlHandOver() { model.reset(); }

  uint64_t get(const char* port) const { return model.port(port).get(); }
  void set(const char* port, uint64_t value) const { model.port(port).set(value); }

  std::vector<Token> new_wave() {
    std::vector<Token> tokens(shape.wave_tokens);
    for (int first = 0; Token & token : tokens) {
      for (int field = 0; field < std::ssize(kFieldBits); first += kFieldBits[field++]) {
        token[field] = random.next() >> (64 - kFieldBits[field]) >> (field == kId ? 1 : 0);  // 23 bits of an id cross.
        model.port("tokens_i").set(first, kFieldBits[field], token[field]);
      }
    }
    tokens.resize(random.between(1, shape.wave_tokens));
    set("present_i", (1 << tokens.size()) - 1);
    return tokens;
  }

  // Returns the values, with those of the lanes that pad each token's last row.
  std::vector<uint64_t> write_rows(int64_t count) {
    std::vector<uint64_t> values;
    while (std::ssize(values) < count * shape.width) {
      set("write_i", random.uniform() < 0.7);
      for (int lane = 0; lane < shape.width; ++lane) {
        model.port("row_i").set(kValueBits * lane, kValueBits, random.next());
        if (get("write_i") != 0) values.push_back(model.port("row_i").get(kValueBits * lane, kValueBits));
      }
      model.tick();
    }
    set("write_i", 0);
    return values;
  }

  // Returns the message's bytes, just after its last piece. The stage goes on saying that it sends for a while.
  int send() {
    set("sending_i", 1);
    model.tick();
    for (int bytes = 0;;) {
      set("sending_i", get("sending_i") != 0 && random.uniform() < 0.7);
      set("ready_i", random.uniform() < 0.7);
      model.eval();
      if (get("wave_valid_o") == 0 || get("waiting_o") == 0 || beat_on(model.port("wave_o")).valid != 0) return -1;
      const Signal piece = read(model.port("wave_piece_o"));
      model.tick();
      if (get("ready_i") == 0) continue;
      bytes += bytes_of(piece);
      if (ends_message(piece)) return set("sending_i", 0), bytes;
      if (bytes_of(piece) != shape.packet_bytes) return -1;
    }
  }

  const Shape shape = GetParam();
  const int rows = (shape.values + shape.width - 1) / shape.width;
  const int token_bytes = (shape.values * kValueBits + 7) / 8 + kHeaderBytes;
  RtlModel model{{.name = "wave_links",
                  .parameters = {{"PacketBytes", shape.packet_bytes},
                                 {"Width", shape.width},
                                 {"WaveTokens", shape.wave_tokens},
                                 {"Values", shape.values},
                                 {"TokenBytes", token_bytes}},
                  .text = read_text(source_dir() / "tests/rtl/links/wave_links.sv")},
                 options()};
};

TEST_P(RtlHandOver, BringsEachWaveWholeOneCycleAfterItsLastPiece) {
  for (int round = 0; round < 100; ++round) {
    const std::vector<Token> tokens = new_wave();
    const int64_t beats = std::ssize(tokens) * rows;
    const std::vector<uint64_t> values = write_rows(beats);
    ASSERT_EQ(get("waiting_o"), 0);
    ASSERT_EQ(send(), token_bytes * tokens.size());
    for (int64_t i = 0; i < beats; ++i) {
      model.eval();
      const Beat beat = beat_on(model.port("wave_o"));
      ASSERT_EQ(std::tuple(beat.valid, beat.tag, beat.last), std::tuple(1, i / rows, i == beats - 1));
      ASSERT_TRUE(i % rows < rows - 1 || beat.token == tokens[i / rows]);
      model.tick();
      for (int lane = 0; lane < shape.width && i % rows * shape.width + lane < shape.values; ++lane)
        ASSERT_EQ(model.port("row_o").get(kValueBits * lane, kValueBits), values[i * shape.width + lane]);
    }
    ASSERT_EQ(std::tuple(beat_on(model.port("wave_o")).valid, get("wave_valid_o"), get("waiting_o")),
              std::tuple(0, 0, 1));
    set("arrived_i", 1);
    model.tick();
    set("arrived_i", 0);
  }
}

TEST_P(RtlHandOver, ReturnsTokensInOrderAndQueuesSixteenWavesBehindAStalledWire) {
  std::deque<Beat> due;
  const auto run = [&](double sends, double moves) {
    int waves = 0;
    for (int cycle = 0; cycle < 400; ++cycle) {
      const std::vector<Token> tokens = new_wave();
      set("return_i", get("room_o") != 0 && random.uniform() < sends);
      set("ready_i", random.uniform() < moves);
      waves += static_cast<int>(get("return_i"));
      for (size_t tag = 0; tag < tokens.size() * get("return_i"); ++tag)
        due.push_back({tokens[tag], tag, tag + 1 == tokens.size()});
      model.eval();
      if (const Beat beat = beat_on(model.port("returned_o")); beat.valid != 0) {
        const Beat& sent = due.at(0);
        EXPECT_EQ(std::pair(beat.tag, beat.last), std::pair(sent.tag, sent.last));
        for (const int field : {kSamples, kId, kSlot}) EXPECT_EQ(beat.token[field], sent.token[field]);
        due.pop_front();
      }
      model.tick();
    }
    return waves;
  };
  EXPECT_EQ(run(1, 0), kReturnQueue);
  EXPECT_GT(run(1, 1), 100);
  run(0.2, 0.6);
  run(0, 1);
  EXPECT_EQ(due.size(), 0);
}

INSTANTIATE_TEST_SUITE_P(Rtl, RtlHandOver, ::testing::ValuesIn(kShapes),
                         [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace hardwire::testing
