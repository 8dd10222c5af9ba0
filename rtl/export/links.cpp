#include "rtl/export/links.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <vector>

#include "models/numerics/rom.h"
#include "models/timing/link_format.h"
#include "models/timing/traffic.h"
#include "rtl/export/hex_file.h"
#include "rtl/export/limits.h"
#include "rtl/export/stage_stores.h"

namespace hardwire {
namespace {

// As in rtl/links/link_pkg.sv.
enum Role : uint8_t { kNoRole, kSendsWaves, kSendsTokens, kRunsCollectives };
enum Format : uint8_t { kUnsent, kAsValues, kAsCandidates, kAsSums, kAsNarrowA, kAsNarrowB };
constexpr int kIdBits = 23, kRangeBytes = 4, kMaxCredits = 1 << 14;

// The registers on each path, outside the wires.
constexpr int kWaveCycles = 4;  // The outbox, the replay buffer, the receive buffer and the inbox.
// Those, the ranges, the reading and the rounding, less the cycle that issues a command.
constexpr int kCollectiveCycles = 11;
constexpr int kCreditLoopCycles = 4, kRefusalLoopCycles = 2;

constexpr const char* kByLayer = "--set die.group=1";

int64_t in_cycles(const Design& design, double ns) { return std::llround(ns * design.arch.clock_mhz / 1e3); }

bool sends_waves(const Design& design, int stage) {
  return design.stages[stage].send_link_bytes > 0 && stage + 1 < std::ssize(design.stages);
}

// A wave is packed as it is written, so its stage must end by writing it.
void check_hand_over(const Design& design, int stage) {
  const Instruction& last = design.instructions_of(stage).back();
  if (last.unit != Unit::kVector || last.output != StageStores(design, stage + 1).received) {
    refuse_rtl(fmt::format("die 0 ends with {}", last.name), "only a vector op that writes what die 1 reads",
               "--set die.count=1");
  }
}

// A collective's message is packed as the instruction before writes it, and its result is made of whole rows.
void check_collective(const Design& design, const Instruction& step) {
  const Instruction& writer = *(&step - 1);
  const int width = design.program.buffers[step.output].width, row = design.arch.vector.width;
  const bool gathers = writer.opcode == Opcode::kEmbed || writer.opcode == Opcode::kHead;
  if (writer.output != step.inputs[0] || !writer.waits || gathers != (step.opcode == Opcode::kAllGather)) {
    refuse_rtl(fmt::format("{} follows {}", step.name, writer.name),
               "only collectives straight after the embedding, a matrix or the head", kByLayer);
  }
  if (writer.opcode == Opcode::kHead) {
    const int fewest = std::min(writer.share, design.program.vocabulary - writer.share);
    if (design.arch.sampler.candidates <= fewest) return;
    refuse_rtl(fmt::format("sampler.candidates is {}", design.arch.sampler.candidates),
               fmt::format("no more than the {} logits of each die", fewest),
               fmt::format("--set sampler.candidates={}", fewest));
  }
  if (width % (2 * row) != 0) {
    refuse_rtl(
        fmt::format("{} is {} wide", step.name, width),
        fmt::format("only multiples of twice vector.width, which is {}, between dies", row),
        width % (2 * kBlockSize) == 0 ? fmt::format("--set vector.width={}", std::gcd(width / 2, row)) : kByLayer);
  }
}

int sum_bits(const Design& design, const Instruction& all_reduce) {
  return sum_bits_in(design.arch, all_reduce.link_bytes, design.program.buffers[all_reduce.output].width);
}

// The widths under 64 bits in which the program's sums cross, from the narrowest up.
std::vector<int> narrow_widths(const Design& design) {
  std::set<int> widths;
  for (const Instruction& step : design.program.instructions) {
    if (step.opcode == Opcode::kAllReduce) widths.insert(sum_bits(design, step));
  }
  widths.erase(kFullSumBits);
  return {widths.begin(), widths.end()};
}

Format format_of(const Design& design, const Instruction& collective) {
  if (collective.opcode == Opcode::kAllGather)
    return (&collective - 1)->opcode == Opcode::kHead ? kAsCandidates : kAsValues;
  const int bits = sum_bits(design, collective);
  return bits == kFullSumBits ? kAsSums : bits == narrow_widths(design).front() ? kAsNarrowA : kAsNarrowB;
}

void check_group(const Design& design) {
  check_rtl_limit("the number of stages on a group of dies", std::ssize(design.stages), 1, "--set fabric.stages=1");
  for (const Instruction& step : design.program.instructions) {
    if (step.experts > 0) refuse_rtl(step.name + " has experts on a group of dies", "experts only by layer", kByLayer);
  }
  for (const Instruction& step : design.program.instructions) {
    if (is_built_collective(step)) check_collective(design, step);
  }
  const std::vector<int> widths = narrow_widths(design);
  check_rtl_limit("the number of widths of partial sums", std::ssize(widths), 2, "--set link.sum_bits=64");
  // All of a wave's ranges lie in its first packet.
  const int tokens = design.arch.link.packet_bytes / kRangeBytes;
  if (!widths.empty()) {
    check_rtl_limit("fabric.wave_tokens on a group of dies", design.arch.fabric.wave_tokens, tokens,
                    fmt::format("--set fabric.wave_tokens={}", tokens));
  }
}

}  // namespace

bool is_built_collective(const Instruction& instruction) {
  return instruction.opcode == Opcode::kAllReduce || instruction.opcode == Opcode::kAllGather;
}

void check_links(const Design& design) {
  const Architecture& arch = design.arch;
  const LinkSettings& link = arch.link;
  if (arch.kv.separate_dies) refuse_rtl("the KV has a die of its own", "no such die", "--set kv.separate_dies=false");
  if (arch.die.separate_prefill)
    refuse_rtl("prompts have a die of their own", "no such die", "--set die.separate_prefill=false");
  if (link.topology == Topology::kSwitch)
    refuse_rtl("link.topology is switch", "only a direct link", "--set link.topology=chain");
  check_rtl_limit("link.packet_bytes", link.packet_bytes, kMaxPayloadBytes,
                  fmt::format("--set link.packet_bytes={}", kMaxPayloadBytes));
  check_rtl_limit("link.credits", link.credits, kMaxCredits, fmt::format("--set link.credits={}", kMaxCredits));
  check_rtl_limit("the vocabulary on two dies", design.program.vocabulary, 1 << kIdBits, "--set die.count=1");
  if (link.overhead_bytes < kPacketHeaderBytes) {
    refuse_rtl(fmt::format("link.overhead_bytes is {}", link.overhead_bytes),
               fmt::format("no fewer than the {} of its header and CRC", kPacketHeaderBytes),
               fmt::format("--set link.overhead_bytes={}", kPacketHeaderBytes));
  }
  if (const int64_t lacking = -wire_timing(design).packet_cycles; lacking > 0) {
    const int64_t least = in_cycles(design, link.latency_ns) + lacking;
    refuse_rtl(fmt::format("link.latency_ns is {:g}", link.latency_ns),
               fmt::format("no less than the {} cycles of its ports", least),
               fmt::format("--set link.latency_ns={:g}", std::ceil(1e3 * static_cast<double>(least) / arch.clock_mhz)));
  }
  if (arch.die.group > 1) check_group(design);
  for (int stage = 0; stage < std::ssize(design.stages); ++stage) {
    if (sends_waves(design, stage)) check_hand_over(design, stage);
  }
}

WireTiming wire_timing(const Design& design) {
  const int64_t latency = in_cycles(design, design.arch.link.latency_ns);
  const int64_t packet = latency - (design.arch.die.group > 1 ? kCollectiveCycles : kWaveCycles);
  return {.packet_cycles = packet, .sideband_cycles = 2 * latency - packet - kCreditLoopCycles};
}

int64_t sent_format_bits(const Design& design, int instruction) {
  const std::vector<Instruction>& steps = design.program.instructions;
  const int stage = stage_of(design, instruction);
  Format format = kUnsent;
  if (instruction + 1 == design.stages[stage].end_instruction) {
    if (sends_waves(design, stage)) format = kAsValues;
  } else if (is_built_collective(steps[instruction + 1])) {
    format = format_of(design, steps[instruction + 1]);
  }
  return int64_t{format} << kFormatLsb;
}

RtlParameters pair_parameters(const Design& design) {
  const auto far = std::ranges::find(design.stages, 1, &Stage::die);
  return {{"Credits", design.arch.link.credits},
          {"RetryCycles", in_cycles(design, design.arch.link.retry_ns) + kCreditLoopCycles - kRefusalLoopCycles},
          {"FarStage", far == design.stages.end() ? 0 : far - design.stages.begin()}};
}

RtlParameters stage_links_parameters(const Design& design, int stage) {
  const Program& program = design.program;
  RtlParameters parameters;
  for (const char* name : {"Role", "PacketBytes", "Values", "TokenBytes", "Candidates", "HeadShare", "Reductions",
                           "SumBitsA", "SumBitsB", "Wires", "ConfirmCycles"}) {
    parameters[name] = 0;
  }
  if (const Instruction* gather = first_with(design, stage, Opcode::kAllGather)) {
    parameters["Role"] = kRunsCollectives;
    parameters["Values"] = program.buffers[gather->output].width;
    parameters["Candidates"] = design.arch.sampler.candidates;
    parameters["HeadShare"] = first_with(design, stage, Opcode::kHead)->share;
    parameters["Reductions"] = std::ranges::count(program.instructions, Opcode::kAllReduce, &Instruction::opcode);
    const std::vector<int> widths = narrow_widths(design);
    parameters["SumBitsA"] = widths.empty() ? kWideBits : widths.front();
    parameters["SumBitsB"] = widths.empty() ? kWideBits : widths.back();
    parameters["Wires"] = gather->timing.wires;
    if (design.arch.link.bit_error_rate > 0) parameters["ConfirmCycles"] = wire_timing(design).sideband_cycles;
  } else if (sends_waves(design, stage)) {
    parameters["Role"] = kSendsWaves;
    parameters["Values"] = program.buffers[design.instructions_of(stage).back().output].width;
    parameters["TokenBytes"] = sent_token_bytes(design, design.stages[stage]);
  } else if (design.stages[stage].send_link_bytes > 0) {
    parameters["Role"] = kSendsTokens;
  }
  if (parameters["Role"] != kNoRole) parameters["PacketBytes"] = design.arch.link.packet_bytes;
  return parameters;
}

// A word for each row of each all-reduce's result, with a factor and a bias for each lane.
void write_collective_rom(const Design& design, const Rom& rom, int stage, const RomSink& sink) {
  if (first_with(design, stage, Opcode::kAllReduce) == nullptr) return;
  HexFile file(sink, "sum_factors");
  for (const Instruction& step : design.instructions_of(stage)) {
    if (step.opcode != Opcode::kAllReduce) continue;
    const PackedMatrix& matrix = rom.matrix((&step - 1)->constant);
    for (int row = 0; row < matrix.rows; ++row) {
      file.add(matrix.factors[row].multiplier, kMultiplierBits).add(matrix.factors[row].shift, kShiftBits);
      file.add(matrix.biases.empty() ? 0 : matrix.biases[row], kBiasBits);
      if ((row + 1) % design.arch.vector.width == 0) file.end_word();
    }
  }
  file.finish();
}

}  // namespace hardwire
