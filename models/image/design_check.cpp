// Checks how a sound program is laid on units, stages and dies.
#include "models/image/design_check.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "models/image/kv_ring.h"
#include "models/isa/program_check.h"
#include "models/isa/rules.h"
#include "models/support/error.h"

namespace hardwire {
namespace {

constexpr int kMaxStages = 1 << 12;
constexpr int kMaxParts = 1 << 22;
constexpr double kMaxTileWords = 0x1p40;
constexpr int kMaxPageTokens = 1 << 16;
constexpr int kMaxLinkBytes = 8 * kMaxVectorWidth;  // For one token.
constexpr int kMaxOffDieWeightBits = 16;
constexpr int kMaxPorts = 1 << 12;
constexpr double kMinSideMm = 1e-6, kMaxSideMm = 1e6;
constexpr double kMaxDevices = 1e18;  // Bits and gates of all dies, whose transistors must fit 63 bits.
constexpr double kRounding = 1e-6;    // Of a die's side or area.

void check_memories(const Design& design) {
  const Architecture& arch = design.arch;
  const auto check_place = [&](std::string_view owner, Memory memory) {
    require((memory == Memory::kOffDie) == arch.is_gpu(), owner,
            "must lie off the die if weights.memory is hbm, and only then");
  };
  for (const Matrix& matrix : design.program.matrices) {
    for (const int bits : matrix.planes) require_within(matrix.name, "a plane", bits, 1, arch.weights.code_bits);
    require_within(matrix.name, "the sum of its planes", weight_bits(matrix.planes), 2,
                   matrix.memory == Memory::kOffDie ? kMaxOffDieWeightBits : kMaxWeightBits);
    require(!matrix.trellis || (arch.weights.trellis && matrix.planes.front() >= 2), matrix.name,
            "may be a trellis code only with weights.trellis, and with two bits or more in its first plane");
    check_place(matrix.name, matrix.memory);
  }
  for (const Gain& gain : design.program.gains) check_place(gain.name, gain.memory);
  for (const State& state : design.program.states) {
    require((state.memory == Memory::kOffDie) == (arch.state_memory(state.is_per_position()) == Memory::kOffDie),
            "a state", "must lie off the die if weights.memory or kv.memory puts it there, and only then");
  }
  const KvCache& kv = design.kv;
  require_within("the KV cache", "banks", kv.banks, 1, arch.kv.banks);
  require_within("the KV cache", "page_tokens", kv.page_tokens, 1, kMaxPageTokens);
  require(kv.page_tokens % kv.banks == 0 && kv.pages == ceil_div(arch.kv.tokens, kv.page_tokens), "the KV pages",
          "must be whole rows of the banks, and hold kv.tokens");
}

void check_timing(const Instruction& step) {
  require(step.unit == op_info(step.opcode).unit, step.name, "must run on its opcode's unit");
  const Timing& timing = step.timing;
  require(std::min(timing.work, timing.busy) >= (step.routed() ? 0 : 1) &&
              std::min({timing.per_kv_row, timing.pipeline, timing.wires}) >= 0,
          step.name, "must take time");
}

bool covers(const Design& design, const Instruction& divided, int width) {
  return int64_t{divided.share} * design.arch.die.group >= width;
}

// Whether the group's shares are the whole result, and cut no block.
bool makes_shares(const Design& design, const Instruction& step) {
  const Buffer& result = design.program.buffers[step.output];
  const int run = result.width / step.output_runs();
  const bool cuts_blocks = result.kind == Buffer::Kind::kBlocks && step.share % kBlockSize != 0 && step.share < run;
  return !cuts_blocks && covers(design, step, run);
}

void check_division(const Design& design, const Instruction& step) {
  const Architecture& arch = design.arch;
  require_within(step.name, "link_bytes", step.link_bytes, 0, kMaxLinkBytes);
  require_within(step.name, "share", step.share, step.split == Split::kNone ? 0 : 1,
                 kMaxVectorWidth / step.output_runs());
  require(
      !crosses_links(step.opcode) || (step.opcode == Opcode::kExchange ? arch.kv.separate_dies : arch.die.group > 1),
      step.name, "must have links to cross");
  require(step.split != Split::kInputs ||
              (step.opcode == Opcode::kLinear && covers(design, step, design.program.matrices[step.constant].columns)),
          step.name, "must divide all the columns of a matrix");
}

// Partial sums are added up before anything but a `combine` reads them, and what a group gathers was just made in
// shares.
void check_collectives(const Design& design) {
  const Program& program = design.program;
  std::vector<bool> holds_partial_sums(program.buffers.size());
  const auto is_partial = [&](int buffer) -> bool { return holds_partial_sums[buffer]; };
  std::map<int, const Instruction*> unsummed;  // By buffer: the writers of partial sums that nothing has read yet.
  const auto require_summed = [&](auto entry) {
    if (entry != unsummed.end()) throw InputError(entry->second->name + " must be followed by an all_reduce");
  };
  const Instruction* before = nullptr;
  for (const Instruction& step : program.instructions) {
    const bool reads_before = before != nullptr && !step.inputs.empty() && step.inputs[0] == before->output;
    const bool adds_up = step.opcode == Opcode::kAllReduce || step.opcode == Opcode::kAllToAll;
    const bool combines = step.opcode == Opcode::kCombine;
    if (adds_up) {
      require(reads_before && is_partial(before->output), step.name, "must add the partial sums made just before it");
    } else if (!combines) {
      require(std::ranges::none_of(step.inputs, is_partial), step.name, "must not read partial sums");
    }
    if (step.opcode == Opcode::kAllGather) {
      require(reads_before && (before->opcode == Opcode::kAllToAll || makes_shares(design, *before)), step.name,
              "must gather the shares made just before it");
    }
    const bool makes_partial =
        step.split == Split::kInputs || (combines && (step.routed() || is_partial(step.inputs[0])));
    if (combines) {
      // The group would leave a partial term unsummed, or an all-reduce would add a whole one once for each die.
      const bool shared_fits = step.inputs.size() < 3 || is_partial(step.inputs[2]) == makes_partial || step.routed();
      require(!is_partial(step.inputs[1]) && shared_fits, step.name,
              "must take whole logits, and shared experts that are split as the routed ones are");
    }
    for (const int input : step.inputs) unsummed.erase(input);
    require_summed(unsummed.find(step.output));
    if (step.output >= 0) holds_partial_sums[step.output] = makes_partial;
    if (makes_partial) unsummed[step.output] = &step;
    before = &step;
  }
  require_summed(unsummed.begin());
}

void check_instructions(const Design& design) {
  bool skipping = false;
  for (const Instruction& step : design.program.instructions) {
    check_timing(step);
    check_division(design, step);
    require(step.only_to_sample ? step.layer < 0 && step.unit != Unit::kAttention && step.opcode != Opcode::kEmbed
                                : !skipping,
            step.name, "must follow the layers, with all after it, if prompt tokens skip it");
    skipping = step.only_to_sample;
  }
  check_collectives(design);
}

// All that passes from one stage to the next is the wide output of its last instruction.
void check_stream(const Program& program, const Stage& stage) {
  std::vector<bool> held(program.buffers.size());
  if (stage.first_instruction > 0) {
    const Instruction& first = program.instructions[stage.first_instruction];
    const int stream = program.instructions[stage.first_instruction - 1].output;
    held[stream] = true;
    require(
        program.buffers[stream].kind == Buffer::Kind::kWide && !crosses_links(first.opcode) && !first.inputs.empty(),
        first.name, "must read a wide buffer on its own die, as it starts a stage");
    require((&first - 1)->split != Split::kInputs, first.name, "must not get partial sums from the stage before");
  }
  for (int index = stage.first_instruction; index < stage.end_instruction; ++index) {
    const Instruction& step = program.instructions[index];
    for (const int input : step.inputs) require(held[input], step.name, "must read buffers that its stage holds");
    if (step.output >= 0) held[step.output] = true;
  }
}

void check_stages(const Design& design) {
  const Architecture& arch = design.arch;
  const int64_t instructions = std::ssize(design.program.instructions);
  require_within("the design", "the number of stages", std::ssize(design.stages), 1, kMaxStages);
  const int most_tiles = arch.fabric.lanes / arch.tile_lanes();
  int next = 0, die = 0;
  for (size_t index = 0; index < design.stages.size(); ++index) {
    const Stage& stage = design.stages[index];
    const std::string name = "stage " + std::to_string(index);
    require_within(name, "first_instruction", stage.first_instruction, next, next);
    require_within(name, "end_instruction", stage.end_instruction,
                   index + 1 == design.stages.size() ? std::max<int64_t>(instructions, next + 1) : next + 1,
                   instructions);
    require_within(name, "tile_rows", stage.tile_rows, 1, most_tiles);
    require_within(name, "tile_columns", stage.tile_columns, 1, most_tiles / stage.tile_rows);
    require(std::min(stage.send_cycles_per_token, stage.send_wire_cycles) >= 0, name, "must take no negative time");
    require(stage.die == die || (index > 0 && stage.die == die + arch.die.group), name,
            "must lie on the group of dies of the stage before, or on the next");
    const bool leaves_die = design.stages[(index + 1) % design.stages.size()].die != stage.die;
    require_within(name, "send_link_bytes", stage.send_link_bytes, leaves_die ? 1 : 0, leaves_die ? kMaxLinkBytes : 0);
    check_stream(design.program, stage);
    next = stage.end_instruction;
    die = stage.die;
  }
  const int dies = design.pipeline_dies() * (arch.die.separate_prefill ? 2 : 1) * (arch.kv.separate_dies ? 2 : 1);
  require_within("the stages' dies", "die.count", arch.die.count, dies, dies);
}

// Returns how many bits and gates it has.
double check_part(const Design& design, const Layout& layout, const Part& part) {
  require_within("a part", "stage", part.stage, 0, std::ssize(design.stages) - 1);
  const Stage& stage = design.stages[part.stage];
  const bool is_tile = part.kind == Part::Kind::kTile;
  require_within("a part", "row", part.row, 0, is_tile ? stage.tile_rows - 1 : 0);
  require_within("a part", "column", part.column, 0, is_tile ? stage.tile_columns - 1 : kMaxPorts);

  const auto check_extent = [](double start_mm, double length_mm, double side_mm) {
    const double slack_mm = kRounding * side_mm;
    require(start_mm >= -slack_mm && length_mm >= 0 && start_mm + length_mm <= side_mm + slack_mm, "a part",
            "must lie on its die");
  };
  check_extent(part.rect.x_mm, part.rect.width_mm, layout.width_mm);
  check_extent(part.rect.y_mm, part.rect.height_mm, layout.height_mm);

  for (const Capacity::Size& size : part.capacity.sizes)
    require_real_within("a part", info_of(size.resource).key, size.amount, 0, is_tile ? kMaxTileWords : kMaxDevices);
  require(std::ranges::is_sorted(part.capacity.features), "a part", "must list its features in order");

  const Contents& contents = part.contents;
  for (const double mm2 : {contents.rom_mm2, contents.sram_mm2, contents.logic_mm2})
    require_real_within("a part", "an area", mm2, 0, layout.area_mm2() * (1 + kRounding));
  require(contents.area_mm2() > 0 || part.rect.area_mm2() == 0, "a part", "must hold something if it takes room");
  double devices = 0;
  for (const int64_t count : {contents.rom_bits, contents.sram_bits, contents.gates, contents.hbm_bits}) {
    require_within("a part", "a count of bits or gates", count, 0, INT64_MAX);
    devices += static_cast<double>(count);
  }
  return devices;
}

void check_layouts(const Design& design) {
  const Architecture& arch = design.arch;
  int64_t dies = 0, parts = 0;
  double devices = 0;
  for (const Layout& layout : design.layouts) {
    require_within("a floorplan", "dies", layout.dies, 1, arch.die.count);
    require_within("a floorplan", "rom_patterns", layout.rom_patterns, 0, layout.dies);
    require_real_within("a floorplan", "width_mm", layout.width_mm, kMinSideMm, kMaxSideMm);
    require_real_within("a floorplan", "height_mm", layout.height_mm, kMinSideMm, kMaxSideMm);
    for (const Part& part : layout.parts) devices += layout.dies * check_part(design, layout, part);
    require_real_within("the design", "the number of bits and gates", devices, 0, kMaxDevices);
    require(layout.contents().area_mm2() <= layout.area_mm2() * (1 + kRounding), "a floorplan",
            "must be as large as its parts");
    dies += layout.dies;
    parts += std::ssize(layout.parts);
  }
  require(dies == arch.die.count, "the floorplans", "must make up die.count");
  require_within("the design", "the number of parts", parts, 1, kMaxParts);
}

// An export writes files for each tile of a grid, so a small design must not claim a vast one.
void check_tiles(const Design& design) {
  std::vector<int> tiles(design.stages.size());
  for (const Layout& layout : design.layouts) {
    for (const Part& part : layout.parts) tiles[part.stage] += part.kind == Part::Kind::kTile ? 1 : 0;
  }
  for (size_t index = 0; index < tiles.size(); ++index) {
    const int grid = design.stages[index].tile_rows * design.stages[index].tile_columns;
    require_within("stage " + std::to_string(index), "the number of tiles in the floorplans", tiles[index], grid, grid);
  }
}

}  // namespace

void check_speculation(const Design& design) {
  const Architecture& arch = design.arch;
  for (const Design* model : {&design, design.draft.get()}) {
    if (arch.proposed_tokens() == 0 || model == nullptr ||
        std::ranges::all_of(model->program.states, &State::is_per_position))
      continue;
    throw InputError(model->model.name + " has recurrent states, which cannot be rolled back after a rejected token",
                     "--set speculation.method=none");
  }
  if (!design.draft) return;
  const Design& draft = *design.draft;
  require(draft.kv.pages == design.kv.pages && draft.kv.page_tokens == design.kv.page_tokens &&
              draft.arch.host.slots == arch.host.slots && draft.arch.clock_mhz == arch.clock_mhz,
          "the draft model", "must have the target's KV pages, slots and clock");
  require(
      draft.arch.die.count == 1 && !draft.arch.is_gpu() && draft.arch.proposed_tokens() == 0 && !has_slot_states(draft),
      "the draft model", "must be one etched die, with no rings and no speculation of its own");
  // Models that share a tokenizer differ only in their padding.
  if (std::abs(draft.program.vocabulary - design.program.vocabulary) <= design.program.vocabulary / 100) return;
  throw InputError(fmt::format("the draft model {} has {} tokens, and {} has {}", draft.model.name,
                               draft.program.vocabulary, design.model.name, design.program.vocabulary),
                   "a draft model with the target's tokenizer");
}

void check_design(const Design& design) {
  require(design.model.parameters >= 0 && design.model.macs_per_token >= 0 && design.model.max_positions >= 0,
          "the model", "must have no negative count");
  require_within("the design", "die.group", design.arch.die.group, 1, design.arch.die.count);
  check_program(design.program);
  check_memories(design);
  check_instructions(design);
  check_stages(design);
  check_layouts(design);
  check_tiles(design);
  check_speculation(design);
}

}  // namespace hardwire
