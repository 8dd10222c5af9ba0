// Measures accuracy in a sweep. Mapping never changes a value, so accuracy depends only on the weight and KV widths.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "models/checkpoint/model.h"
#include "models/settings/architecture.h"
#include "tools/sweep/sweep_file.h"

namespace hardwire::sweep {

class AccuracyEvaluator {
 public:
  // Checks that the model has usable weights, and reads the text. `kv_bits` are all the widths that will be asked for.
  AccuracyEvaluator(Model model, const AccuracySettings& settings, std::set<int> kv_bits);

  static std::vector<std::string> result_keys();
  // Whether a chip with this architecture has exact values, and so an accuracy.
  static bool covers(const Architecture& arch);

  // Two architectures have the same identity if and only if one call of measure() gives the accuracy of both.
  std::string identity(const Architecture& arch) const;

  // Quantises once, into `folder`, and evaluates at each KV width. All widths share the folder `calibrations`.
  Record measure(const Architecture& arch, const std::filesystem::path& folder,
                 const std::filesystem::path& calibrations) const;

  // Picks the results for `arch`'s KV width from a record that measure() returned.
  static Cells results(const Record& record, const Architecture& arch);

 private:
  Model model_;
  bool calibrated_;
  std::set<int> kv_bits_;
  std::vector<std::vector<int>> windows_;
  std::string digest_;
};

}  // namespace hardwire::sweep
