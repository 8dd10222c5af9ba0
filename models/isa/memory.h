// Where a constant or a state is held.
#pragma once

namespace hardwire {

enum class Memory { kRom, kSram, kOffDie };
inline constexpr const char* kMemoryNames[] = {"rom", "sram", "off_die"};

}  // namespace hardwire
