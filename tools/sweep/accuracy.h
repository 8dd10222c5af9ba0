// The accuracy of a model's chips. Mapping never changes a value, so it depends only on the widths of weights and KV.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "models/checkpoint/model.h"
#include "models/settings/architecture.h"
#include "tools/sweep/sweep_file.h"

namespace hardwire::sweep {

class AccuracyStudy {
 public:
  // Checks that the model has usable weights, and reads the text. `kv_bits` are all the widths that will be asked for.
  AccuracyStudy(Model model, const AccuracySettings& settings, std::set<int> kv_bits);

  static std::vector<std::string> result_keys();
  // Whether such a chip has exact values.
  static bool covers(const Architecture& arch);

  // The same for two architectures if and only if one run of measure() serves both.
  std::string identity(const Architecture& arch) const;

  // Quantises once, into `folder`, and evaluates at each KV width.
  Record measure(const Architecture& arch, const std::filesystem::path& folder) const;

  // The results in such a record that belong to `arch`.
  static Cells results(const Record& record, const Architecture& arch);

 private:
  Model model_;
  bool calibrated_;
  std::set<int> kv_bits_;
  std::vector<std::vector<int>> windows_;
  std::string digest_;
};

}  // namespace hardwire::sweep
