// Serves a load on one card or many. Each card is the whole SystemC machine, driven by the runtime's own engine.
#pragma once

#include "models/image/design.h"
#include "models/workload/arrivals.h"
#include "tools/serving/plan.h"
#include "tools/serving/served.h"

namespace hardwire {

class Timeline;

// Whether a card can serve the request: it is neither empty nor too long.
bool fits(const Design& design, const Arrival& arrival);

// The mean lengths of the requests that fit, with as much cached as repeats. An operator knows these means, but not the
// length of any one reply before it ends.
Workload mean_request(const Design& design, const Arrivals& arrivals);

// A request goes, as it arrives, to the card with the fewest outstanding tokens, less those of its prompt that the
// card has cached. With plan.cards of kAuto the load is
// run several times, on `least_cards` or more, and an InputError says so if no number of cards meets the budget. A
// timeline records the first card.
Served serve_load(const Design& design, const Arrivals& arrivals, const ServingPlan& plan, Timeline* timeline = nullptr,
                  int least_cards = 1);

}  // namespace hardwire
