// Chooses kernels at run time.
#include "models/numerics/kernels.h"

#include <string>

#include "models/support/error.h"

namespace hardwire {

bool is_supported(InstructionSet set) {
#ifdef __x86_64__
  if (set == InstructionSet::kAvx2) return __builtin_cpu_supports("avx2");
  if (set == InstructionSet::kAvx512Vnni) {
    return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vnni");
  }
#endif
  return set == InstructionSet::kPortable;
}

InstructionSet best_instruction_set() {
  for (const InstructionSet set : {InstructionSet::kAvx512Vnni, InstructionSet::kAvx2}) {
    if (is_supported(set)) return set;
  }
  return InstructionSet::kPortable;
}

std::string_view to_string(InstructionSet set) {
  constexpr std::array kNames = {"portable", "avx2", "avx512_vnni"};
  return kNames.at(static_cast<int>(set));
}

const Kernels& kernels_for(InstructionSet set) {
  if (!is_supported(set)) throw InputError("this computer cannot run the " + std::string(to_string(set)) + " kernels");
  static constexpr Kernels kKernels[] = {
      {portable::multiply_panel, portable::weigh_values},
#ifdef __x86_64__
      {avx2::multiply_panel, avx2::weigh_values},
      {avx512::multiply_panel, avx2::weigh_values},
#endif
  };
  return kKernels[static_cast<int>(set)];
}

}  // namespace hardwire
