// A compiled design of four layers, for tests of its power.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "compiler/emit/compile.h"
#include "models/physical/power.h"
#include "models/timing/performance.h"

namespace hardwire {

using Settings = std::vector<std::string>;

#define EXPECT_WITHIN(share, actual, expected) EXPECT_NEAR(actual, expected, (share) * (expected))

inline Design small_design(const Settings& settings = {}, int window = 0) {
  Model model = open_model("smollm2-135m");
  model.shape.layers = 4;
  model.shape.windows = {0, window, 0, window};
  return lower(model, default_architecture(settings));
}

inline Power power_in(const Design& design, const Performance& run) {
  return power_of(design, run.activity.value(), run.simulated_s);
}

inline const std::vector<Settings>& arrangements() {
  static const std::vector<Settings> all = {{"fabric.stages=2"},
                                            {"die.count=2", "die.group=1"},
                                            {"die.count=6", "die.group=3"},
                                            {"die.count=4", "die.group=1", "kv.separate_dies=true"},
                                            {"die.count=6", "die.group=3", "die.separate_prefill=true"}};
  return all;
}

}  // namespace hardwire
