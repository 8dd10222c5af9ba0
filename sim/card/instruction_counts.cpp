#include "sim/card/instruction_counts.h"

#include <map>
#include <tuple>

namespace hardwire {

InstructionCounts::InstructionCounts(const Program& program) {
  std::map<std::tuple<bool, bool, int, bool, int>, size_t> known;
  for (const Instruction& one : program.instructions) {
    const auto [entry, is_new] = known.try_emplace(
        {one.only_to_sample, one.unit == Unit::kAttention, one.window, one.chunked, one.top_positions}, known.size());
    if (is_new) counters_.push_back({&one, {}});
    counter_of_.push_back(entry->second);
  }
}

void InstructionCounts::add(const Wave& wave) {
  for (auto& [instruction, counts] : counters_) {
    for (const WaveToken& token : wave) {
      if (!token.runs(*instruction)) continue;
      ++counts.tokens;
      if (instruction->unit == Unit::kAttention) counts.kv_positions += instruction->positions_read(token.position);
    }
  }
}

std::vector<Activity::Counts> InstructionCounts::by_instruction() const {
  std::vector<Activity::Counts> counts;
  counts.reserve(counter_of_.size());
  for (const size_t counter : counter_of_) counts.push_back(counters_[counter].counts);
  return counts;
}

}  // namespace hardwire
