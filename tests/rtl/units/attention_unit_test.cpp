// The attention unit against models/numerics.
#include <gmock/gmock.h>

#include <map>
#include <numeric>

#include "models/numerics/attention.h"
#include "models/timing/latency.h"
#include "rtl/export/command.h"
#include "tests/rtl/units/vector_chip.h"

namespace hardwire::testing {
namespace {

using Pace = UnitBench::Pace;
using Vector = std::vector<Wide>;

struct Geometry {
  std::string name;
  int heads = 0, kv_heads = 0, head_dim = 0;
  std::vector<int> windows;  // For each layer. In the last stage, the first has no window and the last has one.
  std::vector<std::string> settings;
  int wires = 0;
  bool sinks = false;
  double cap = 0;
  bool rotates = true;  // Only older images do not.
};

const Geometry kGeometries[] = {
    {"ThreeBanksAndPartBeats", 9, 3, 16, {0, 1, 7}, {"kv.banks=3", "kv.bits=16", "kv.tokens=280"}, 2, true},
    {"OneBankAndNoWires", 6, 2, 2, {0, 5}, {"kv.banks=1", "kv.bits=4", "kv.tokens=256"}, 0, true, 11.3, false},
    {"TwoBanksInALaterStage",
     2,
     2,
     32,
     {0, 0, 0, 4},
     {"kv.banks=4", "fabric.stages=2", "kv.tokens=512", "kv.bits=4"},
     1},
    {"FiveBanksAndManyPages", 2, 2, 4, {0, 23}, {"kv.banks=5", "kv.bits=7", "kv.tokens=40000"}, 1}};

Design design_for(const Geometry& geometry) {
  Design design = tiny_chip({.layers = static_cast<int>(geometry.windows.size()),
                             .heads = geometry.heads,
                             .kv_heads = geometry.kv_heads,
                             .head_dim = geometry.head_dim,
                             .windows = geometry.windows},
                            geometry.settings);
  AttentionShape shape{geometry.heads * geometry.head_dim, design.program.states[0].width, geometry.head_dim,
                       design.kv.banks};
  shape.is_capped = geometry.cap > 0;
  shape.has_sinks = geometry.sinks;
  shape.rotates = geometry.rotates;

  // So small a die has short wires, so move the banks.
  const double cycle_mm = 1e6 / (design.arch.technology.wire_ps_per_mm * design.arch.clock_mhz);
  for (Instruction& instruction : design.program.instructions) {
    if (instruction.opcode != Opcode::kAttention) continue;
    instruction.timing = attention_timing(design.arch, shape, 0.9 * cycle_mm * geometry.wires);
    instruction.limit = geometry.cap;
    instruction.rotates = geometry.rotates;
    if (!geometry.sinks) continue;
    instruction.centers = false;
    design.program.gains[instruction.constant].width = geometry.heads;
  }
  return design;
}

// Of query, key and value: each head's magnitudes have from `low` to `high` bits.
struct Range {
  int low = 0, high = 0;
};
using Ranges = std::array<Range, 3>;
constexpr Ranges kOrdinary = {{{14, 18}, {15, 18}, {12, 20}}};
constexpr Range kAny = {0, kWideBits - 1};

class RtlAttention : public RtlTest, public ::testing::WithParamInterface<Geometry> {
 protected:
  // A request in one layer.
  struct Context {
    int instruction = 0, slot = 0;
    std::vector<int> pages;
    int position = 0;
    std::map<int, std::vector<KvTile>> cached;  // For each position, each KV head in slot 0 of a tile.
  };

  // Slots that share out all of the pages, shuffled, in every layer.
  std::vector<Context> contexts(int slots) {
    std::vector<int> pages(design_.kv.pages);
    std::iota(pages.begin(), pages.end(), 0);
    for (int i = 1; i < design_.kv.pages; ++i) std::swap(pages[i], pages[random.between(0, i)]);
    const auto first_slot = static_cast<int>(random.between(0, (1 << kRtlSlotBits) - slots));
    const int64_t share = design_.kv.pages / slots;
    std::vector<Context> all;
    for (int slot = 0; slot < slots; ++slot) {
      for (const int layer : layers_) {
        all.push_back({layer, first_slot + slot, {pages.begin() + slot * share, pages.begin() + (slot + 1) * share}});
      }
    }
    return all;
  }

