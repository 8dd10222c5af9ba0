// Prepares an attention's keys for the cache.
#pragma once

#include "compiler/interpret/interpreter.h"

namespace hardwire {

// Adds the offsets of the keys, and the factors that move between keys and queries. The trace is of sequences of
// `length` tokens.
void balance_keys(const CheckpointNetwork& network, const Step& attention, const Trace& trace, int length,
                  Balance& balance);

}  // namespace hardwire
