// Writes every file and folder that a user names as an output. So that a mistyped name cannot destroy work, the target
// must be absent, empty, or an earlier output of the same kind. Replacement is atomic and keeps the old permissions.
//
// A symbolic link is followed, and the rule applies to its destination. A pipe, a character device, and the file behind
// standard output or standard error are not replaced: the bytes are streamed to them.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace hardwire {

struct OutputKind {
  // Given a target that is not empty, returns why it must not be replaced, such as "it is not a timeline". Returns an
  // empty string if the target is an earlier output of this kind.
  std::function<std::string(const std::filesystem::path&)> objection;
  bool is_folder = false;
  bool resumes = false;  // The writer uses DraftOutput::work_folder(). Other kinds refuse a target that has one.
};

// A kind of file that `recognises` identifies from its contents. `name`, such as "a timeline", appears in errors.
OutputKind file_kind(const std::string& name, const std::function<bool(std::string_view)>& recognises);

// Whether `path` exists and is a file or a folder with something in it.
bool is_nonempty(const std::filesystem::path& path);

// Throws the InputError that write_output would throw, without writing. Call it before long work, to fail early.
void check_output(const std::filesystem::path& target, const OutputKind& kind);

void write_output(const std::filesystem::path& target, const OutputKind& kind, std::string_view contents);

// Whether writing `output` would replace `other` or a folder above it, by any spelling or link. Neither need exist.
bool would_replace(const std::filesystem::path& output, const std::filesystem::path& other);

// An output that is being written. The draft lies in `.NAME.unfinished` beside the target, a folder that only its owner
// can enter and that one process locks at a time. The target is checked on construction, and again by publish().
class DraftOutput {
 public:
  DraftOutput(const std::filesystem::path& target, OutputKind kind);
  ~DraftOutput();
  DraftOutput(const DraftOutput&) = delete;
  DraftOutput& operator=(const DraftOutput&) = delete;

  // For an output that is a file.
  void append(std::string_view bytes);

  // For an output that is a folder: the folder to fill, which starts empty.
  std::filesystem::path path() const { return hidden_ / "draft"; }

  // Holds the data from which a later attempt can resume. It survives a failure or a kill, and may not exist yet.
  std::filesystem::path work_folder() const { return hidden_ / "work"; }

  // Puts the draft at the target in one step, and removes the old contents and the work folder.
  void publish();

 private:
  struct Descriptor {
    int number = -1;
    ~Descriptor();
  };

  void hold_hidden_folder();

  std::filesystem::path given_, target_, hidden_;  // Only given_ is set for a pipe or a device.
  OutputKind kind_;
  Descriptor lock_, file_;
};

}  // namespace hardwire
