#include "models/chip/design_check.h"

#include <algorithm>
#include <string>
#include <utility>

#include "models/support/error.h"

namespace hardwire {
namespace {

using enum Buffer::Kind;

constexpr int kMaxWidth = 1 << 24;

void require(bool holds, const std::string& what, const char* rule) {
  if (!holds) throw InputError(what + " " + rule);
}

bool within(int64_t value, int64_t low, int64_t high) { return value >= low && value <= high; }

template <typename Item>
const Item& item_at(const std::vector<Item>& items, int index, const Instruction& user) {
  require(within(index, 0, std::ssize(items) - 1), user.name, "names a buffer or a constant that does not exist");
  return items[index];
}

// The buffers that an instruction must have, its output last.
std::vector<Buffer> signature(const Design& design, const Instruction& step) {
  const Program& program = design.program;
  const auto matrix = [&]() -> const Matrix& { return item_at(program.matrices, step.constant, step); };
  const auto gain_width = [&] { return item_at(program.gains, step.constant, step).width; };
  const int width = step.inputs.empty() ? 0 : item_at(program.buffers, step.inputs[0], step).width;
  const auto require_heads = [&] { require(width % program.head_dim == 0, step.name, "must have whole heads"); };
  const Buffer wide{kWide, width};
  const Buffer blocks{kBlocks, width};
  const auto input = [&](size_t index) {
    return index < step.inputs.size() ? item_at(program.buffers, step.inputs[index], step) : Buffer{};
  };
  const auto as_wide = [&](size_t index) { return Buffer{kWide, input(index).width}; };
  const auto require_cache = [&] {
    require(within(step.kv_layer, 0, design.kv.layers - 1) && step.window >= 0, step.name, "must name a KV cache");
  };
  switch (step.opcode) {
    case Opcode::kEmbed:
      require(matrix().rows >= program.vocabulary, step.name, "must have a row for each token");
      return {{kWide, matrix().columns}};
    case Opcode::kNorm: return {{kWide, gain_width()}, blocks};
    case Opcode::kHeadNorm:
      require(gain_width() == (design.kv.latent ? width : program.head_dim), step.name,
              "must have a gain as wide as a head");
      if (!design.kv.latent) require_heads();
      return {wide, wide};
    case Opcode::kRope: require_heads(); return {wide, wide};
    case Opcode::kLinear:
      return {{kBlocks, matrix().columns * (width == matrix().columns ? 1 : matrix().active)},
              {kWide, matrix().rows * matrix().active}};
    case Opcode::kAttention:
      require(width % design.kv.width == 0, step.name, "must have a whole number of query heads for each key");
      require_cache();
      return {wide, {kWide, design.kv.width}, {kWide, design.kv.width}, wide};
    case Opcode::kQuantize: return {wide, blocks};
    case Opcode::kSwiglu: return {wide, wide, blocks};
    case Opcode::kAdd: return {wide, wide, wide};
    case Opcode::kHead:
      require(matrix().rows >= program.vocabulary, step.name, "must have a row for each token");
      return {{kBlocks, matrix().columns}, {kCandidates, matrix().rows}};
    case Opcode::kSample: return {{kCandidates, width}};
    case Opcode::kLatentAttention: require_cache(); return {wide, as_wide(1), as_wide(2), as_wide(3), wide};
    case Opcode::kRoute: return {blocks, {kWide, step.experts}, blocks};
    case Opcode::kCombine: {
      const Buffer sum{kWide, width / std::max(step.active_experts, 1)};
      return step.inputs.size() == 2 ? std::vector{wide, as_wide(1), sum} : std::vector{wide, as_wide(1), sum, sum};
    }
    case Opcode::kAllReduce:
    case Opcode::kAllToAll: return {wide, wide};
    case Opcode::kAllGather: return {input(0), input(0)};
    case Opcode::kExchange: {
      std::vector<Buffer> buffers(std::max<size_t>(step.inputs.size(), 1) + 1, wide);
      for (size_t index = 1; index < step.inputs.size(); ++index) buffers[index] = as_wide(index);
      return buffers;
    }
  }
  return {};
}

// In a dense network, what a group divides by inputs is added up at once, and what it gathers was just made in shares.
void check_division(const Design& design, const Instruction& step, const Instruction* before, bool is_dense) {
  const Program& program = design.program;
  require(step.link_bytes >= 0 && within(step.share, step.split == Split::kNone ? 0 : 1, kMaxWidth), step.name,
          "has a share or a size out of range");
  require(within(step.experts, 0, kMaxWidth) && within(step.active_experts, std::min(step.experts, 1), step.experts),
          step.name, "must use some of its experts");
  require(!crosses_links(step.opcode) ||
              (before != nullptr &&
               (step.opcode == Opcode::kExchange ? design.arch.kv.separate_dies : design.arch.die.group > 1)),
          step.name, "must have links to cross");
  const auto covers = [&](const Instruction& divided, int width) {
    return int64_t{divided.share} * design.arch.die.group >= width;
  };
  if (step.split == Split::kInputs) {
    require(step.opcode == Opcode::kLinear && covers(step, program.matrices[step.constant].columns), step.name,
            "must divide all the columns of a matrix");
  }
  if (before == nullptr || !is_dense) return;
  const bool reads_before = !step.inputs.empty() && step.inputs[0] == before->output;
  require((before->split == Split::kInputs) == (step.opcode == Opcode::kAllReduce && reads_before) &&
              (step.opcode != Opcode::kAllReduce || reads_before),
          step.name, "must add partial sums if it follows them, and only then");
  require(step.opcode != Opcode::kAllGather || (reads_before && covers(*before, program.buffers[before->output].width)),
          step.name, "must gather the shares made just before it");
}

void check_instructions(const Design& design) {
  const Program& program = design.program;
  std::vector<bool> written(program.buffers.size());
  const bool is_dense = std::ranges::count(program.instructions, Opcode::kCombine, &Instruction::opcode) == 0;
  const Instruction* before = nullptr;
  for (const Instruction& step : program.instructions) {
    const bool is_last = &step == &program.instructions.back();
    require((step.opcode == Opcode::kSample) == is_last, step.name, "must sample if it is last, and only then");
    std::vector<int> used = step.inputs;
    if (!is_last) used.push_back(step.output);
    const auto matches = [&](int index, const Buffer& wanted) {
      const Buffer& buffer = item_at(program.buffers, index, step);
      return buffer.kind == wanted.kind && buffer.width == wanted.width;
    };
    require(std::ranges::equal(used, signature(design, step), matches), step.name, "has buffers of the wrong shape");
    for (const int input : step.inputs) {
      require(written[input] && input != step.output, step.name,
              "must read buffers already written, and write another");
    }
    if (!is_last) written[step.output] = true;
    const Timing& timing = step.timing;
    const int least = step.routed() ? 0 : 1;
    require(std::min({timing.work - least, timing.per_kv_row, timing.pipeline, timing.wires, timing.busy - least,
                      timing.fetch}) >= 0,
            step.name, "must take time");
    check_division(design, step, std::exchange(before, &step), is_dense);
  }
}

void check_shapes(const Design& design) {
  const Program& program = design.program;
  require(!program.instructions.empty(), "the program", "must have instructions");
  require(within(program.vocabulary, 1, kMaxWidth), "the vocabulary", "is out of range");
  require(program.head_dim > 0 && program.head_dim == 2 * std::ssize(program.rope_frequencies), "a head",
          "must have a RoPE frequency for each pair of channels");
  for (const Buffer& buffer : program.buffers)
    require(within(buffer.width, 1, kMaxWidth), "a buffer", "is out of range");
  for (const Gain& gain : program.gains) require(within(gain.width, 1, kMaxWidth), gain.name, "is out of range");
  for (const Matrix& matrix : program.matrices) {
    require(within(matrix.rows, 1, kMaxWidth) && within(matrix.columns, 1, kMaxWidth) &&
                within(matrix.copies, 1, 1 << 14) &&
                within(matrix.active, 1, std::min(matrix.copies, kMaxWidth / std::max(matrix.rows, matrix.columns))),
            matrix.name, "is out of range");
    const auto fits_a_lane = [&](int bits) { return within(bits, 1, design.arch.weights.code_bits); };
    require(std::ranges::all_of(matrix.planes, fits_a_lane) &&
                within(weight_bits(matrix.planes), 2, design.arch.uses_hbm() ? 16 : 8),
            matrix.name, "must have 2 to 8 bits (16 in HBM), in planes that a lane can take");
  }
  const KvCache& kv = design.kv;
  require(within(kv.layers, 1, std::ssize(program.instructions)) && kv.width > 0 &&
              (kv.latent || kv.width % program.head_dim == 0),
          "the KV cache", "must hold whole heads");
  require(kv.banks > 0 && within(kv.page_tokens, 1, kMaxWidth) && kv.page_tokens % kv.banks == 0 &&
              kv.pages == (design.arch.kv.tokens + kv.page_tokens - 1) / kv.page_tokens,
          "the KV pages", "must be whole rows of the banks, and hold kv.tokens");
}

void check_stages(const Design& design) {
  require(!design.layouts.empty(), "the design", "must have a die");
  int next = 0;
  int die = 0;
  for (const Stage& stage : design.stages) {
    require(stage.first_instruction == next && stage.end_instruction > next, "the stages", "must follow one another");
    require(std::min({stage.tile_rows - 1, stage.tile_columns - 1, stage.send_cycles_per_token,
                      stage.send_wire_cycles}) >= 0,
            "a stage", "must have tiles, and no negative time");
    require(stage.send_link_bytes >= 0 && (stage.die == die || (next > 0 && stage.die == die + design.arch.die.group)),
            "the stages", "must take the groups of dies in order");
    next = stage.end_instruction;
    die = stage.die;
  }
  int64_t dies = 0;
  for (const Layout& layout : design.layouts) dies += layout.dies;
  require(dies == design.arch.die.count && design.pipeline_dies() <= dies, "the floorplans", "must make up die.count");
  require(next == std::ssize(design.program.instructions), "the stages", "must cover the program");
}

}  // namespace

void check_design(const Design& design) {
  check_shapes(design);
  check_instructions(design);
  check_stages(design);
}

}  // namespace hardwire
