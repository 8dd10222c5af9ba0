// Two collective units, joined by wires that stall, against sums and lists worked out here.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <bit>
#include <deque>
#include <map>

#include "models/support/file.h"
#include "rtl/export/hex_file.h"
#include "tests/rtl/links/pieces.h"
#include "tests/rtl/seed.h"

namespace hardwire::testing {
namespace {

enum Format : uint8_t { kUnsent, kValues, kCandidates, kSums, kNarrowA, kNarrowB };
constexpr int kValueBits = 36, kHeadShare = 1000, kReductions = 3;
constexpr int64_t kMostValue = (int64_t{1} << (kValueBits - 1)) - 1;
constexpr int kCyclesToFirstCommand = 9;

struct Shape {
  const char* name;
  int packet_bytes, width, wave_tokens, rows, candidates, bits_a, bits_b, wires;
};
constexpr Shape kShapes[] = {{"ShortPackets", 13, 4, 3, 6, 5, 13, 17, 2}, {"LongPackets", 256, 2, 4, 4, 2, 34, 35, 0}};

using Vector = std::vector<int64_t>;
using Parts = std::array<Vector, 2>;  // A token's, by die. A list of candidates has a logit and an id for each.

struct Write {
  int64_t address;
  Vector values;
  int done_tag;  // Or -1.
  bool operator==(const Write&) const = default;
};

// What a unit before the collective writes in one cycle.
struct Beat {
  Vector lanes;
  bool done = false;
};

struct Die {
  Die(const Shape& shape, const RtlOptions& options)
      : model({.name = "collective_die",
               .parameters = {{"PacketBytes", shape.packet_bytes},
                              {"Width", shape.width},
                              {"WaveTokens", shape.wave_tokens},
                              {"Rows", shape.rows},
                              {"Candidates", shape.candidates},
                              {"HeadShare", kHeadShare},
                              {"Reductions", kReductions},
                              {"SumBitsA", shape.bits_a},
                              {"SumBitsB", shape.bits_b},
                              {"Wires", shape.wires}},
               .text = read_text(source_dir() / "tests/rtl/links/collective_die.sv")},
              options) {
    model.reset();
  }

  uint64_t get(const char* port) const { return model.port(port).get(); }
  void set(const char* port, uint64_t value) const { model.port(port).set(value); }

  RtlModel model;
  std::deque<Beat> beats;
  std::deque<Signal> incoming;

  // What it did in one collective.
  std::vector<int> message_bytes;
  int64_t last_piece_cycle = 0, busy_cycles = 0;
  std::vector<int64_t> command_cycles, write_cycles;
  std::vector<Write> writes;
};

struct RtlCollectives : RtlTest, ::testing::WithParamInterface<Shape> {
  struct Constant {
    int64_t multiplier, shift, bias;
  };

  RtlCollectives() {
    HexFile file(folder.path(), "sum_factors");
    for (int i = 0; i < kReductions * values; ++i) {
      const Constant& added =
          constants.emplace_back(random.between(-32767, 32767), random.between(0, 63), random.between(-9999, 9999));
      file.add(added.multiplier, 16).add(added.shift, 6).add(added.bias, kValueBits);
      if ((i + 1) % shape.width == 0) file.end_word();
    }
    file.finish();
    for (int rank = 0; rank < 2; ++rank) dies.emplace_back(shape, options()).set("rank_i", rank);
  }

  // Picks the wave's tokens, and returns how many of them take part.
  int64_t new_wave(Format format) {
    const int64_t tokens = random.between(1, shape.wave_tokens), present = (1 << tokens) - 1;
    const uint64_t samples = random.next() | 1 << random.between(0, tokens - 1);
    for (const Die& die : dies) die.set("present_i", present), die.set("samples_i", samples);
    return format == kCandidates ? std::popcount(samples & present) : tokens;
  }

  // A matrix gives its sums in any number of lanes at a time.
  void queue_writes(Die& die, Format format, const Vector& part) {
    for (auto next = part.begin(); next != part.end();) {
      const int64_t most = format == kCandidates ? 2 : std::min<int64_t>(shape.width, part.end() - next);
      const int64_t lanes = format >= kSums ? random.between(1, most) : most;
      die.beats.push_back({.lanes = Vector(next, next + lanes), .done = next + lanes == part.end()});
      next += lanes;
    }
  }

