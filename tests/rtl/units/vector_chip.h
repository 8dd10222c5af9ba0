// Small chips with extreme constants, for the vector unit's tests.
#pragma once

#include <algorithm>
#include <ostream>

#include "compiler/import/model.h"
#include "compiler/import/seeded.h"
#include "models/timing/group_timing.h"
#include "tests/models/numerics/random_values.h"
#include "tests/rtl/units/fixture.h"

namespace hardwire::testing {

// Gives a design what no one family has: every gated activation, results that are wide as well as blocks, two RoPE
// tables, and any router.
inline Design varied(Design design, const Router& router) {
  constexpr Opcode kGated[] = {Opcode::kSwiglu, Opcode::kGeglu, Opcode::kClampedSwiglu, Opcode::kGlu};
  Program& program = design.program;
  program.rope_tables.push_back(program.rope_tables[0]);
  for (double& frequency : program.rope_tables[1].frequencies) frequency = 0.7 * frequency + 1;
  int gated = 0, ropes = 0, fusing = 0;
  for (Instruction& step : program.instructions) {
    if (step.opcode == Opcode::kSwiglu) step.opcode = kGated[gated++ % std::size(kGated)];
    if (step.opcode == Opcode::kClampedSwiglu) step.limit = 1000.3;
    if (step.opcode == Opcode::kRope) step.constant = ropes++ % 2;
    if (step.opcode == Opcode::kRoute || step.opcode == Opcode::kCombine) step.router = router;
    if (step.opcode == Opcode::kRoute)
      step.timing = route_timing(design.arch, step.experts, step.active_experts, router);
    if (!op_info(step.opcode).fuses_quantize || fusing++ % 4 == 0) continue;
    const int width = program.buffers[step.output].width;
    step.output = static_cast<int>(program.buffers.size());
    step.timing = vector_timing(design.arch, step.opcode, width, program.largest_head_dim(), /*to_blocks=*/false);
    program.buffers.push_back({Buffer::Kind::kWide, width});
  }
  return design;
}

struct VectorGeometry {
  std::string name;
  TinyShape shape;
  std::vector<std::string> settings;
  int stage = 0;
  std::string mixture;  // In place of the shape: the changes to a tiny config that make it a mixture of experts.
  Router router;

  Design design() const {
    if (mixture.empty()) return tiny_chip(shape, settings);
    return varied(lower(parse_config(tiny_config("llama", mixture), name), load_architecture("mini", settings)),
                  router);
  }
};

inline void PrintTo(const VectorGeometry& geometry, std::ostream* out) { *out << geometry.name; }

inline const VectorGeometry kHeadsFillRows{
    "HeadsFillRows", {.layers = 4, .width = 200, .ffn_width = 100, .head_dim = 32}, {"weights.high_bits=8"}};
inline const VectorGeometry kHeadNorms{
    "HeadNorms",
    {.layers = 4, .width = 150, .ffn_width = 97, .heads = 18, .vocabulary = 300, .head_norms = true},
    {"vector.width=64", "weights.code_bits=4"}};
inline const VectorGeometry kLaterStage{
    "LaterStage", {.layers = 4, .width = 20, .ffn_width = 33, .head_dim = 2}, {"fabric.stages=2"}, 1};
inline const VectorGeometry kWideRows{
    "WideRows",
    {.layers = 2, .width = 40, .ffn_width = 300, .heads = 6, .head_dim = 32, .head_norms = true},
    {"vector.width=128", "weights.bits=2", "weights.high_bits=2"}};
inline const VectorGeometry kSigmoidExperts{
    .name = "SigmoidExperts",
    .mixture = R"({"model_type": "glm4_moe", "num_hidden_layers": 3, "head_dim": 8, "n_routed_experts": 40,
        "num_experts_per_tok": 5, "n_group": 1, "topk_group": 1, "intermediate_size": 70, "moe_intermediate_size": 32})",
    .router = {.sigmoid = true, .normalize = true, .groups = 4, .kept_groups = 2}};
inline const VectorGeometry kSoftmaxExperts{
    .name = "SoftmaxExperts",
    .mixture = R"({"model_type": "mixtral", "num_hidden_layers": 4, "hidden_size": 96, "head_dim": 4,
        "num_local_experts": 21, "num_experts_per_tok": 2, "intermediate_size": 32})",
    .router = {.groups = 7, .kept_groups = 3}};