  Vector vector(int heads, Range range) {
    Vector values;
    for (int head = 0; head < heads; ++head) {
      const Wide limit = (Wide{1} << random.between(range.low, range.high)) - 1;
      for (int i = 0; i < head_dim_; ++i) values.push_back(random.between(-limit, limit));
    }
    return values;
  }

  std::vector<UnitValue> operands(const Ranges& ranges) {
    return {{vector(heads_, ranges[0])}, {vector(kv_heads_, ranges[1])}, {vector(kv_heads_, ranges[2])}};
  }

  std::vector<UnitValue> constants(Wide query, Wide key, Wide value) const {
    return {{Vector(heads_ * head_dim_, query)},
            {Vector(kv_heads_ * head_dim_, key)},
            {Vector(kv_heads_ * head_dim_, value)}};
  }

  static UnitCommand next_command(const Context& context, std::vector<UnitValue> operands) {
    return {context.instruction, std::move(operands), 0, context.position, context.slot, context.pages};
  }

  // Queues the context's next token. If it sees a position that was skipped, its result is not checked.
  void add(Context& context, std::vector<UnitValue> operands) {
    const auto head = [&](auto& values, int index) { return std::span(values).subspan(index * head_dim_, head_dim_); };
    const Instruction& instruction = design_.program.instructions[context.instruction];
    Vector query = operands[0].wide, key = operands[1].wide;
    if (instruction.rotates) {
      rotate_queries(query, head_dim_);
      rotate_keys(key, head_dim_,
                  instruction.centers ? rom_.gain(instruction.constant).factors : std::vector<Factor>());
    }
    for (int i = 0; i < kv_heads_; ++i) {
      KvTile& tile = context.cached[context.position].emplace_back(head_dim_);
      tile.store(0, head(key, i), head(operands[2].wide, i), design_.arch.kv.bits, instruction.rotates);
    }
    SoftmaxOptions softmax;
    if (instruction.limit > 0) softmax.cap = SoftCap(instruction.limit, kScoreFractionBits);
    const int first = instruction.first_visible(context.position);
    Vector& expected = expected_.emplace_back(context.cached.contains(first) ? heads_ * head_dim_ : 0);
    for (int i = 0; i < heads_ && !expected.empty(); ++i) {
      std::vector<KvRun> runs;
      for (auto seen = context.cached.find(first); seen != context.cached.end(); ++seen) {
        runs.push_back({&seen->second[i / (heads_ / kv_heads_)], 0, 1});
      }
      if (instruction.has_sinks()) softmax.sink = rom_.gain(instruction.constant).factors[i];
      saturated_scores_ += attend(head(query, i), runs, design_.arch.kv.bits, head(expected, i),
                                  kernels_for(InstructionSet::kPortable), softmax)
                               .scores;
    }
    commands_.push_back(next_command(context, std::move(operands)));
    ++context.position;
  }

  void check(Pace pace = Pace::kFullRate) {
    const std::vector<UnitCommand> commands = std::exchange(commands_, {});
    const std::vector<Vector> expected = std::exchange(expected_, {});
    const std::vector<UnitResult> results = bench_.run(commands, pace);
    for (size_t i = 0; i < commands.size(); ++i) {
      if (expected[i].empty()) continue;
      ASSERT_EQ(results[i].wide, expected[i]) << design_.program.instructions[commands[i].instruction].name << ", slot "
                                              << commands[i].slot << ", position " << commands[i].position;
    }
  }

  void check_interleaved(int tokens, const Ranges& ranges, Pace pace = Pace::kFullRate) {
    std::vector<Context> all = contexts(3);
    for (int token = 0; token < tokens; ++token) {
      for (Context& context : all) {
        if (random.next() % 4 != 0) add(context, operands(ranges));
      }
    }
    check(pace);
  }

  UnitBench bench() {
    write_attention_unit_roms(design_, rom_, stage_, folder.path());
    return {design_, unit_module(design_, stage_, Unit::kAttention), options()};
  }

  int capacity() const { return design_.kv.pages * design_.kv.page_tokens; }

