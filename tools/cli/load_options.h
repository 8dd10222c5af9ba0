// The options that say what a chip is asked to do, and on what server.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "models/image/image.h"
#include "models/workload/trace.h"
#include "tools/cli/command.h"
#include "tools/measure/measure.h"
#include "tools/serving/served.h"

namespace hardwire {

class Timeline;

class LoadOptions {
 public:
  struct Outcome {
    Result result;                 // With `points` for a list of users, or `requests` and `server` if served.
    std::optional<Served> served;  // For a trace, Poisson arrivals or a server.
  };

  // The lengths, --users, --fidelity, the arrivals and the server.
  std::vector<Option> options();

  // Refuses options that contradict each other. It is quick, so call it before compiling.
  void check(const std::optional<std::string>& timeline_file = {}) const;

  Outcome run(const Image& image, Timeline* timeline = nullptr) const;

  // The lengths, with the first number of users.
  Workload workload() const { return {input_tokens_, output_tokens_, users_.front()}; }
  Fidelity fidelity() const { return fidelity_ == "cycle" ? Fidelity::kCycle : Fidelity::kEstimate; }

 private:
  bool given(const std::string& name) const { return given_.contains(name); }
  bool uses_server() const;
  Trace read_requests() const;
  Outcome serve(const Image& image, Timeline* timeline) const;

  std::set<std::string> given_;
  int input_tokens_ = Workload().input_tokens, output_tokens_ = Workload().output_tokens;
  std::vector<int> users_ = {1};
  std::string fidelity_ = "cycle", time_unit_;
  std::optional<std::string> trace_file_, csv_file_;
  double time_scale_ = 1, rate_ = 0;
  int arrivals_ = 1000;
  uint64_t seed_ = 0;
  ServingPlan plan_;
  std::vector<std::string> settings_;
};

}  // namespace hardwire
