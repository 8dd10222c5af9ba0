// The ROMs' built-in self-test, on a card that no driver has open.
#pragma once

#include <cstdint>

#include "models/image/design.h"
#include "runtime/bus/bus.h"

namespace hardwire {

// Runs the test, which may take `cycles` of the card's clock. Throws CardError unless it gives `signature`.
void check_roms(Bus& bus, const Design& design, uint32_t signature, int64_t cycles);

}  // namespace hardwire
