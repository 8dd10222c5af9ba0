// A row of the op table. isa.toml explains each column, and fills the table.
#pragma once

#include <array>

namespace hardwire {

enum class Unit;

enum class OperandKind { kNone, kWide, kBlocks, kCandidates, kAny };
enum class ConstantKind { kNone, kMatrix, kGain, kRopeTable };

inline constexpr int kMaxInputs = 5;

struct OpInfo {
  const char* name;
  Unit unit;
  std::array<OperandKind, kMaxInputs> inputs;
  int min_inputs, max_inputs;
  OperandKind result;
  ConstantKind constant;
  bool has_state, fuses_quantize, crosses_links, timed_only, may_lack_constant;
};

}  // namespace hardwire
