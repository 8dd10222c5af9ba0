// The work that a workload makes, in closed form.
#pragma once

#include "models/image/design.h"
#include "models/timing/performance.h"

namespace hardwire {

// One token at each of `count` positions, of which `sampling` go through the head.
Activity run_of_tokens(const Design& design, int first, int count, double sampling, int run, int users);

// The activity of one request, while `users` run at once. The number of waves depends on the other requests, and is
// left at 0.
struct RequestActivity {
  RequestActivity(const Design& design, const Workload& request, int users);

  Activity prompt, reply;

  Activity whole() const { return Activity(prompt) += reply; }
};

}  // namespace hardwire
