// Checks a LoadOptions and simulates that load, for `sim` and `report`. Front ends do not include this header.
#pragma once

#include <optional>
#include <vector>

#include "models/image/image.h"
#include "models/workload/trace.h"
#include "tools/api/load.h"
#include "tools/measure/measure.h"
#include "tools/serving/served.h"

namespace hardwire {
class Timeline;
}

namespace hardwire::api {

class LoadRun {
 public:
  struct Outcome {
    Result result;                 // Has `points` for a list of users, or `requests` and `server` if `served` is set.
    std::optional<Served> served;  // Set for a trace, Poisson arrivals, or any other load that needs a server.
    Performance performance;       // Of all the cards. Empty for a list of users.
  };

  // Refuses options that are out of range or that contradict each other. That is quick, so do it before compiling.
  LoadRun(LoadOptions options, bool has_timeline);

  Outcome run(const Image& image, Timeline* timeline = nullptr) const;

  // The request lengths, with the first number of users.
  const Workload& workload() const { return workload_; }
  Fidelity fidelity() const { return fidelity_; }

 private:
  Trace read_requests() const;
  Outcome run_load(const Image& image, Timeline* timeline) const;
  Outcome run_on_server(const Image& image, Timeline* timeline) const;

  LoadOptions options_;
  Workload workload_;
  std::optional<Sessions> sessions_;
  Fidelity fidelity_ = Fidelity::kCycle;
  ServingPlan plan_;
  bool uses_server_ = false;
};

}  // namespace hardwire::api
