// What a calibration has finished, kept on disk so that an interrupted calibration can resume.
#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/quantize/quantize.h"
#include "models/support/temp_folder.h"

namespace hardwire {

// Holds named records, each of some vectors of plain values. A record that is damaged, or that was made from another
// model, seed or calibration text, counts as absent. The folder is made with its first record, and without
// options.work_folder it is temporary.
class WorkFolder {
 public:
  WorkFolder(const Model& model, const QuantizeOptions& options);

  // Whether this calibration would take up all the work under options.work_folder.
  bool resumes_all() const;

  // Waits for other processes that share the folder, so that only one of them measures and the others read its results.
  using Lock = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;
  Lock lock() const;

  void save_text(std::string_view text) const;  // For a person, or another quantiser, to read.
  void remove(const std::string& name) const;

  template <typename... T>
  void save(const std::string& name, const std::vector<T>&... parts) const {
    std::string record;
    (append(record, parts), ...);
    write(name, record);
  }

  // Changes nothing unless the record is there.
  template <typename... T>
  bool load(const std::string& name, std::vector<T>&... parts) const {
    const std::optional<std::string> record = read(name);
    if (!record) return false;
    std::string_view rest = *record;
    (take(rest, parts), ...);
    return true;
  }

 private:
  template <typename T>
  static void append(std::string& record, const std::vector<T>& part) {
    const size_t size = part.size() * sizeof(T);
    record.append(reinterpret_cast<const char*>(&size), sizeof size);
    record.append(reinterpret_cast<const char*>(part.data()), size);
  }

  template <typename T>
  static void take(std::string_view& rest, std::vector<T>& part) {
    size_t size = 0;
    rest.remove_prefix(rest.copy(reinterpret_cast<char*>(&size), sizeof size));
    part.resize(size / sizeof(T));
    rest.remove_prefix(rest.copy(reinterpret_cast<char*>(part.data()), size));
  }

  void create() const;
  void write(const std::string& name, std::string& record) const;
  std::optional<std::string> read(const std::string& name) const;

  std::optional<TempFolder> temporary_;
  std::filesystem::path folder_;
};

}  // namespace hardwire
