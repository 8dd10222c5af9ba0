// Recurrent states, sparse attention and chunks, on chips and on GPUs. Expected figures are worked by hand.
#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "compiler/floorplan/redraw.h"
#include "models/physical/power_cap.h"
#include "models/timing/attention_span.h"
#include "models/timing/gpu_timer.h"
#include "models/timing/instruction_cost.h"
#include "models/timing/traffic.h"
#include "rtl/export/limits.h"
#include "tests/end_to_end/hybrids/small_models.h"
#include "tests/support/refusal.h"
#include "tools/measure/measure.h"
#include "tools/report/baselines.h"

namespace hardwire::testing {
namespace {

using ::testing::HasSubstr;

// Of the small Nemotron's one Mamba-2 layer: its matrices, and its convolution's last three inputs.
constexpr int64_t kStateValues = 8L * 32 * 64, kRecentValues = 3L * (256 + 2 * 4 * 64);
constexpr double kGpuStateBytes = 4 * kStateValues + 2 * kRecentValues;

const Instruction& first(const Design& design, Opcode opcode) {
  return *std::ranges::find(design.program.instructions, opcode, &Instruction::opcode);
}

int64_t cycles(const Design& design, Opcode opcode, int position) {
  return cost_at(design.kv, first(design, opcode), position).latency;
}

// It streams a byte a nanosecond, so its times are its bytes.
Design slow_gpu(const Model& model, Settings settings = {}) {
  settings.insert(settings.end(), {"hbm.gbytes_per_s=1", "hbm.sustained_share=1"});
  return lower(model, preset_architecture("h100", settings));
}

double attention_bytes(const Design& gpu, const Chunk& chunk) {
  return GpuPipelineTimer(gpu).step(chunk).by_cause_ns[kAttentionWork];
}

void expect_levels_agree(const Design& design, const Workload& workload, double share) {
  const Performance cycle = perform(design, workload, Fidelity::kCycle);
  const Performance estimate = perform(design, workload, Fidelity::kEstimate);
  EXPECT_NEAR(estimate.tpot_us(), cycle.tpot_us(), share * cycle.tpot_us());
  EXPECT_NEAR(estimate.simulated_s, cycle.simulated_s, share * cycle.simulated_s);
  for (size_t index = 0; index < estimate.activity->instructions.size(); ++index) {
    EXPECT_EQ(estimate.activity->instructions[index].kv_positions, cycle.activity->instructions[index].kv_positions)
        << design.program.instructions[index].name;
  }
}

TEST(AttentionSpan, SumsWhatEachTokenReads) {
  for (const Instruction& step : {Instruction{}, Instruction{.window = 5}, Instruction{.window = 5, .chunked = true},
                                  Instruction{.window = 1, .chunked = true}, Instruction{.top_positions = 4}}) {
    for (int start = 0; start < 12; ++start) {
      int pairs = 0;
      std::set<int> seen;
      for (int position = start; position < start + 12; ++position) {
        pairs += step.positions_read(position);
        for (int visible = step.first_visible(position); visible <= position; ++visible) seen.insert(visible);
        const int count = position + 1 - start;
        EXPECT_EQ(span_of(step).pairs(start, count), pairs);
        EXPECT_EQ(span_of(step).positions(start, count),
                  step.top_positions > 0 ? std::min(position + 1, 4 * count) : std::ssize(seen));
      }
    }
  }
}

// The requests pass the window, the chunk and the sparse attention's limit.
TEST(Hybrids, TheEstimateAgreesWithTheCycleLevelOnAnyDies) {
  const Settings arrangements[] = {{},
                                   {"die.count=4", "die.group=4"},
                                   {"die.count=4", "die.group=1"},
                                   {"die.count=4", "die.group=2", "kv.separate_dies=true"},
                                   {"die.count=4", "die.group=2", "die.separate_prefill=true"}};
  for (const char* family : kSmallFamilies) {
    for (const Settings& settings : arrangements) {
      SCOPED_TRACE(family + (" " + join(settings)));
      expect_levels_agree(small_chip(small_model(family), settings), {500, 24}, 0.05);
    }
  }
}

TEST(Hybrids, LatentExpertsAndSharedIndexersRunOnAGroup) {
  for (const Model& model : {small_model("nemotron_h", R"("moe_latent_size": 64, "hybrid_override_pattern": "MEME")"),
                             small_model("glm_moe_dsa", R"("index_topk_pattern": "FSFS")")}) {
    for (const char* experts : {"die.experts=by_expert", "die.experts=by_tensor"}) {
      expect_levels_agree(small_chip(model, {"die.count=4", "die.group=2", experts}), {300, 24}, 0.05);
      expect_levels_agree(lower(model, preset_architecture("h100", {"die.count=2", experts})), {300, 24}, 0.01);
    }
  }
}

TEST(Hybrids, TheLevelsAgreeOnGpus) {
  for (const char* family : kSmallFamilies) {
    for (const Settings& settings : {Settings{},
                                     {"die.count=4"},
                                     {"die.count=4", "gpu.attention=by_user", "die.experts=by_expert"},
                                     {"die.count=4", "die.separate_prefill=true"}}) {
      SCOPED_TRACE(family + (" " + join(settings)));
      expect_levels_agree(slow_gpu(small_model(family), settings), {450, 128, 4}, 0.02);
    }
  }
}

TEST(RecurrentState, TakesSramForEachSlotAndNoMoreTimeInALongContext) {
  const auto state_bits = [](const char* slots) {
    int64_t bits = 0;
    const Design design = small_chip(small_model("nemotron_h"), {slots, "kv.banks=16"});
    for (const Part& part : design.layouts[0].parts)
      bits += part.kind == Part::Kind::kKvBank ? part.contents.sram_bits : 0;
    return std::pair(bits, design.contents().sram_mm2);
  };
  const auto [few_bits, few_mm2] = state_bits("host.slots=16");
  const auto [many_bits, many_mm2] = state_bits("host.slots=48");
  EXPECT_EQ(many_bits - few_bits, 32 * (kStateValues * kStateBits + kRecentValues * kWideBits));
  EXPECT_GT(many_mm2, few_mm2);
  const Design design = small_chip(small_model("nemotron_h"));
  EXPECT_EQ(cycles(design, Opcode::kStateSpace, 4000), cycles(design, Opcode::kStateSpace, 0));
}

TEST(RecurrentState, IsHandedOverWholeWhateverThePrompt) {
  const Design design = small_chip(small_model("nemotron_h", R"("hybrid_override_pattern": "M-")"),
                                   {"die.count=2", "die.separate_prefill=true"});
  for (const int positions : {1, 1000})
    EXPECT_EQ(8 * kv_bytes_by_die(design, positions)[0], kStateValues * kStateBits + kRecentValues * kWideBits);
}

TEST(RecurrentState, ADieThatItOverfillsNamesTheSlots) {
  const auto hint = [](const char* changes, const Settings& settings) {
    return refusal<DoesNotFit>([&] { small_chip(small_model("nemotron_h", changes), settings); });
  };
  EXPECT_THAT(hint(R"("mamba_num_heads": 512, "ssm_state_size": 256)", {"host.slots=512"}),
              HasSubstr("fewer host.slots, since"));
  EXPECT_THAT(hint(R"("head_dim": 1024)", {"host.slots=1", "kv.tokens=1000000"}),
              HasSubstr("fewer kv.tokens, kv.banks"));
}

TEST(Hybrids, AFloorplanRedrawnFromTheProgramHoldsTheSameStates) {
  for (const char* family : kSmallFamilies) {
    const Design design = small_chip(small_model(family), {"die.count=2", "die.group=2"});
    const Layout redrawn = redraw_floorplans(design)[0];
    for (size_t index = 0; const Part& part : design.layouts[0].parts)
      EXPECT_EQ(redrawn.parts.at(index++).contents.sram_bits, part.contents.sram_bits) << family << " " << index;
  }
}

TEST(SparseAttention, StaysFlatWhileItsIndexerGrows) {
  const Design design = small_chip(small_model("deepseek_v32"), {"kv.tokens=32768", "kv.banks=16"});
  const auto attention = [&](int position) { return cycles(design, Opcode::kLatentAttention, position); };
  EXPECT_LT(attention(100), attention(1000));
  EXPECT_EQ(attention(1000), attention(30'000));
  // A row of 16 keys takes a cycle to score and a cycle to mark.
  EXPECT_EQ(cycles(design, Opcode::kSelectPositions, 17'000) - cycles(design, Opcode::kSelectPositions, 1000), 2000);
}

TEST(ChunkedAttention, StartsAnewWithEachChunkInTimeAndInEnergy) {
  const Model model = small_model("llama4_text", R"("no_rope_layers": [1, 1, 1, 1])");
  const Design design = small_chip(model, {"kv.banks=16", "power.cap_w=500"});
  const auto attention = [&](int position) { return cycles(design, Opcode::kAttention, position); };
  const PowerCap cap(design);
  EXPECT_GT(attention(511), attention(512));
  EXPECT_GT(cap.token_cycles(511, 1, 1), cap.token_cycles(512, 1, 1));
  for (const int position : {0, 100, 511}) {
    EXPECT_EQ(attention(position + 1024), attention(position));
    EXPECT_EQ(cap.token_cycles(position + 1024, 1, 1), cap.token_cycles(position, 1, 1));
  }
}

TEST(ChunkedAttention, HasNoRtl) {
  const Design design = small_chip(small_model("llama4_text", R"("moe_layers": [])"));
  EXPECT_THAT(refusal([&] { check_has_rtl(design); }), HasSubstr("layers.0.attention attends in chunks"));
}

TEST(KeyThatIsValue, LetsAGroupSplitTheHeads) {
  const Design design =
      small_chip(small_model("gemma4_text", R"("num_global_key_value_heads": 2)"), {"die.count=2", "die.group=2"});
  const auto share = [&](const char* name) {
    return std::ranges::find(design.program.instructions, name, &Instruction::name)->share;
  };
  EXPECT_EQ(share("layers.3.attention"), 2 * 64);
  EXPECT_EQ(share("layers.3.k"), 64);
}

TEST(HybridGpu, ReadsAndWritesEachRequestsStateOnceAStep) {
  const Model model = small_model("nemotron_h", R"("hybrid_override_pattern": "M")");
  const Design gpu = slow_gpu(model);
  const double token_bytes = 2 * (2 * 768 + 768 + 8 + 256);  // In and out of the convolution, then of the recurrence.
  EXPECT_NEAR(attention_bytes(gpu, {.position = 9000, .requests = 5}), 5 * (2 * kGpuStateBytes + token_bytes), 1);
  EXPECT_NEAR(attention_bytes(gpu, {.tokens = 100}), 2 * kGpuStateBytes + 100 * token_bytes, 1);
  EXPECT_NEAR(attention_bytes(slow_gpu(model, {"die.count=2"}), {}), kGpuStateBytes + token_bytes / 2, 1);
}

TEST(HybridGpu, LaunchesSixKernelsForAMambaLayer) {
  const auto launches = [](const char* changes) {
    const Design gpu = slow_gpu(small_model("nemotron_h", changes), {"hbm.launch_ns=1"});
    return GpuPipelineTimer(gpu).step(Chunk{}).by_cause_ns[kPipelines];
  };
  EXPECT_EQ(launches(R"("hybrid_override_pattern": "MM")") - launches(R"("hybrid_override_pattern": "M")"), 6);
}

TEST(HybridGpu, RunsOnlyTheRequestsWhoseStatesFit) {
  const Model model = small_model("nemotron_h");
  const Settings small = {"hbm.gbytes=1", "gpu.reserved_gbytes=0.8"};
  const double position_bytes = 2 * 64, free_bytes = 2e8;  // The weights take a quarter of a percent.
  const Design shared = slow_gpu(model, small);
  const double requests = free_bytes / (kGpuStateBytes + 4096 * position_bytes);
  EXPECT_NEAR(shared.arch.host.slots, requests, 0.01 * requests);
  EXPECT_NEAR(shared.arch.kv.tokens, 4096 * requests, 41 * requests);

  const Design fixed = slow_gpu(model, {small[0], small[1], "kv.tokens=65536"});
  EXPECT_NEAR(fixed.arch.host.slots * kGpuStateBytes + 65536 * position_bytes, free_bytes, 0.01 * free_bytes);
  const Design limited = slow_gpu(model, {small[0], small[1], "host.slots=100"});
  EXPECT_EQ(limited.arch.host.slots, 100);
  EXPECT_NEAR(100 * kGpuStateBytes + limited.arch.kv.tokens * position_bytes, free_bytes, 0.01 * free_bytes);
}

TEST(HybridGpu, ABaselineDividesItsMemoryToSuitTheRequests) {
  const Model model = small_model("nemotron_h", R"("mamba_num_heads": 1024, "mamba_head_dim": 64, "ssm_state_size": 256,
      "num_attention_heads": 64, "num_key_value_heads": 64, "head_dim": 1024)");
  const JudgedRun run{{60, 4}, Fidelity::kEstimate};
  const GpuSetup setup = find_baselines(model, default_architecture({"weights.bits=8"}), run).any_speed;
  const Architecture& arch = setup.design.arch;
  EXPECT_NEAR(arch.kv.tokens / 64.0, arch.host.slots, 0.01 * arch.host.slots);
  EXPECT_EQ(setup.users, std::min(arch.kv.tokens / 64, arch.host.slots));
}

TEST(HybridGpu, SparseAttentionReadsItsTopPositionsAndStoresAll) {
  const Model model = small_model("deepseek_v32");
  const Design gpu = slow_gpu(model);
  const auto grown = [&](double from, double to) {
    return attention_bytes(gpu, {.position = to}) - attention_bytes(gpu, {.position = from});
  };
  EXPECT_NEAR(grown(100, 200), 100 * 4 * (112 + 32), 1);
  EXPECT_NEAR(grown(1000, 2000), 1000 * 4 * 32, 1);
  const auto held_bits = [&](const char* tokens) {
    return slow_gpu(model, {tokens, "host.slots=1"}).contents().hbm_bits;
  };
  EXPECT_EQ(held_bits("kv.tokens=8192") - held_bits("kv.tokens=4096"), 8 * 4096 * 4 * (112 + 32));
}

TEST(HybridGpu, AChunkedLayerReadsFromTheStartOfItsChunk) {
  const Design gpu = slow_gpu(small_model("llama4_text"));
  // Three layers fall back by 511 positions, and the full layer gains one.
  EXPECT_NEAR(attention_bytes(gpu, {.position = 511}) - attention_bytes(gpu, {.position = 512}), (3 * 511 - 1) * 128,
              1);
  const double mean = (attention_bytes(gpu, {.position = 511}) + attention_bytes(gpu, {.position = 512})) / 2;
  EXPECT_NEAR(attention_bytes(gpu, {.position = 511.5, .spread = 2}), mean, 1);
}

}  // namespace
}  // namespace hardwire::testing
