// The FST files of --waves. Verilator opens files by name, seeks in them and ignores write errors, so it writes to a
// temporary folder, and the finished files are then checked and copied to their targets.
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
  // Publishes the files, which the models must have closed. A failed run publishes too: the waves show why.
  ~WaveFiles() noexcept(false);

  // Returns the file name to give the Verilated models. Several models each add their own suffix to it.
  std::filesystem::path begin(const std::filesystem::path& target);
  // Checks that each file's target may be written. Call it after the models have opened their files.
  void check();

 private:
  std::filesystem::path target_of(const std::filesystem::path& file) const;
  void publish() const;

  std::filesystem::path target_;
  std::unique_ptr<TempFolder> scratch_;
  bool is_checked_ = false;
};

}  // namespace hardwire::api
