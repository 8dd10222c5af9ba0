#include "tools/sweep/folder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <optional>
#include <vector>

#include "models/support/error.h"
#include "models/support/file.h"
#include "models/support/hash.h"

namespace hardwire::sweep {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kMagic = "hardwire-sweep ";
constexpr size_t kDigestField = 17;  // With its tab. A line opens with two: its checksum, then its key.

[[noreturn]] void fail(const fs::path& path) { throw fs::filesystem_error("", path, {errno, std::generic_category()}); }

[[noreturn]] void refuse_foreign(const fs::path& folder, std::string_view cause) {
  throw InputError(fmt::format("will not write in {}: it is not a sweep's folder, as {}", folder.string(), cause),
                   "another -o");
}

// The whole number at the start of `text`, if `end` or nothing follows it.
std::optional<uint64_t> leading_number(std::string_view text, int base, char end) {
  uint64_t number = 0;
  const char* last = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(std::to_address(text.begin()), last, number, base);
  return error == std::errc() && (stop == last || *stop == end) ? std::optional(number) : std::nullopt;
}

void check_header(std::string_view journal, const fs::path& folder) {
  const auto version =
      journal.starts_with(kMagic) ? leading_number(journal.substr(kMagic.size()), 10, '\n') : std::nullopt;
  if (!version || *version == 0) {
    refuse_foreign(folder, fmt::format("the first line of its journal is not `{}{}`", kMagic, kFolderVersion));
  }
  if (*version > kFolderVersion) {
    throw InputError(fmt::format("{} is a sweep's folder of version {}, and this hardwire reads up to version {}",
                                 folder.string(), *version, kFolderVersion),
                     "a newer hardwire, or another -o");
  }
}

std::string with_checksum(const std::string& text) { return fmt::format("# {}\n{}", hash_text(text), text); }

bool is_edited(const fs::path& architecture) {
  if (!fs::is_regular_file(architecture)) return true;
  const std::string text = read_text(architecture);
  return !text.empty() && text != with_checksum(text.substr(text.find('\n') + 1));
}

}  // namespace

fs::path FolderPaths::architecture(int64_t point) const {
  return architectures() / fmt::format("point-{}.yaml", point);
}

bool FolderPaths::is_architecture(const fs::path& file) const {
  const std::string name = file.filename();
  const auto point = static_cast<int64_t>(std::strtoull(name.c_str() + (name.find('-') + 1), nullptr, 10));
  std::error_code ignored;
  return point >= 0 && name == architecture(point).filename() &&
         fs::equivalent(fs::absolute(file).parent_path(), architectures(), ignored);
}

Folder::File::~File() {
  if (descriptor >= 0) close(descriptor);
}

Folder::Folder(const fs::path& path) : FolderPaths{path} {
  if (path.empty()) throw InputError("the name of the folder to write is empty");
  if (fs::exists(root) && !fs::is_directory(root)) throw InputError(root.string() + " is not a folder", "another -o");
  fs::create_directories(root);
  if (fs::exists(fs::symlink_status(journal())) && !fs::is_regular_file(journal())) {
    refuse_foreign(root, "its journal is not a regular file");
  }
  // A run may have been killed between making its journal and writing to it.
  if (!fs::exists(journal()) || fs::is_empty(journal())) {
    for (const fs::path& entry : fs::directory_iterator(root)) {
      if (entry.filename() != journal().filename()) refuse_foreign(root, "it has other files and no journal");
    }
  }
  journal_.descriptor = open(journal().c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (journal_.descriptor < 0) fail(journal());
  if (flock(journal_.descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw InputError("another sweep is writing " + root.string(), "wait for it, or choose another -o");
  }
  read_journal();
  remove_results();
}

void Folder::read_journal() {
  const MappedFile file(journal());  // So that a line of any length takes no memory.
  const std::string_view text = file.text();
  if (text.empty()) return append(fmt::format("{}{}\n", kMagic, kFolderVersion));
  check_header(text, root);
  for (size_t start = 0; start < text.size();) {
    const std::string_view line = text.substr(start, text.find('\n', start) - start);
    index_line(line, static_cast<int64_t>(start));
    start += line.size() + 1;
  }
  end_ = std::ssize(text);
  if (!text.ends_with('\n')) append("\n");  // It was cut short. Ending it leaves a line that fails its checksum.
}

void Folder::index_line(std::string_view line, int64_t offset) {
  if (line.size() <= 2 * kDigestField || !line.starts_with(hash_text(line.substr(kDigestField)))) return;
  const std::optional<Key> key = leading_number(line.substr(kDigestField), 16, '\t');
  const std::string_view record = line.substr(2 * kDigestField);
  if (!key || decode(record.substr(0, record.find('\t'))).status == Record::Status::kFailed) return;
  lines_[*key] = {offset + static_cast<int64_t>(2 * kDigestField), std::ssize(record)};
}

void Folder::remove_results() const {
  std::vector<fs::path> results = {table(), page()};
  std::error_code absent;
  for (const fs::path& file : fs::directory_iterator(architectures(), absent)) {
    if (!is_architecture(file)) continue;
    if (is_edited(file)) {
      throw InputError(file.string() + " has been edited, and this sweep would remove it", "rename it, or delete it");
    }
    results.push_back(file);
  }
  for (const fs::path& file : results) fs::remove(file);
}

void Folder::write_architecture(int64_t point, const std::string& text) const {
  fs::create_directories(architectures());
  write_file(architecture(point), with_checksum(text));
}

Record Folder::read(Key key) const {
  const Extent& extent = lines_.at(key);
  std::string line(extent.size, '\0');
  if (pread(journal_.descriptor, line.data(), line.size(), extent.offset) != extent.size) fail(journal());
  return decode(line);
}

void Folder::write(Key key, const Record& record) {
  const std::string encoded = encode(record);
  const std::string keyed = fmt::format("{:016x}\t{}", key, encoded);
  const Extent extent = {end_ + static_cast<int64_t>(2 * kDigestField), std::ssize(encoded)};
  append(fmt::format("{}\t{}\n", hash_text(keyed), keyed));
  lines_[key] = extent;
}

void Folder::append(const std::string& text) {
  for (std::string_view rest = text; !rest.empty();) {
    const ssize_t written = pwrite(journal_.descriptor, rest.data(), rest.size(), end_);
    if (written < 0) fail(journal());
    rest.remove_prefix(written);
    end_ += written;
  }
}

}  // namespace hardwire::sweep
