#include "tools/api/wave_files.h"

#include <exception>

#include "models/support/error.h"
#include "models/support/file.h"
#include "models/support/progress.h"

namespace hardwire::api {
namespace fs = std::filesystem;
namespace {

// GTKWave's fstapi.c writes sections, each with a type and a big-endian length: the header first, the hierarchy last.
bool is_whole_fst(std::string_view bytes) {
  constexpr size_t kWriterOffset = 74, kLengthBytes = 8;
  constexpr char kHeader = 0, kHierarchyLz4 = 6, kHierarchyLz4Twice = 7;
  // Other simulators put their own name there, and Verilator leaves the library's.
  if (bytes.size() < kWriterOffset || bytes[0] != kHeader || !bytes.substr(kWriterOffset).starts_with("fstWriter"))
    return false;
  char type = kHeader;
  while (bytes.size() > kLengthBytes) {
    type = bytes[0];
    uint64_t length = 0;
    for (const unsigned char byte : bytes.substr(1, kLengthBytes)) length = length << 8 | byte;
    if (length < kLengthBytes || length >= bytes.size()) return false;
    bytes.remove_prefix(1 + length);
  }
  return bytes.empty() && (type == kHierarchyLz4 || type == kHierarchyLz4Twice);
}

// The FST library keeps a temporary file beside each open waveform.
bool is_library_temporary(const fs::path& file) { return file.extension() == ".hier"; }

}  // namespace

OutputKind waves_output() { return file_kind("an FST file from --waves", is_whole_fst); }

fs::path WaveFiles::begin(const fs::path& target) {
  target_ = target;
  scratch_ = std::make_unique<TempFolder>();
  return *scratch_ / "waves";
}

// A model names its file "waves" plus a suffix. The suffix goes before the target's extension.
fs::path WaveFiles::target_of(const fs::path& file) const {
  if (fs::is_other(target_)) return target_;  // No file belongs beside /dev/null.
  const std::string suffix = file.filename().string().substr(std::string_view("waves").size());
  return target_.parent_path() / (target_.stem().string() + suffix + target_.extension().string());
}

void WaveFiles::check() {
  if (!scratch_) return;
  for (const fs::path& file : fs::directory_iterator(scratch_->path())) {
    if (!is_library_temporary(file)) check_output(target_of(file), waves_output());
  }
  is_checked_ = true;
}

void WaveFiles::publish() const {
  for (const fs::path& file : fs::directory_iterator(scratch_->path())) {
    if (is_library_temporary(file)) continue;
    const MappedFile waves(file);
    if (!is_whole_fst(waves.text())) {
      throw InputError("cannot write " + target_of(file).string() + ": its draft was cut short",
                       "make room in " + scratch_->path().parent_path().string() + ", or set TMPDIR");
    }
    write_output(target_of(file), waves_output(), waves.text());
  }
}

WaveFiles::~WaveFiles() noexcept(false) {
  if (!scratch_ || !is_checked_) return;
  const bool run_failed = std::uncaught_exceptions() > 0;
  try {
    publish();
  } catch (const std::exception& error) {
    if (!run_failed) throw;
    warn(error.what());
  }
}

}  // namespace hardwire::api
