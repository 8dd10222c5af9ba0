// What a calibration has finished, kept on disk so that an interrupted calibration can resume.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/quantize/quantize.h"

namespace hardwire {

// The name of the recipe search's record. It includes the settings that the search depends on.
std::string search_record(const Architecture& arch);

// Holds named records, each of some vectors of plain values. A record that is damaged, or that was made from another
// model, seed or calibration text, counts as absent. The folder is made with its first record, and without
// options.work_folder nothing is kept.
class WorkFolder {
 public:
  WorkFolder(const Model& model, const QuantizeOptions& options);

  // Whether a calibration for `arch` would take up all the work under options.work_folder.
  bool resumes_all(const Architecture& arch) const;

  template <typename... T>
  void save(const std::string& name, const std::vector<T>&... parts) const {
    if (folder_.empty()) return;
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

  void write(const std::string& name, std::string& record) const;
  std::optional<std::string> read(const std::string& name) const;

  std::filesystem::path folder_;
};

}  // namespace hardwire