  void drive(Die& die, Format format) {
    const bool writes = !die.beats.empty() && random.uniform() < 0.7;
    const Beat beat = writes ? die.beats.front() : Beat{};
    if (writes) die.beats.pop_front();
    // While it waits, the unit also sees writes that are not for the link.
    const bool is_other = !writes && random.uniform() < 0.5;
    die.set("format_i", is_other ? kUnsent : format);
    die.set("mask_i", is_other ? random.next() : (1 << beat.lanes.size()) - 1);
    die.set("done_i", is_other || beat.done);
    for (int lane = 0; lane < shape.width; ++lane) {
      const uint64_t value = lane < std::ssize(beat.lanes) ? beat.lanes[lane] : random.next();
      die.model.port("row_i").set(kValueBits * lane, kValueBits, format < kSums ? value : random.next());
      die.model.port("sums_i").set(64 * lane, 64, format < kSums ? random.next() : value);
    }

    die.set("ready_i", random.uniform() < 0.7);
    const bool receives = !die.incoming.empty() && random.uniform() < 0.7;
    die.set("valid_i", receives);
    if (receives) {
      write(die.model.port("piece_i"), die.incoming.front());
      die.incoming.pop_front();
      die.last_piece_cycle = die.model.cycle();
    }

    const size_t token = die.command_cycles.size();
    const bool takes = die.get("take_o") != 0;
    die.set("result_i", takes ? address_of(token) : random.next());
    die.set("tag_i", takes ? tag_of(token) : random.next());
    if (takes) die.command_cycles.push_back(die.model.cycle());
  }

  void collect(Die& die, Die& partner) {
    if (die.get("valid_o") != 0 && die.get("ready_i") != 0) {
      const Signal& piece = partner.incoming.emplace_back(read(die.model.port("piece_o")));
      EXPECT_TRUE(ends_message(piece) || bytes_of(piece) == shape.packet_bytes);
      die.message_bytes.back() += bytes_of(piece);
      if (ends_message(piece)) die.message_bytes.push_back(0);
      die.last_piece_cycle = die.model.cycle() + 1;  // When it has its own copy.
    }
    die.busy_cycles += static_cast<int64_t>(die.get("busy_o"));
    const uint64_t mask = die.get("write_mask_o");
    const bool is_done = die.get("done_o") != 0;
    if (mask == 0 && !is_done) return;
    Write& written =
        die.writes.emplace_back(die.get("write_address_o"), Vector{}, is_done ? die.get("done_tag_o") : -1);
    for (int lane = 0; lane < shape.width; ++lane) {
      if (mask >> lane & 1) written.values.push_back(die.model.port("write_data_o").get_signed(kValueBits * lane, 36));
    }
    die.write_cycles.push_back(die.model.cycle());
  }

  static int64_t address_of(size_t token) { return 0xf00000 + 64 * static_cast<int64_t>(token); }
  static int tag_of(size_t token) { return 63 - static_cast<int>(token); }

  // Each die must send messages of these sizes, and write these results on time.
  void expect_collective(Format format, const std::vector<Parts>& tokens, std::vector<int> message_bytes,
                         const std::vector<Vector>& results) {
    const int lanes = format == kCandidates ? 2 : shape.width, rows = static_cast<int>(results[0].size()) / lanes;
    std::vector<Write> expected;
    for (size_t token = 0; token < tokens.size(); ++token) {
      for (int rank = 0; rank < 2; ++rank) queue_writes(dies[rank], format, tokens[token][rank]);
      for (int row = 0; row < rows; ++row) {
        const auto first = results[token].begin() + int64_t{row} * lanes;
        expected.push_back({address_of(token) + int64_t{row} * lanes, Vector(first, first + lanes),
                            row == rows - 1 ? tag_of(token) : -1});
      }
    }
    for (Die& die : dies) {
      die.message_bytes = {0};
      die.busy_cycles = 0;
      die.command_cycles.clear(), die.write_cycles.clear(), die.writes.clear();
    }
    const auto is_finished = [&](const Die& die) { return die.writes.size() >= expected.size(); };
    for (int cycle = 0; cycle < 2000 && !std::ranges::all_of(dies, is_finished); ++cycle) {
      for (Die& die : dies) drive(die, format), die.model.eval();
      for (int rank = 0; rank < 2; ++rank) collect(dies[rank], dies[1 - rank]), dies[rank].model.tick();
    }

    message_bytes.push_back(0);
    for (const Die& die : dies) {
      ASSERT_EQ(die.message_bytes, message_bytes);
      ASSERT_TRUE(die.writes == expected);
      ASSERT_EQ(die.busy_cycles, std::ssize(expected));
      const int64_t first = die.last_piece_cycle + kCyclesToFirstCommand;
      for (int i = 0; i < std::ssize(expected); ++i) {
        ASSERT_EQ(die.command_cycles.at(i / rows), first + int64_t{i / rows} * rows);
        ASSERT_EQ(die.write_cycles[i], first + i + shape.wires + 1);
      }
    }
  }

  void gather_values() {
    std::vector<Parts> tokens(new_wave(kValues));
    std::vector<Vector> results;
    for (Parts& parts : tokens) {
      Vector& joined = results.emplace_back();
      for (int i = 0; i < values; ++i) joined.push_back(random.between(-kMostValue, kMostValue));
      parts = {Vector(joined.begin(), joined.begin() + values / 2), Vector(joined.begin() + values / 2, joined.end())};
    }
    expect_collective(kValues, tokens, {static_cast<int>(tokens.size()) * values / 2 * kValueBits / 8}, results);
  }

