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
#include "models/support/permissions.h"
#include "models/support/progress.h"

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

// A checksum shows whether a user has added to a result.
OutputKind kind_unless(const std::function<bool(const fs::path&)>& is_edited) {
  return {[=](const fs::path& file) {
    return is_edited(file) ? fmt::format("{} has been edited since a sweep wrote it", file.filename().string()) : "";
  }};
}

OutputKind architecture_kind() {
  return kind_unless([](const fs::path& file) {
    const std::string text = read_text(file);
    return text != with_checksum(text.substr(text.find('\n') + 1));
  });
}

// The user named only the folder, so following a link inside it would write to a place that the user did not choose.
void refuse_unless(fs::file_type type, const fs::path& path) {
  const fs::file_status status = fs::symlink_status(path);
  if (!fs::exists(status) || status.type() == type) return;
  throw InputError(fmt::format("will not write {}: it is a link, or not an ordinary {}", path.string(),
                               type == fs::file_type::directory ? "folder" : "file"),
                   "another -o, or move it away first");
}

// For each result file, the journal has one line keyed by the file's name, and one for each checksum that it has had.
Key key_of(const fs::path& file, const std::string& checksum = "") {
  return hash_number(file.filename().string() + checksum);
}

}  // namespace

fs::path FolderPaths::architecture(int64_t point) const {
  return architectures() / fmt::format("point-{}.yaml", point);
}

fs::path FolderPaths::scratch(Key key) const { return scratch() / fmt::format("{:016x}", key); }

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
  if (fs::exists(fs::symlink_status(journal())) && !fs::is_regular_file(fs::symlink_status(journal()))) {
    refuse_foreign(root, "its journal is not a regular file");
  }
  // A run may have been killed between making its journal and writing to it.
  if (!fs::exists(journal()) || fs::is_empty(journal())) {
    for (const fs::path& entry : fs::directory_iterator(root)) {
      if (entry.filename() != journal().filename()) refuse_foreign(root, "it has other files and no journal");
    }
  }
  journal_.descriptor = open(journal().c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
  if (journal_.descriptor < 0) fail(journal());
  if (flock(journal_.descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw InputError("another sweep is writing " + root.string(), "wait for it, or choose another -o");
  }
  read_journal();
  for (const fs::path& file : {table(), page()}) keep_copy_if_unrecorded(file);
  check_results();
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
  if (!text.ends_with('\n')) append("\n");  // A truncated last line then just fails its checksum.
}

void Folder::index_line(std::string_view line, int64_t offset) {
  if (line.size() <= 2 * kDigestField || !line.starts_with(hash_text(line.substr(kDigestField)))) return;
  const std::optional<Key> key = leading_number(line.substr(kDigestField), 16, '\t');
  const std::string_view record = line.substr(2 * kDigestField);
  if (!key || decode(record.substr(0, record.find('\t'))).status == Record::Status::kFailed) return;
  lines_[*key] = {offset + static_cast<int64_t>(2 * kDigestField), std::ssize(record)};
}

std::vector<fs::path> Folder::architecture_files() const {
  std::vector<fs::path> files;
  std::error_code absent;
  for (const fs::path& file : fs::directory_iterator(architectures(), absent)) {
    if (is_architecture(file)) files.push_back(file);
  }
  return files;
}

OutputKind Folder::result_kind() const {
  return kind_unless([this](const fs::path& file) { return !has(key_of(file, hash_file(file))); });
}

void Folder::record_checksum(const fs::path& file, const fs::path& contents) {
  for (const Key key : {key_of(file, hash_file(contents)), key_of(file)}) {
    if (!has(key)) write(key, {.reason = file.filename()});
  }
}

// A journal without checksums cannot show whether the file holds notes, so a copy is kept in case it does.
void Folder::keep_copy_if_unrecorded(const fs::path& file) {
  if (has(key_of(file)) || !fs::is_regular_file(fs::symlink_status(file))) return;
  fs::path copy = file;
  for (int number = 1; fs::exists(fs::symlink_status(copy)); ++number) {
    copy.replace_filename(fmt::format("{}.{}{}", file.stem().string(), number, file.extension().string()));
  }
  fs::copy_file(file, copy);
  copy_permissions(file, copy);
  record_checksum(file, copy);
  warn(fmt::format("the journal cannot show whether {} was edited, so it is kept as {}", file.string(), copy.string()));
}

void Folder::check_results() const {
  const auto check = [](const fs::path& file, const OutputKind& kind) {
    refuse_unless(fs::file_type::regular, file);
    check_output(file, kind);
  };
  for (const fs::path& folder : {architectures(), scratch()}) refuse_unless(fs::file_type::directory, folder);
  for (const fs::path& file : {table(), page()}) check(file, result_kind());
  for (const fs::path& file : architecture_files()) check(file, architecture_kind());
}

void Folder::write_architecture(int64_t point, const std::string& text) const {
  fs::create_directories(architectures());
  write_output(architecture(point), architecture_kind(), with_checksum(text));
}

void Folder::remove_architectures_except(const std::set<int64_t>& points) const {
  std::set<fs::path> kept;
  for (const int64_t point : points) kept.insert(architecture(point));
  for (const fs::path& file : architecture_files()) {
    if (!kept.contains(file)) fs::remove(file);
  }
}

void Folder::write_result(const fs::path& file, const std::function<void(DraftOutput&)>& fill) {
  DraftOutput draft(file, result_kind());
  fill(draft);
  record_checksum(file, draft.path());  // First, so that a kill leaves a file that the journal knows, old or new.
  draft.publish();
}

void Folder::clear_scratch() const {
  std::error_code ignored;
  for (const fs::path& entry : fs::directory_iterator(scratch(), ignored)) {
    const std::optional<Key> key = leading_number(entry.filename().string(), 16, '\0');
    if (key && entry == scratch(*key)) fs::remove_all(entry);
  }
  fs::remove(scratch(), ignored);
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
