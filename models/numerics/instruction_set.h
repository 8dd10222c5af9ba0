// The instruction sets that the host's kernels are written for. All give the same bits.
#pragma once

#include <string_view>

namespace hardwire {

enum class InstructionSet { kPortable, kAvx2, kAvx512Vnni };

bool is_supported(InstructionSet set);  // By this computer.
InstructionSet best_instruction_set();
std::string_view to_string(InstructionSet set);

}  // namespace hardwire
