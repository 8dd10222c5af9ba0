// The work that a workload makes, in closed form.
#pragma once

#include "models/image/design.h"
#include "models/timing/performance.h"

namespace hardwire {

// The activity of one request, while `users` run at once. The number of waves depends on the other requests, and is
// left at 0.
struct RequestActivity {
  RequestActivity(const Design& design, const Workload& request, int users);

  Activity prompt, reply;

  Activity whole() const { return Activity(prompt) += reply; }
};

}  // namespace hardwire