  void gather_candidates() {
    std::vector<Parts> tokens(new_wave(kCandidates));
    std::vector<Vector> results;
    for (Parts& parts : tokens) {
      std::multimap<int64_t, int64_t, std::greater<>> merged;  // Ties keep their order.
      const int64_t spread = random.between(0, 1) == 0 ? 3 : kMostValue / 8;
      for (int rank = 0; rank < 2; ++rank) {
        for (int64_t i = 0, logit = random.between(-spread, spread); i < shape.candidates; ++i) {
          const int64_t id = random.between(0, 1 << 22);
          parts[rank].insert(parts[rank].end(), {logit -= random.between(0, spread / 2), id});
          merged.emplace(logit, id + int64_t{rank} * kHeadShare);
        }
      }
      Vector& best = results.emplace_back();
      for (const auto& [logit, id] : merged) best.insert(best.end(), {logit, id});
      best.resize(size_t{2} * shape.candidates);
    }
    expect_collective(kCandidates, tokens, {static_cast<int>(tokens.size()) * shape.candidates * 8}, results);
  }

  // Sums whose magnitudes, on both dies together, use about as many bits as a word holds. A die's may all be zero.
  Parts sums_near(int bits) {
    const int64_t span = std::min<int64_t>(bits, 50) - random.between(0, 4), low = random.between(0, 60 - span);
    Parts parts;
    for (Vector& part : parts) {
      const int64_t first = low + random.between(0, 2), end = low + span - random.between(0, 2);
      const bool is_zero = random.uniform() < 0.15;
      for (int i = 0; i < values; ++i) {
        const int64_t most = is_zero ? 0 : (int64_t{1} << (end - first)) - 1;
        part.push_back(random.between(-most, most) << first);
      }
    }
    return parts;
  }

  void reduce(Format format) {
    const int bits = format == kNarrowA ? shape.bits_a : format == kNarrowB ? shape.bits_b : 64;
    std::vector<Parts> tokens(new_wave(format));
    std::vector<Vector> results;
    std::vector<int> message_bytes = {0};
    for (Parts& parts : tokens) {
      parts = sums_near(bits);
      Vector& rounded = results.emplace_back();
      uint64_t used = 0;
      for (int i = 0; i < values; ++i) {
        used |= std::abs(parts[0][i]) | std::abs(parts[1][i]);
        const auto [multiplier, shift, bias] = constants[reductions % kReductions * values + i];
        const __int128 product = __int128{parts[0][i] + parts[1][i]} * multiplier;
        const __int128 value = ((2 * product + (__int128{1} << shift)) >> (shift + 1)) + bias;
        rounded.push_back(static_cast<int64_t>(std::clamp<__int128>(value, -kMostValue, kMostValue)));
      }
      message_bytes[0] += values * bits / 8 + (format == kSums ? 0 : 4);
      if (format == kSums || used == 0 || 64 - std::countl_zero(used) - std::countr_zero(used) + 2 <= bits) continue;
      message_bytes.resize(2);
      message_bytes[1] += values * 8;
    }
    ++reductions;
    escapes += static_cast<int>(message_bytes.size()) - 1;
    expect_collective(format, tokens, message_bytes, results);
  }

  const Shape shape = GetParam();
  const int values = shape.rows * shape.width;
  std::vector<Constant> constants;
  std::deque<Die> dies;
  int reductions = 0, escapes = 0;
};

TEST_P(RtlCollectives, GiveBothDiesTheExactResultOfEachKindInAnyOrder) {
  for (int round = 0; round < 200 && !HasFailure(); ++round) {
    const auto format = static_cast<Format>(random.between(kValues, kNarrowB));
    SCOPED_TRACE(::testing::Message() << "collective " << round << ", of format " << int{format});
    if (format == kValues) {
      gather_values();
    } else if (format == kCandidates) {
      gather_candidates();
    } else {
      reduce(format);
    }
  }
  EXPECT_GT(escapes, 0.05 * reductions);
  EXPECT_LT(escapes, 0.5 * reductions);
}

INSTANTIATE_TEST_SUITE_P(Rtl, RtlCollectives, ::testing::ValuesIn(kShapes),
                         [](const auto& test) { return test.param.name; });

struct RtlLockstepTimer : RtlTest {};

// The partner's notice takes 8 cycles, the timer's default. Both dies want to go on equally long after their own data.
TEST_F(RtlLockstepTimer, LetsADieGoOnWhenTheLaterOfTheTwoDoes) {
  constexpr int64_t kNoticeCycles = 8;
  RtlModel model({"lockstep_timer"}, options());
  model.reset();
  for (int round = 0; round < 300; ++round) {
    const int64_t own = random.between(0, 20), partner = random.between(0, 20), work = random.between(1, 30);
    int64_t cycle = 0;
    for (bool goes = false; !goes && cycle < 100; ++cycle) {
      model.port("arrived_i").set(cycle == own);
      model.port("far_arrived_i").set(cycle == partner + kNoticeCycles);
      model.port("wants_i").set(cycle >= own + work);
      model.eval();
      goes = cycle >= own + work && model.port("go_o").get() != 0;
      model.tick();
    }
    ASSERT_EQ(cycle - 1, std::max(own, partner) + std::max(work, kNoticeCycles))
        << "data at " << own << " and " << partner << ", and " << work << " cycles of work";
  }
}

}  // namespace
}  // namespace hardwire::testing
