#include "rtl/export/stage_program.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "models/support/error.h"
#include "rtl/export/command.h"
#include "rtl/export/hex_file.h"
#include "rtl/export/stage_stores.h"

namespace hardwire {
namespace {

constexpr int kStepBits = 16;
constexpr int kNever = (1 << kStepBits) - 1;

bool is_last(const Design& design, int stage) { return stage + 1 == std::ssize(design.stages); }

// Only the last stage has a sampler.
int unit_count(const Design& design, int stage) { return is_last(design, stage) ? kUnitCount : kUnitCount - 1; }

// instruction_t in rtl/chip/chip_pkg.sv.
void add_word(HexFile& file, const StageStores& stores, const Instruction& instruction, const RtlOperation& operation,
              int after) {
  file.add(instruction.output < 0 ? 0 : stores.addresses.at(instruction.output), kRtlAddressBits);
  for (size_t operand = 0; operand < kRtlOperands; ++operand) {
    file.add(operand < instruction.inputs.size() ? stores.addresses.at(instruction.inputs[operand]) : 0,
             kRtlAddressBits);
  }
  file.add(operation.pack()).add(instruction.only_to_sample ? 1 : 0, 1).add(after, kStepBits).end_word();
}

}  // namespace

RtlParameters stage_parameters(const Design& design, int stage) {
  const std::span<const Instruction> instructions = design.instructions_of(stage);
  if (std::ssize(instructions) >= kNever) {
    throw InputError(fmt::format("stage {} has {} instructions, and the RTL's sequencer takes fewer than {}", stage,
                                 instructions.size(), kNever),
                     "a larger fabric.stages");
  }
  if (!std::ranges::is_sorted(instructions, {}, &Instruction::only_to_sample)) {
    throw InputError("the RTL's sequencer needs the instructions that prompt tokens skip to come last");
  }
  const auto words = [&](Unit unit) { return std::ranges::count(instructions, unit, &Instruction::unit) + 1; };
  const Stage& own = design.stages[stage];
  const StageStores stores(design, stage);
  return {{"Stage", stage},
          {"Units", unit_count(design, stage)},
          {"TileWords", words(Unit::kTiles)},
          {"VectorWords", words(Unit::kVector)},
          {"AttentionWords", words(Unit::kAttention)},
          {"SamplerWords", words(Unit::kSampler)},
          {"Steps", std::ssize(instructions)},
          {"PromptSteps", std::ranges::count(instructions, false, &Instruction::only_to_sample)},
          {"WaveTokens", design.arch.fabric.wave_tokens},
          {"Width", design.arch.vector.width},
          {"TileRows", own.tile_rows},
          {"WideStride", stores.wide_stride},
          {"BlockLanes", stores.block_lanes},
          {"BlockStride", stores.block_stride},
          {"ReceiveBeats", stage == 0 ? 1 : design.stages[stage - 1].send_cycles_per_token},
          {"ReceiveAddress", stage == 0 ? 0 : stores.addresses.at(stores.received)},
          {"SendBeats", own.send_cycles_per_token},
          {"SendAddress", is_last(design, stage) ? 0 : stores.addresses.at(StageStores(design, stage + 1).received)},
          {"WireCycles", own.send_wire_cycles},
          {"Slots", design.arch.host.slots},
          {"Pages", design.kv.pages}};
}

void write_stage_programs(const Design& design, int stage, const std::filesystem::path& folder) {
  const std::span<const Instruction> instructions = design.instructions_of(stage);
  const StageStores stores(design, stage);
  for (int unit = 0; unit < unit_count(design, stage); ++unit) {
    HexFile file(folder, fmt::format("stage{}_program{}", stage, unit));
    int after = 0;
    for (int step = 0; step < std::ssize(instructions); ++step) {
      const Instruction& instruction = instructions[step];
      if (instruction.waits) after = step;
      if (instruction.unit != static_cast<Unit>(unit)) continue;
      add_word(file, stores, instruction, rtl_operation(design, design.stages[stage].first_instruction + step), after);
    }
    add_word(file, stores, {}, {}, kNever);
    file.finish();
  }
}

}  // namespace hardwire
