#include "compiler/quantize/work_folder.h"

#include <fmt/core.h>
#include <sys/file.h>

#include <algorithm>
#include <set>

#include "models/checkpoint/checkpoint.h"
#include "models/support/error.h"
#include "models/support/file.h"
#include "models/support/hash.h"

namespace hardwire {
namespace fs = std::filesystem;
namespace {

// Raise this number with any change to what a record holds, or to how it is computed.
constexpr int kRecordVersion = 5;

std::string digest_inputs(const Model& model, const QuantizeOptions& options) {
  std::string inputs = fmt::format("{} {} {}", kRecordVersion, options.seed, options.tokens);
  if (!options.moves_biases) inputs += " for adapters";
  if (options.calibration) inputs += hash_text(options.calibration->text);
  if (model.source) inputs += model.config + Checkpoint(model).check_values();
  if (model.folder.empty()) return hash_text(inputs);
  for (const fs::path& file : std::set<fs::path>(fs::directory_iterator(model.folder), {})) {
    const bool is_input = file.extension() == ".safetensors" || file.extension() == ".json";
    if (is_input && fs::is_regular_file(file)) inputs += file.filename().string() + hash_file(file);
  }
  return hash_text(inputs);
}

}  // namespace

WorkFolder::WorkFolder(const Model& model, const QuantizeOptions& options)
    : folder_(options.work_folder.empty() ? temporary_.emplace().path()
                                          : options.work_folder / digest_inputs(model, options)) {}

bool WorkFolder::resumes_all() const {
  return std::ranges::all_of(fs::recursive_directory_iterator(folder_.parent_path()), [&](const auto& entry) {
    return entry.is_directory() || entry.path().parent_path() == folder_;
  });
}

WorkFolder::Lock WorkFolder::lock() const {
  create();
  Lock file(std::fopen(folder_.c_str(), "re"), std::fclose);
  if (file) flock(fileno(file.get()), LOCK_EX);  // Where locks fail, work is only done twice.
  return file;
}

void WorkFolder::save_text(std::string_view text) const {
  create();
  write_file(folder_ / "text.txt", text);
}

void WorkFolder::remove(const std::string& name) const { fs::remove(folder_ / name); }

void WorkFolder::create() const {
  std::error_code error;
  fs::create_directories(folder_, error);
  if (error) throw InputError(fmt::format("cannot create {}: {}", folder_.string(), error.message()));
}

void WorkFolder::write(const std::string& name, std::string& record) const {
  create();
  record += hash_text(record);
  write_file(folder_ / name, record);
}

std::optional<std::string> WorkFolder::read(const std::string& name) const {
  if (!fs::is_regular_file(folder_ / name)) return std::nullopt;
  const MappedFile file(folder_ / name);
  const std::string_view record = file.text().substr(0, file.text().size() - hash_text("").size());
  if (file.text().substr(record.size()) != hash_text(record)) return std::nullopt;
  return std::string(record);
}

}  // namespace hardwire
