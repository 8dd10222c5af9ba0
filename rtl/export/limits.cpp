#include "rtl/export/limits.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <span>
#include <string>
#include <vector>

#include "models/support/error.h"
#include "models/support/text.h"
#include "models/timing/pipelining.h"
#include "rtl/export/command.h"

namespace hardwire {
namespace {

constexpr const char* kMoreStages = "a larger fabric.stages";
constexpr const char* kFewerStages = "a smaller fabric.stages";

[[noreturn]] void refuse(const std::string& found, const std::string& supported, const std::string& hint = "") {
  throw InputError(fmt::format("{}, but the RTL supports {}", found, supported), hint);
}

void check_memory(const std::string& what, Memory found, Memory built) {
  if (found == built) return;
  refuse(fmt::format("the memory of {} is {}", what, kMemoryNames[static_cast<int>(found)]),
         fmt::format("only {}", kMemoryNames[static_cast<int>(built)]),
         found == Memory::kOffDie ? "--set weights.memory=rom" : "");
}

void check_op(const Instruction& step) {
  if (step.experts > 0) refuse(fmt::format("{} has {} experts", step.name, step.experts), "only dense layers");
  if (std::ranges::count(kOpsWithRtl, step.opcode) > 0) return;
  std::vector<std::string> built;
  for (const Opcode opcode : kOpsWithRtl) built.emplace_back(op_info(opcode).name);
  refuse(fmt::format("the op of {} is {}", step.name, op_info(step.opcode).name), "only " + join(built, ", "));
}

// A unit indexes its constants or states by one field of the command, and its ROMs and SRAMs cannot be empty.
void check_count(int stage, const char* things, int64_t count) {
  const std::string what = fmt::format("the number of {} in stage {}", things, stage);
  if (count == 0) refuse(what + " is 0", "only stages with at least 1", kFewerStages);
  check_rtl_limit(what, count, int64_t{1} << RtlOperation::kConstantBits, kMoreStages);
}

// For what is a parameter of a unit, or lies in a ROM with a single entry: all the instructions must agree on it.
template <typename Value>
void check_uniform(std::span<const Instruction> steps, Opcode opcode, const char* what, const char* scope,
                   const Value& value_of) {
  const auto first = std::ranges::find(steps, opcode, &Instruction::opcode);
  for (const Instruction& step : steps) {
    if (step.opcode != opcode || value_of(step) == value_of(*first)) continue;
    refuse(fmt::format("{} is {} in {} and {} in {}", what, value_of(*first), first->name, value_of(step), step.name),
           fmt::format("only one for each {}", scope));
  }
}

// A unit works on a whole row of the wide store at once, so a row must hold a whole number of heads.
void check_head_dim(const Design& design, int head_dim) {
  if (head_dim < 2 || !std::has_single_bit(static_cast<unsigned>(head_dim))) {
    refuse(fmt::format("the model's head_dim is {}", head_dim), "only powers of two from 2 up");
  }
  if (head_dim > design.arch.vector.width) {
    refuse(fmt::format("vector.width is {}", design.arch.vector.width),
           fmt::format("no less than the model's head_dim, {}", head_dim),
           fmt::format("--set vector.width={}", head_dim));
  }
}

}  // namespace

void check_rtl_limit(const std::string& what, int64_t value, int64_t most, const std::string& hint) {
  if (value > most) refuse(fmt::format("{} is {}", what, with_commas(value)), "at most " + with_commas(most), hint);
}

void check_has_rtl(const Design& design) {
  constexpr int kMaxWaveTokens = 1 << kRtlTagBits;
  const Architecture& arch = design.arch;
  const Program& program = design.program;
  check_rtl_limit("die.count", arch.die.count, 1, "--set die.count=1");
  if (arch.technology.rated_clock_mhz > kRtlClockMhz) {
    refuse(
        fmt::format("technology.rated_clock_mhz is {}, which needs deeper pipelines", arch.technology.rated_clock_mhz),
        fmt::format("at most {}", kRtlClockMhz), fmt::format("--set technology.rated_clock_mhz={}", kRtlClockMhz));
  }
  std::ranges::for_each(program.instructions, check_op);
  for (const Matrix& matrix : program.matrices) {
    check_memory("matrix " + matrix.name, matrix.memory, Memory::kRom);
    check_rtl_limit("the number of copies of matrix " + matrix.name, matrix.copies, 1, "");
  }
  for (const Gain& gain : program.gains) check_memory("gain " + gain.name, gain.memory, Memory::kRom);
  for (const Instruction& step : program.instructions) {
    if (step.state >= 0) check_memory(step.name + "'s state", program.states[step.state].memory, Memory::kSram);
    if (step.opcode != Opcode::kAttention) continue;
    if (step.chunked) refuse(step.name + " is chunked", "only full and sliding attention");
    // A KV bank takes the whole query in one cycle, with a multiplier for each channel.
    if (const int width = program.buffers[step.output].width; width > arch.kv.multipliers) {
      refuse(fmt::format("kv.multipliers is {}", arch.kv.multipliers),
             fmt::format("no fewer than the {} query channels of {}", width, step.name),
             fmt::format("--set kv.multipliers={}", width));
    }
  }
  constexpr int kMaxSlots = 256, kMaxKvTokens = 1 << 22;
  check_rtl_limit("host.slots", arch.host.slots, kMaxSlots, fmt::format("--set host.slots={}", kMaxSlots));
  check_rtl_limit("kv.tokens", arch.kv.tokens, kMaxKvTokens, "a smaller kv.tokens");
  check_rtl_limit("fabric.wave_tokens", arch.fabric.wave_tokens, kMaxWaveTokens,
                  fmt::format("--set fabric.wave_tokens={}", kMaxWaveTokens));
}

void check_sequencer(const Design& design, int stage) {
  const std::span<const Instruction> steps = design.instructions_of(stage);
  check_rtl_limit(fmt::format("the number of instructions in stage {}", stage), std::ssize(steps), kRtlEndOfProgram - 1,
                  kMoreStages);
  // The sequencer only counts a token's finished instructions, so what a prompt token skips must come last.
  const auto late = std::ranges::is_sorted_until(steps, {}, &Instruction::only_to_sample);
  if (late != steps.end()) {
    refuse(fmt::format("prompt tokens skip {} and run {}", (late - 1)->name, late->name),
           "only skipping the end of a program");
  }
}

void check_tile_unit(const Design& design, int stage) {
  const std::vector<int> indices = design.constants_of(stage, ConstantKind::kMatrix);
  check_count(stage, "matrices", std::ssize(indices));
  // A command holds only a weight's total bits, which the unit splits into full planes and a remainder.
  int code_bits = 0;
  for (const int index : indices)
    code_bits = std::max(code_bits, std::ranges::max(design.program.matrices[index].planes));
  for (const int index : indices) {
    const Matrix& matrix = design.program.matrices[index];
    for (size_t plane = 0; plane + 1 < matrix.planes.size(); ++plane) {
      if (matrix.planes[plane] == code_bits) continue;
      refuse(fmt::format("plane {} of matrix {} has {} bits", plane, matrix.name, matrix.planes[plane]),
             fmt::format("only {}, the stage's widest, in every plane but the last", code_bits));
    }
  }
}

void check_vector_unit(const Design& design, int stage) {
  const Program& program = design.program;
  const int head_dim = program.largest_head_dim();
  check_head_dim(design, head_dim);
  check_count(stage, "gains", std::ssize(design.constants_of(stage, ConstantKind::kGain)));
  for (const Instruction& step : design.instructions_of(stage)) {
    const int own_head_dim = step.opcode == Opcode::kHeadNorm ? program.gains[step.constant].width : step.head_dim;
    if (step.unit == Unit::kVector && own_head_dim != 0 && own_head_dim != head_dim) {
      refuse(fmt::format("head_dim is {} in {}", own_head_dim, step.name),
             fmt::format("only the model's largest, {}, in the vector unit", head_dim));
    }
    if (op_info(step.opcode).fuses_quantize && program.buffers[step.output].kind != Buffer::Kind::kBlocks) {
      refuse(fmt::format("the result of {} is wide", step.name),
             fmt::format("only blocks as the result of {}", op_info(step.opcode).name));
    }
    if (step.opcode == Opcode::kEmbed && !program.matrices[step.constant].from.bias.empty()) {
      refuse(fmt::format("matrix {} has a bias", program.matrices[step.constant].name), "only embeddings without one");
    }
  }
  check_uniform(design.instructions_of(stage), Opcode::kRope, "the RoPE table", "stage",
                [](const Instruction& step) { return step.constant; });
  check_uniform(program.instructions, Opcode::kEmbed, "the embedding", "chip",
                [&](const Instruction& step) { return program.matrices[step.constant].name; });
}

void check_attention_unit(const Design& design, int stage) {
  const Program& program = design.program;
  check_count(stage, "attention layers", std::ssize(stage_states(design, stage)));
  const auto check = [&](const char* what, const auto& value_of) {
    check_uniform(design.instructions_of(stage), Opcode::kAttention, what, "stage", value_of);
  };
  check("head_dim", [](const Instruction& step) { return step.head_dim; });
  check("the query width", [&](const Instruction& step) { return program.buffers[step.output].width; });
  check("the KV width", [&](const Instruction& step) { return program.states[step.state].width; });
  check_head_dim(design, first_with(design, stage, Opcode::kAttention)->head_dim);
}

}  // namespace hardwire
