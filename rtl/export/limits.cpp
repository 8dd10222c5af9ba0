#include "rtl/export/limits.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include "models/support/error.h"
#include "models/support/text.h"
#include "models/timing/pipelining.h"
#include "rtl/export/command.h"
#include "rtl/export/links.h"

namespace hardwire {
namespace {

constexpr int kMaxConstants = 1 << RtlOperation::kConstantBits;
constexpr const char* kMoreStages = "a larger fabric.stages";
constexpr const char* kFewerStages = "a smaller fabric.stages";

void check_memory(const std::string& what, Memory found, Memory built) {
  if (found == built) return;
  refuse_rtl(fmt::format("the memory of {} is {}", what, kMemoryNames[static_cast<int>(found)]),
             fmt::format("only {}", kMemoryNames[static_cast<int>(built)]),
             found == Memory::kOffDie ? "--set weights.memory=rom" : "");
}

void check_op(const Instruction& step) {
  if (step.chunked) refuse_rtl(step.name + " attends in chunks", "only full attention and sliding windows");
  if (step.top_positions > 0) {
    refuse_rtl(fmt::format("{} reads only its top {} positions", step.name, step.top_positions),
               "only attention to every visible position");
  }
  if (std::ranges::count(kOpsWithRtl, step.opcode) > 0) return;
  std::vector<std::string> built;
  for (const Opcode opcode : kOpsWithRtl) built.emplace_back(op_info(opcode).name);
  refuse_rtl(fmt::format("the op of {} is {}", step.name, op_info(step.opcode).name), "only " + join(built, ", "));
}

// A unit indexes its constants or states by one field of the command, and its ROMs and SRAMs cannot be empty.
void check_count(int stage, const char* things, int64_t count) {
  const std::string what = fmt::format("the number of {} in stage {}", things, stage);
  if (count == 0) refuse_rtl(what + " is 0", "only stages with at least 1", kFewerStages);
  check_rtl_limit(what, count, kMaxConstants, kMoreStages);
}

// For what is a parameter of a unit, or lies in a ROM with a single entry: all the instructions must agree on it.
template <typename Value>
void check_uniform(std::span<const Instruction> steps, Opcode opcode, const char* what, const char* scope,
                   const Value& value_of) {
  const auto first = std::ranges::find(steps, opcode, &Instruction::opcode);
  for (const Instruction& step : steps) {
    if (step.opcode != opcode || value_of(step) == value_of(*first)) continue;
    refuse_rtl(
        fmt::format("{} is {} in {} and {} in {}", what, value_of(*first), first->name, value_of(step), step.name),
        fmt::format("only one for each {}", scope));
  }
}

// A unit works on a whole row of the wide store at once, so a row must hold a whole number of heads.
void check_head_dim(const Design& design, int head_dim) {
  if (head_dim < 2 || !std::has_single_bit(static_cast<unsigned>(head_dim))) {
    refuse_rtl(fmt::format("the model's head_dim is {}", head_dim), "only powers of two from 2 up");
  }
  if (head_dim > design.arch.vector.width) {
    refuse_rtl(fmt::format("vector.width is {}", design.arch.vector.width),
               fmt::format("no less than the model's head_dim, {}", head_dim),
               fmt::format("--set vector.width={}", head_dim));
  }
}

std::string described(const Router& router) {
  return fmt::format("{}{} over {} of {} groups", router.normalize ? "normalised " : "",
                     router.sigmoid ? "sigmoid" : "softmax", router.kept_groups, router.groups);
}

// The router works out the weights, which wait with the choice of experts until the token's next route.
void check_mixtures(std::span<const Instruction> steps) {
  const Instruction* route = nullptr;
  bool has_logits = false;  // The buffer that the route read still holds them.
  bool is_routed = false;   // An instruction has waited for the route.
  for (const Instruction& step : steps) {
    if (step.opcode == Opcode::kRoute) {
      route = &step;
      has_logits = true;
      is_routed = false;
      continue;
    }
    is_routed = is_routed || (route != nullptr && step.waits);
    if (step.experts > 0 && !is_routed) {
      refuse_rtl(step.name + " waits for no route in its stage", "only experts that follow their route");
    }
    if (route == nullptr) continue;
    if (step.opcode == Opcode::kCombine &&
        (!has_logits || step.inputs[1] != route->inputs[1] || step.router != route->router)) {
      refuse_rtl(fmt::format("{} differs from {} in its logits or its router", step.name, route->name),
                 "only the weights of the route before");
    }
    if (step.output == route->inputs[1]) has_logits = false;
  }
}

// Nothing may write a route's input until the readers of its result are done, which is at the next wait.
void check_forwarded(const Design& design, int reader, int stage_end) {
  const std::vector<Instruction>& steps = design.program.instructions;
  const StoredOperand stored = stored_operand(design, reader, 0);
  if (stored.route < 0) return;
  for (int index = stored.route + 1; index < stage_end && (index <= reader || !steps[index].waits); ++index) {
    if (steps[index].output != stored.buffer || steps[index].opcode == Opcode::kRoute) continue;
    refuse_rtl(fmt::format("{} overwrites the input of {} before {} has read it", steps[index].name,
                           steps[stored.route].name, steps[reader].name),
               "only a route whose input lasts as long as its result");
  }
}

// Blocks and rows are cut from a whole vector, so each expert's part of the vector must start one.
void check_expert_widths(const Design& design, const Instruction& step, int block_run) {
  const int width = design.program.buffers[step.output].width, row = design.arch.vector.width;
  if (block_run != width && block_run % kBlockSize != 0) {
    refuse_rtl(fmt::format("each expert's part of {} is {} wide", step.name, block_run),
               fmt::format("only multiples of {}", kBlockSize));
  }
  if (step.opcode == Opcode::kCombine && width % row != 0) {
    refuse_rtl(fmt::format("the result of {} is {} wide", step.name, width),
               fmt::format("only multiples of vector.width, which is {}", row),
               width % kBlockSize == 0 ? fmt::format("--set vector.width={}", std::gcd(width, row)) : "");
  }
}

}  // namespace

void refuse_rtl(const std::string& found, const std::string& supported, const std::string& hint) {
  throw InputError(fmt::format("{}, but the RTL supports {}", found, supported), hint);
}

void check_rtl_limit(const std::string& what, int64_t value, int64_t most, const std::string& hint) {
  if (value > most) refuse_rtl(fmt::format("{} is {}", what, with_commas(value)), "at most " + with_commas(most), hint);
}

void check_has_rtl(const Design& design) {
  constexpr int kMaxWaveTokens = 1 << kRtlTagBits;
  const Architecture& arch = design.arch;
  const Program& program = design.program;
  check_rtl_limit("die.count", arch.die.count, 2, "--set die.count=2");
  if (arch.die.count == 2) check_links(design);
  if (arch.has_kv_memory()) refuse_rtl("the KV lies beside the die", "only SRAM on the die", "--set kv.memory=sram");
  if (arch.kv.host_gbytes > 0) refuse_rtl("kv.host_gbytes is above 0", "no spilling", "--set kv.host_gbytes=0");
  if (arch.has_lora()) refuse_rtl("lora.rank is above 0", "no LoRA unit", "--set lora.rank=0");
  if (arch.proposed_tokens() > 0) refuse_rtl("the chip speculates", "no speculation", "--set speculation.method=none");
  if (arch.technology.rated_clock_mhz > kRtlClockMhz) {
    refuse_rtl(
        fmt::format("technology.rated_clock_mhz is {}, which needs deeper pipelines", arch.technology.rated_clock_mhz),
        fmt::format("at most {}", kRtlClockMhz), fmt::format("--set technology.rated_clock_mhz={}", kRtlClockMhz));
  }
  for (const Instruction& step : program.instructions) {
    if (arch.die.group == 1 || !is_built_collective(step)) check_op(step);
  }
  for (const Matrix& matrix : program.matrices) check_memory("matrix " + matrix.name, matrix.memory, Memory::kRom);
  for (const Gain& gain : program.gains) check_memory("gain " + gain.name, gain.memory, Memory::kRom);
  for (const Instruction& step : program.instructions) {
    if (step.state >= 0) check_memory(step.name + "'s state", program.states[step.state].memory, Memory::kSram);
    if (step.opcode != Opcode::kAttention) continue;
    // A KV bank takes the whole query in one cycle, with a multiplier for each channel.
    const int width = step.split == Split::kNone ? program.buffers[step.output].width : step.share;
    if (width > arch.kv.multipliers) {
      refuse_rtl(fmt::format("kv.multipliers is {}", arch.kv.multipliers),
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
    refuse_rtl(fmt::format("prompt tokens skip {} and run {}", (late - 1)->name, late->name),
               "only skipping the end of a program");
  }
  check_mixtures(steps);
  const Stage& own = design.stages[stage];
  for (int index = own.first_instruction; index < own.end_instruction; ++index) {
    if (design.program.instructions[index].unit == Unit::kTiles) check_forwarded(design, index, own.end_instruction);
  }
}

void check_tile_unit(const Design& design, int stage) {
  const std::vector<int> indices = design.constants_of(stage, ConstantKind::kMatrix);
  int64_t copies = 0;
  for (const int index : indices) copies += design.program.matrices[index].copies;
  check_count(stage, copies > std::ssize(indices) ? "copies of matrices" : "matrices", copies);
  // Whether each copy has its own input lies in the directory, with the matrix.
  std::map<int, int> input_widths;
  for (const Instruction& step : design.instructions_of(stage)) {
    if (step.unit != Unit::kTiles) continue;
    const Matrix& matrix = design.program.matrices[step.constant];
    if (matrix.copies != std::max(step.experts, 1)) {
      refuse_rtl(fmt::format("matrix {} has {} copies", matrix.name, matrix.copies), "only a copy for each expert");
    }
    const int width = design.program.buffers[step.inputs[0]].width;
    if (input_widths.try_emplace(step.constant, width).first->second != width) {
      refuse_rtl(fmt::format("matrix {} takes inputs of two widths", matrix.name), "only one for each stage");
    }
  }
  // A command holds only a weight's total bits, which the unit splits into full planes and a remainder.
  int code_bits = 0;
  for (const int index : indices)
    code_bits = std::max(code_bits, std::ranges::max(design.program.matrices[index].planes));
  for (const int index : indices) {
    const Matrix& matrix = design.program.matrices[index];
    if (matrix.trellis != design.arch.weights.trellis)
      refuse_rtl(fmt::format("matrix {} is no trellis code", matrix.name), "only trellis codes with weights.trellis");
    for (size_t plane = 0; plane + 1 < matrix.planes.size(); ++plane) {
      if (matrix.planes[plane] == code_bits) continue;
      refuse_rtl(fmt::format("plane {} of matrix {} has {} bits", plane, matrix.name, matrix.planes[plane]),
                 fmt::format("only {}, the stage's widest, in every plane but the last", code_bits));
    }
  }
}

void check_vector_unit(const Design& design, int stage) {
  const Program& program = design.program;
  const int head_dim = program.largest_head_dim();
  check_head_dim(design, head_dim);
  check_count(stage, "gains", std::ssize(norm_gains(design, stage)));
  check_rtl_limit(fmt::format("the number of RoPE tables in stage {}", stage),
                  std::ssize(design.constants_of(stage, ConstantKind::kRopeTable)), kMaxConstants, kMoreStages);
  const std::span<const Instruction> steps = design.instructions_of(stage);
  const std::vector<int> block_runs = program.block_runs();
  for (const Instruction& step : steps) {
    if (step.unit != Unit::kVector) continue;
    const int own_head_dim = step.opcode == Opcode::kHeadNorm ? program.gains[step.constant].width : step.head_dim;
    if (own_head_dim != 0 && own_head_dim != head_dim) {
      refuse_rtl(fmt::format("head_dim is {} in {}", own_head_dim, step.name),
                 fmt::format("only the model's largest, {}, in the vector unit", head_dim));
    }
    if (step.opcode == Opcode::kGlu && program.buffers[step.inputs[0]].width != program.buffers[step.output].width) {
      refuse_rtl(fmt::format("the gate of {} is a single value", step.name), "only a gate for each channel");
    }
    if (step.opcode == Opcode::kRoute && step.constant >= 0 && !step.router.sigmoid) {
      refuse_rtl(step.name + " adds a bias to a softmax's logits", "only a bias on sigmoid scores");
    }
    check_expert_widths(design, step, block_runs[&step - program.instructions.data()]);
    if (step.opcode == Opcode::kEmbed && !program.matrices[step.constant].from.bias.empty()) {
      refuse_rtl(fmt::format("matrix {} has a bias", program.matrices[step.constant].name),
                 "only embeddings without one");
    }
  }
  check_uniform(steps, Opcode::kClampedSwiglu, "the limit", "stage",
                [](const Instruction& step) { return step.limit; });
  check_uniform(steps, Opcode::kRoute, "the router", "stage", [](const Instruction& step) {
    return described(step.router) + (step.constant >= 0 ? " with a bias" : "");
  });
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
  check("the soft cap", [](const Instruction& step) { return step.limit; });
  check("the number of sinks for each head", [](const Instruction& step) { return step.has_sinks() ? 1 : 0; });
  check("the number of rotations", [](const Instruction& step) { return step.rotates ? 1 : 0; });
  check("the number of offsets for each key channel", [](const Instruction& step) { return step.centers ? 1 : 0; });
  check_head_dim(design, first_with(design, stage, Opcode::kAttention)->head_dim);
}

}  // namespace hardwire
