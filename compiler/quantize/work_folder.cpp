#include "compiler/quantize/work_folder.h"

#include <fmt/core.h>

#include <set>

#include "models/checkpoint/checkpoint.h"
#include "models/support/error.h"
#include "models/support/file.h"
#include "models/support/hash.h"

namespace hardwire {
namespace fs = std::filesystem;
namespace {

// Raise this number with any change to what a record holds, or to how it is computed.
constexpr int kRecordVersion = 3;

std::string digest_inputs(const Model& model, const QuantizeOptions& options) {
  std::string inputs = fmt::format("{} {}", kRecordVersion, options.seed);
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

std::string search_record(const Architecture& arch) {
  return fmt::format("trial.{}.{}.{}", arch.weights.bits, arch.weights.high_bits, arch.weights.code_bits);
}

WorkFolder::WorkFolder(const Model& model, const QuantizeOptions& options) {
  if (!options.work_folder.empty()) folder_ = options.work_folder / digest_inputs(model, options);
}

bool WorkFolder::resumes_all(const Architecture& arch) const {
  const std::string own = search_record(arch) + ".";
  for (const auto& entry : fs::recursive_directory_iterator(folder_.parent_path())) {
    if (entry.is_directory()) continue;
    const std::string name = entry.path().filename().string() + ".";
    if (entry.path().parent_path() != folder_ || (name.starts_with("trial.") && !name.starts_with(own))) return false;
  }
  return true;
}

void WorkFolder::write(const std::string& name, std::string& record) const {
  std::error_code error;
  fs::create_directories(folder_, error);
  if (error) throw InputError(fmt::format("cannot create {}: {}", folder_.string(), error.message()));
  record += hash_text(record);
  write_file(folder_ / name, record);
}

std::optional<std::string> WorkFolder::read(const std::string& name) const {
  if (folder_.empty() || !fs::is_regular_file(folder_ / name)) return std::nullopt;
  const MappedFile file(folder_ / name);
  const std::string_view record = file.text().substr(0, file.text().size() - hash_text("").size());
  if (file.text().substr(record.size()) != hash_text(record)) return std::nullopt;
  return std::string(record);
}

}  // namespace hardwire
