// Figures that others have published, from models/presets/published.
#pragma once

#include <string>
#include <vector>

#include "models/timing/performance.h"

namespace hardwire {

struct Published {
  std::string key;   // The file, then the entry: "hc1.area_mm2".
  std::string name;  // For people.
  double value = 0;
  double low = 0, high = 0;  // The range, if reports differ. Otherwise both equal `value`.
  std::string unit;
  std::string grade;  // With an asterisk if it was read second-hand.
  std::string source;
  Workload workload;  // The workload that the figure was measured on, as nearly as is known.
};

// One file's figures, in order. "llama-3.1-8b" has one user's rate with that model on each of several systems.
std::vector<Published> published_in(const std::string& file);
Published published(const std::string& key);

}  // namespace hardwire
