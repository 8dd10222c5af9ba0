// The one writer of the files and folders that a user names. An output replaces only nothing, something empty, or an
// earlier output of its kind. It does so whole or not at all, and keeps the permissions of what it replaces.
//
// A link stays, and the rule applies to what it leads to. A pipe, a character device, and the file behind standard
// output or standard error have nothing to replace, and take a file's bytes as they come.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace hardwire {

struct OutputKind {
  // Says why the file or folder, which is not empty, holds more than an earlier output: "it is not a timeline".
  // An empty answer lets it be replaced.
  std::function<std::string(const std::filesystem::path&)> objection;
  bool is_folder = false;
  bool resumes = false;  // Its writer answers for what DraftOutput::work_folder() holds. Other kinds keep away.
};

// A kind of file that is known by its bytes. `name` is such as "a timeline".
OutputKind file_kind(const std::string& name, const std::function<bool(std::string_view)>& recognises);

// Throws the InputError that writing would, and changes nothing. Call it before long work.
void check_output(const std::filesystem::path& target, const OutputKind& kind);

void write_output(const std::filesystem::path& target, const OutputKind& kind, std::string_view contents);

// Whether writing `output` would replace `other` or a folder above it, by any spelling or link. Neither need exist.
bool would_replace(const std::filesystem::path& output, const std::filesystem::path& other);

// An output in the making. It lies in `.NAME.unfinished` beside the target, a folder that only its owner can enter and
// that one process holds at a time. The target is checked now, and again when it is replaced.
class DraftOutput {
 public:
  DraftOutput(const std::filesystem::path& target, OutputKind kind);
  ~DraftOutput();
  DraftOutput(const DraftOutput&) = delete;
  DraftOutput& operator=(const DraftOutput&) = delete;

  // Adds to a file.
  void append(std::string_view bytes);

  // The folder to fill, empty at first.
  std::filesystem::path path() const { return hidden_ / "draft"; }

  // For whatever lets a later attempt resume. It outlives a failure or a kill, and may not exist yet.
  std::filesystem::path work_folder() const { return hidden_ / "work"; }

  // Puts the draft at the target in one step, and removes the old contents and the work folder.
  void publish();

 private:
  struct Descriptor {
    int number = -1;
    ~Descriptor();
  };

  void hold_hidden_folder();

  std::filesystem::path given_, target_, hidden_;  // A stream has only the first.
  OutputKind kind_;
  Descriptor lock_, file_;
};

}  // namespace hardwire