// One of the two limits half of the time, and otherwise of any magnitude between them.
inline int64_t extreme_value(Random& random, int64_t low, int64_t high) {
  if (random.next() % 2 == 0) return random.next() % 2 == 0 ? low : high;
  return random.between(low, high) >> random.between(0, ceil_log2(high - low));
}

inline Factor extreme_factor(Random& random) {
  return {static_cast<int16_t>(extreme_value(random, -INT16_MAX, INT16_MAX)),
          static_cast<int16_t>(random.between(0, kMaxFactorShift))};
}

// Every field reaches its limits, and many outputs saturate or vanish.
inline QuantizedMatrix extreme_matrix(Random& random, const Matrix& shape) {
  QuantizedMatrix matrix = random_matrix(random, shape, INT8_MAX);
  const int share = INT8_MAX / static_cast<int>(shape.planes.size());
  for (Levels& levels : matrix.levels) {
    for (int8_t& level : levels) level = static_cast<int8_t>(extreme_value(random, -share, share));
  }
  for (int8_t& scale : matrix.scales) {
    scale = static_cast<int8_t>(extreme_value(random, kMinGroupScale, kMaxGroupScale));
  }
  for (Factor& factor : matrix.factors) factor = extreme_factor(random);
  for (Wide& bias : matrix.biases) bias = extreme_value(random, -kWideMax, kWideMax);
  return matrix;
}

// Gains take turns to saturate, to fill a wide value, to leave so few bits that a block keeps them all, and to differ
// as much as they can between channels.
inline QuantizedGain any_gain(int index, int width, Random& random) {
  constexpr std::pair<int, int> kShifts[] = {{0, 3}, {4, 20}, {30, 32}, {0, kMaxFactorShift}, {26, 27}};
  constexpr int64_t kMaxEpsilon = (int64_t{1} << kEpsilonBits) - 1;
  const auto [least, most] = kShifts[index % std::size(kShifts)];
  const int64_t epsilons[] = {0, random.between(0, kMaxEpsilon) >> random.between(0, 40), kMaxEpsilon};
  QuantizedGain gain{.epsilon = epsilons[index % std::size(epsilons)]};
  for (int i = 0; i < width; ++i) {
    const int64_t multiplier = std::clamp<int64_t>(random.between(-36'000, 36'000), INT16_MIN, INT16_MAX);
    gain.factors.push_back({static_cast<int16_t>(multiplier), static_cast<int16_t>(random.between(least, most))});
  }
  return gain;
}

// Most are about as large as the scores that they join.
inline QuantizedGain any_biases(int width, Random& random) {
  QuantizedGain gain;
  for (int i = 0; i < width; ++i) {
    const Factor ordinary{static_cast<int16_t>(random.next()), static_cast<int16_t>(random.between(12, 18))};
    gain.factors.push_back(random.next() % 8 == 0 ? extreme_factor(random) : ordinary);
  }
  return gain;
}

// With constants from the whole of their ranges, which no quantiser would choose.
inline Rom any_rom(const Program& program, const std::filesystem::path& path, Random& random) {
  RomWriter writer(path, program);
  for (int i = 0; i < std::ssize(program.matrices); ++i) {
    writer.write(i, extreme_matrix(random, program.matrices[i]));
  }
  for (int i = 0, norms = 0; i < std::ssize(program.gains); ++i) {
    const Gain& gain = program.gains[i];
    writer.write(i, gain.of_norm ? any_gain(norms++, gain.width, random) : any_biases(gain.width, random));
  }
  writer.finish();
  return {path, program};
}

// A geometry's design and ROM, with its vector unit's ROM files in `folder`.
class VectorChipTest : public RtlTest, public ::testing::WithParamInterface<VectorGeometry> {
 protected:
  VectorChipTest() { write_vector_unit_roms(design_, rom_, stage_, folder.path()); }

  const int stage_ = GetParam().stage;
  const Design design_ = GetParam().design();
  const Program& program_ = design_.program;
  const Rom rom_ = any_rom(program_, folder / "rom.safetensors", random);
};

}  // namespace hardwire::testing