  const int heads_ = GetParam().heads, kv_heads_ = GetParam().kv_heads, head_dim_ = GetParam().head_dim;
  const Design design_ = design_for(GetParam());
  const int stage_ = static_cast<int>(design_.stages.size()) - 1;
  const Rom rom_ = any_rom(design_.program, folder / "rom.safetensors", random);
  UnitBench bench_ = bench();
  const std::vector<int> layers_ = instructions_of(design_, Unit::kAttention, stage_);
  std::vector<UnitCommand> commands_;
  std::vector<Vector> expected_;
  int64_t saturated_scores_ = 0;
};

// The second round finds the first one's keys and values in its pages.
TEST_P(RtlAttention, InterleavedSlotsAndLayersAreExactAtFullRateAndWithStalls) {
  check_interleaved(50, kOrdinary);
  check_interleaved(30, kOrdinary, Pace::kStalls);
}

TEST_P(RtlAttention, WidelyDifferentExponentsAreExact) {
  check_interleaved(12, {{{17, 20}, {17, 19}, kAny}});  // A large value makes up for a low score.
  check_interleaved(12, {{{33, 35}, {0, 3}, {30, 35}}});
  check_interleaved(12, {{{0, 3}, {31, 35}, {0, 6}}});
  check_interleaved(12, {{{0, 1}, {0, 1}, {0, 1}}});
  check_interleaved(12, {{{24, 28}, {22, 26}, kAny}});  // Around the score's limit.
  check_interleaved(20, {kAny, kAny, kAny});
  EXPECT_GT(saturated_scores_, 0);
}

TEST_P(RtlAttention, OperandsAtTheirLimitsAreExact) {
  const Wide limits[] = {-kWideMax, -1, 0, kWideMax};
  for (const Wide query : limits) {
    for (const Wide key : limits) {
      Context context = contexts(1).front();
      for (const Wide value : {-kWideMax, kWideMax, kWideMax, Wide{0}}) add(context, constants(query, key, value));
      add(context, constants(query, -key, 1));
      check();
    }
  }
}

// Equal scores just below a whole number, and equal values, give the largest sums.
TEST_P(RtlAttention, LongContextsDoNotOverflowTheSums) {
  Context context = contexts(1).front();
  while (context.position < std::min(capacity(), 512)) {
    std::vector<UnitValue> equal = constants(0, 1 << 16, -kWideMax);
    for (int head = 0; head < heads_; ++head) equal[0].wide[head * head_dim_] = -16;
    for (size_t i = 0; i < equal[2].wide.size(); i += 2) equal[2].wide[i] = kWideMax;
    add(context, equal);
  }
  check();
}

// Everything before the first of these positions is still garbage.
TEST_P(RtlAttention, WindowSeesOnlyItsPositionsAnywhereInTheCache) {
  const int tokens = design_.program.instructions[layers_.back()].window + 2 * design_.kv.page_tokens;
  for (int round = 0; round < 8; ++round) {
    Context context = contexts(1).back();
    context.position = capacity() - tokens - static_cast<int>(round == 0 ? 0 : random.between(0, capacity() - tokens));
    for (int token = 0; token < tokens; ++token) add(context, operands(kOrdinary));
    check();
  }
}

TEST_P(RtlAttention, ResetInMidCommandKeepsEarlierPositions) {
  std::vector<Context> all = contexts(1);
  for (int round = 0; round < 80; ++round) {
    Context& context = all[round % all.size()];
    const UnitCommand lost = next_command(context, operands({kAny, kAny, kAny}));
    bench_.interrupt({&lost, 1});
    add(context, operands(kOrdinary));
    check();
  }
}

INSTANTIATE_TEST_SUITE_P(, RtlAttention, ::testing::ValuesIn(kGeometries),
                         [](const auto& test) { return test.param.name; });

TEST(RtlAttentionParameters, HeadsThatDoNotFitABeatAreRefusedByName) {
  const auto parameters = [](int head_dim) {
    return [=] { attention_unit_parameters(design_for({"odd", 2, 1, head_dim, {0}}), 0); };
  };
  EXPECT_THAT(parameters(12), ::testing::ThrowsMessage<InputError>(::testing::HasSubstr("head_dim is 12")));
  EXPECT_THAT(parameters(64), ::testing::ThrowsMessage<InputError>(::testing::HasSubstr("vector.width is 32")));
}

}  // namespace
}  // namespace hardwire::testing
