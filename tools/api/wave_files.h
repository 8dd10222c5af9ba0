// The files of --waves. Verilator writes them by name, seeks in them and ignores errors, so it gets a temporary folder.
#pragma once

#include <filesystem>
#include <memory>

#include "models/support/output.h"
#include "models/support/temp_folder.h"

namespace hardwire::api {

OutputKind waves_output();

class WaveFiles {
 public:
  WaveFiles() = default;
  WaveFiles(WaveFiles&&) = default;
  // Publishes the files, which the models must have closed. It does so after a failed run too, as waves show why.
  ~WaveFiles() noexcept(false);

  // The name to give the models, which may make several names of it.
  std::filesystem::path begin(const std::filesystem::path& target);
  // Once the models have opened their files, checks the place of each.
  void check();

 private:
  std::filesystem::path target_of(const std::filesystem::path& file) const;
  void publish() const;

  std::filesystem::path target_;
  std::unique_ptr<TempFolder> scratch_;
  bool is_checked_ = false;
};

}  // namespace hardwire::api
