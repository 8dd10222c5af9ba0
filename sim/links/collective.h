// Runs the phases of a collective as messages.
#pragma once

#include "sim/links/transport.h"

namespace hardwire {

// Network::start describes the arguments.
void start_collective(Transport& transport, Collective kind, int first_die, int64_t bytes,
                      std::vector<Transport::Words> values, LinkCounters& counters,
                      std::function<void(std::vector<Transport::Words>)> done);

}  // namespace hardwire
