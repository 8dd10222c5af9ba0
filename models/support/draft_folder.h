// A folder that is written under another name, and takes its place only when it is whole.
#pragma once

#include <filesystem>

namespace hardwire {

// The draft lies in a hidden folder beside the target, which one process holds at a time.
class DraftFolder {
 public:
  // Throws unless a folder that is not empty may be destroyed.
  using Check = void (*)(const std::filesystem::path& folder);

  // The target must be free, an empty folder, or a folder that passes `check`, both now and when it is replaced.
  DraftFolder(const std::filesystem::path& target, Check check);
  ~DraftFolder();
  DraftFolder(const DraftFolder&) = delete;
  DraftFolder& operator=(const DraftFolder&) = delete;

  // Empty at first.
  std::filesystem::path path() const { return hidden_ / "draft"; }

  // For whatever lets a later attempt resume. It outlives a failure or a kill, and may not exist yet.
  std::filesystem::path work_folder() const { return hidden_ / "work"; }

  // Swaps the draft with whatever is at the target, in one step, and removes the old contents and the work folder.
  void publish();

 private:
  void check_target() const;

  std::filesystem::path target_, hidden_;
  Check check_;
  int lock_ = -1;
};

}  // namespace hardwire
