#include "models/timing/segments.h"

#include <array>
#include <map>

#include "models/timing/causes.h"
#include "models/timing/kv_stream.h"

namespace hardwire {
namespace {

// All that a unit and the sequencer read of an instruction, to time it and to give its cycles a cause.
std::array<int, 16> timed_fields(const Instruction& one, const KvStream& stream) {
  const Timing& timing = one.timing;
  return {timing.work,        timing.per_kv_row,
          timing.pipeline,    timing.wires,
          timing.busy,        static_cast<int>(one.unit),
          cause_of_work(one), one.waits,
          one.only_to_sample, one.routed(),
          one.window,         one.chunked,
          one.top_positions,  one.link_bytes,
          stream.serves(one), crosses_links(one.opcode)};
}

std::vector<Segment> cut(const std::vector<Instruction>& instructions, const Stage& stage, const KvStream& stream) {
  std::vector<Segment> segments;
  for (int index = stage.first_instruction; index < stage.end_instruction; ++index) {
    const Instruction& one = instructions[index];
    const auto continues = [&](const Segment& segment) {
      const Instruction& first = instructions[segment.first];
      return one.layer == first.layer && one.only_to_sample == first.only_to_sample && !crosses_links(one.opcode) &&
             (segment.routed || !one.routed());
    };
    if (segments.empty() || !continues(segments.back())) segments.push_back({.first = index, .routed = one.routed()});
    segments.back().end = index + 1;
    if (one.unit == Unit::kAttention || stream.serves(one)) segments.back().attentions.push_back(&one);
  }
  return segments;
}

}  // namespace

std::vector<std::vector<Segment>> segments_of(const Design& design) {
  const std::vector<Instruction>& instructions = design.program.instructions;
  const KvStream stream(design);
  std::map<std::vector<std::array<int, 16>>, int> kinds;
  std::vector<std::vector<Segment>> by_stage;
  for (const Stage& stage : design.stages) {
    std::vector<Segment>& segments = by_stage.emplace_back(cut(instructions, stage, stream));
    const Segment* next = nullptr;
    for (auto segment = segments.rbegin(); segment != segments.rend(); next = &*segment++) {
      std::vector<std::array<int, 16>> fields;
      for (int index = segment->first; index < segment->end; ++index)
        fields.push_back(timed_fields(instructions[index], stream));
      segment->kind = kinds.try_emplace(std::move(fields), kinds.size()).first->second;
      const bool is_alone = segment->routed || crosses_links(instructions[segment->first].opcode);
      if (next != nullptr && next->kind == segment->kind && !is_alone) segment->repeats = next->repeats + 1;
    }
  }
  return by_stage;
}

}  // namespace hardwire
