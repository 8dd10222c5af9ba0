#include "rtl/export/stage_program.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "rtl/export/command.h"
#include "rtl/export/hex_file.h"
#include "rtl/export/limits.h"
#include "rtl/export/links.h"
#include "rtl/export/stage_stores.h"

namespace hardwire {
namespace {

bool is_last(const Design& design, int stage) { return stage + 1 == std::ssize(design.stages); }

// Only the last stage has a sampler.
int unit_count(const Design& design, int stage) { return is_last(design, stage) ? kUnitCount : kUnitCount - 1; }

RtlInstruction program_word(const Design& design, const StageStores& stores, int index, int after) {
  const Instruction& instruction = design.program.instructions[index];
  RtlInstruction word{.after = after,
                      .only_to_sample = instruction.only_to_sample ? 1 : 0,
                      .operation = rtl_operation(design, index),
                      .result = instruction.output < 0 ? 0 : stores.addresses.at(instruction.output)};
  word.result += sent_format_bits(design, index);
  for (int i = 0; i < std::ssize(instruction.inputs); ++i)
    word.operands.at(i) = stores.addresses.at(stored_operand(design, index, i).buffer);
  return word;
}

}  // namespace

RtlParameters stage_parameters(const Design& design, int stage) {
  check_sequencer(design, stage);
  const std::span<const Instruction> instructions = design.instructions_of(stage);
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

void write_stage_programs(const Design& design, int stage, const RomSink& sink) {
  const std::span<const Instruction> instructions = design.instructions_of(stage);
  const StageStores stores(design, stage);
  for (int unit = 0; unit < unit_count(design, stage); ++unit) {
    HexFile file(sink, fmt::format("stage{}_program{}", stage, unit));
    int after = 0;
    for (int step = 0; step < std::ssize(instructions); ++step) {
      const Instruction& instruction = instructions[step];
      if (instruction.waits) after = step;
      if (instruction.unit != static_cast<Unit>(unit)) continue;
      program_word(design, stores, design.stages[stage].first_instruction + step, after).add_to(file).end_word();
    }
    RtlInstruction{.after = kRtlEndOfProgram}.add_to(file).end_word();
    file.finish();
  }
}

}  // namespace hardwire
