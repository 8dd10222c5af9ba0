#include "models/image/features.h"

#include <utility>

namespace hardwire {
namespace {

constexpr const char* kSharedConstants = "shared_constants";
constexpr const char* kTensorSlices = "tensor_slices";

std::string op_feature(const char* name) { return std::string("op:") + name; }
std::string state_feature(const char* kind) { return std::string("state:") + kind; }
std::string memory_feature(const char* name) { return std::string("memory:") + name; }

}  // namespace

std::set<std::string> required_features(const Program& program) {
  std::set<std::string> features;
  std::set<std::pair<ConstantKind, int>> weights_used;
  for (const Instruction& instruction : program.instructions) {
    const OpInfo& op = op_info(instruction.opcode);
    features.insert(op_feature(op.name));
    const bool has_weights = instruction.constant >= 0 && op.constant != ConstantKind::kRopeTable;
    if (has_weights && !weights_used.emplace(op.constant, instruction.constant).second)
      features.insert(kSharedConstants);
  }
  const auto add_memory = [&](Memory memory) {
    features.insert(memory_feature(kMemoryNames[static_cast<int>(memory)]));
  };
  const auto add_constant = [&](const auto& constant) {
    add_memory(constant.memory);
    if (constant.from.first_row > 0 || constant.from.first_column > 0) features.insert(kTensorSlices);
  };
  std::ranges::for_each(program.matrices, add_constant);
  std::ranges::for_each(program.gains, add_constant);
  for (const State& state : program.states) {
    add_memory(state.memory);
    features.insert(state_feature(State::kKindNames[static_cast<int>(state.kind)]));
  }
  return features;
}

std::set<std::string> supported_features() {
  std::set<std::string> features = {kSharedConstants, kTensorSlices};
  for (const OpInfo& op : kOps) features.insert(op_feature(op.name));
  for (const char* kind : State::kKindNames) features.insert(state_feature(kind));
  for (const char* name : kMemoryNames) features.insert(memory_feature(name));
  return features;
}

}  // namespace hardwire
