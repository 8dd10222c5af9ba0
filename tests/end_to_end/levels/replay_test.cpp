// The cycle level replays what repeats. It must give what it gives with every transaction and packet simulated.
#include <gtest/gtest.h>

#include "tests/end_to_end/levels/random_trial.h"
#include "tests/support/variable.h"
#include "tools/measure/simulate.h"

namespace hardwire::testing {
namespace {

// Every token's request and time, and then every count.
std::vector<double> trace_of(const RandomTrial& trial, const char* plain) {
  const Variable mode("HARDWIRE_PLAIN", plain);
  std::vector<double> trace;
  const Performance done = simulate(trial.design, trial.workload, {.listener = [&](const Output& output) {
                                      trace.push_back(static_cast<double>(output.request));
                                      trace.push_back(static_cast<double>(output.time.count()));
                                    }});
  trace.insert(trace.end(), done.tpot_by_cause_us->begin(), done.tpot_by_cause_us->end());
  const Activity& activity = *done.activity;
  trace.insert(trace.end(), {activity.waves, activity.link_bytes, activity.kv_memory_bytes, activity.pcie_bytes});
  return trace;
}

TEST(Replay, ChangesNoTokensTimeByAPicosecond) {
  for (int seed = 0; seed < 150; ++seed) {
    RandomTrial trial = TrialDraw(seed).trial();
    Workload& workload = trial.workload;
    workload = {workload.input_tokens % 150 + 1, workload.output_tokens % 60 + 2, workload.users % 12 + 1,
                1 + seed % 2};
    if (workload.input_tokens + workload.output_tokens > trial.design.arch.kv.tokens) continue;
    EXPECT_TRUE(trace_of(trial, "0") == trace_of(trial, "1")) << "seed " << seed << ": " << trial.description;
  }
}

}  // namespace
}  // namespace hardwire::testing
