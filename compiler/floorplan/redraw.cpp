#include "compiler/floorplan/redraw.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "compiler/floorplan/floorplan.h"
#include "compiler/floorplan/gpu_memory.h"
#include "compiler/floorplan/parts.h"
#include "models/image/migrate.h"
#include "models/physical/package.h"
#include "models/physical/power_cap.h"
#include "models/support/error.h"
#include "models/support/progress.h"

namespace hardwire {
namespace {

// Walks the program in order, and gives for each stage what passes/resources.h gives from the IR.
class ResourceCounter {
 public:
  explicit ResourceCounter(const Design& design) : design_(design), held_(design.program.buffers) {}

  StageResources resources_of(int stage) {
    StageResources resources;
    std::set<std::tuple<ConstantKind, int, Split, int>> stored;
    for (const Instruction& instruction : design_.instructions_of(stage)) {
      ++resources.instructions;
      for (const int input : instruction.inputs) resources.hold(input, held_[input]);
      if (instruction.output >= 0) {
        held_[instruction.output].width = held_width(instruction);
        resources.hold(instruction.output, held_[instruction.output]);
      }
      const OpInfo& op = op_info(instruction.opcode);
      resources.serve(instruction.experts, instruction.active_experts);
      if (op.has_state) ++resources.caches[held_cache(instruction)];
      if (op.constant == ConstantKind::kGain && instruction.constant >= 0) {
        const Gain& gain = design_.program.gains[instruction.constant];
        if (stored.emplace(op.constant, instruction.constant, Split::kNone, 0).second)
          resources.gains.push_back({gain.width, gain.memory, gain.of_norm});
      } else if (op.constant == ConstantKind::kMatrix && op.unit != Unit::kTiles) {
        resources.embedding = held_matrix(instruction);
      } else if (op.constant == ConstantKind::kMatrix) {
        const MatrixFormat matrix = held_matrix(instruction);
        if (stored.emplace(op.constant, instruction.constant, instruction.split, instruction.share).second)
          resources.store(matrix, design_.program.is_adapted(instruction));
        if (op.result == OperandKind::kCandidates) resources.head = matrix;
      }
    }
    return resources;
  }

 private:
  int held_width(const Instruction& instruction) const {
    const int width = design_.program.buffers[instruction.output].width;
    if (instruction.split == Split::kOutputs) return instruction.share * instruction.output_runs();
    if (instruction.split != Split::kCopies || instruction.routed() || instruction.inputs.empty()) return width;
    const int input = instruction.inputs[0];  // A matrix for each head keeps its input's share.
    return static_cast<int>(int64_t{width} * held_[input].width / design_.program.buffers[input].width);
  }

  MatrixFormat held_matrix(const Instruction& instruction) const {
    MatrixFormat format = held_format(design_.program.matrices[instruction.constant].format(), instruction.opcode,
                                      instruction.split, instruction.share);
    if (instruction.split == Split::kCopies) format.active = instruction.routed() ? 1 : format.copies;
    return format;
  }

  AttentionShape held_cache(const Instruction& attention) const {
    const auto width = [&](int input) { return held_[attention.inputs[input]].width; };
    const State& state = design_.program.states[attention.state];
    if (!state.is_per_position()) {
      const int whole = design_.program.buffers[attention.output].width, held = held_[attention.output].width;
      const bool is_recurrent = state.kind == State::Kind::kRecurrent;
      return {.query_width = held,
              .head_dim = is_recurrent ? whole / design_.program.buffers[attention.inputs[3]].width : held,
              .banks = design_.kv.banks,
              .memory = state.memory,
              .state_rows = state.width / whole,
              .state_bits = is_recurrent ? kStateBits : kWideBits};
    }
    const bool latent = state.kind == State::Kind::kLatent;
    return {.query_width = attention.opcode == Opcode::kLatentAttention ? width(0) + width(1) : width(0),
            .kv_width = latent ? state.width : width(1),
            .head_dim = latent ? state.width : attention.head_dim,
            .banks = design_.kv.banks,
            .latent = latent,
            .memory = state.memory,
            .window = attention.window,
            .rotates = attention.rotates};
  }

  const Design& design_;
  std::vector<Buffer> held_;  // What one die holds of each buffer.
};

}  // namespace

std::vector<Layout> list_parts(const Design& design) {
  ResourceCounter counter(design);
  std::map<int, std::vector<StagePlan>> stages_by_die;
  for (int stage = 0; stage < std::ssize(design.stages); ++stage)
    stages_by_die[design.stages[stage].die].push_back({stage, counter.resources_of(stage), design.grid_of(stage)});
  const NetworkPlan network = plan_network(design.arch);
  std::vector<Layout> layouts;
  for (const auto& [die, stages] : stages_by_die)
    std::ranges::move(list_parts(design.arch, design.kv, stages, network), std::back_inserter(layouts));
  return layouts;
}

std::map<int, TileGrid> grids_of(const Design& design) {
  std::map<int, TileGrid> grids;
  for (int stage = 0; stage < std::ssize(design.stages); ++stage) grids[stage] = design.grid_of(stage);
  return grids;
}

std::vector<Layout> redraw_floorplans(const Design& design) {
  std::vector<Layout> layouts = list_parts(design);
  for (Layout& layout : layouts) {
    place(design.arch, layout, grids_of(design));
    for (Part& part : layout.parts) part.capacity = {};
  }
  return layouts;
}

Image open_redrawn(const std::filesystem::path& folder) {
  Image image = open_image(folder);
  Design& design = image.design;
  if (image.version >= kFirstVersionWithWholeDies) return image;
  if (design.arch.is_gpu()) {
    fill_gpu_memory(design);
  } else {
    design.layouts = redraw_floorplans(design);
    design.arch.package.kind = cheapest_package(design);
  }
  try {
    check_power_cap(design);
  } catch (const DoesNotFit& refusal) {  // No token would ever leave such a chip.
    warn(fmt::format("{} runs without its cap: {}", folder.string(), refusal.what()));
    design.arch.power.cap_w = 0;
  }
  return image;
}

}  // namespace hardwire
