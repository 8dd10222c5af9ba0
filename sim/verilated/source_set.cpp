#include "sim/verilated/source_set.h"

#include <cctype>
#include <cstdlib>
#include <map>
#include <utility>

#include "models/support/file.h"
#include "rtl/export/sources.h"

namespace hardwire {
namespace {

namespace fs = std::filesystem;
using FilesByName = std::map<std::string, SourceFile>;

FilesByName all_files() {
  FilesByName files;
  for (const RtlSource& source : rtl_sources()) {
    files[fs::path(source.path).stem()] = {std::string(source.path), std::string(source.text)};
  }
  if (const char* folder = std::getenv("HARDWIRE_RTL"); folder != nullptr && *folder != '\0') {
    for (const fs::path& file : fs::recursive_directory_iterator(folder)) {
      if (file.extension() == ".sv") files[file.stem()] = {file.lexically_relative(folder), read_text(file)};
    }
  }
  return files;
}

// The words outside comments that stand as a package or a module would: before `::`, `#` or another word.
std::vector<std::string> names_used(const std::string& text) {
  const auto in_word = [&](size_t at) {
    return at < text.size() && (std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '_');
  };
  std::vector<std::string> names;
  for (size_t start = 0, end = 0; start < text.size(); start = std::max(end, start + 1)) {
    if (text.compare(start, 2, "//") == 0) end = text.find('\n', start);
    if (!in_word(start)) continue;
    for (end = start; in_word(end);) ++end;
    const size_t next = text.find_first_not_of(" \t\r\n", end);
    if (next == std::string::npos) break;
    if (in_word(next) || text[next] == '#' || text[next] == ':') names.push_back(text.substr(start, end - start));
  }
  return names;
}

void take(const std::string& name, FilesByName& untaken, std::vector<SourceFile>& taken) {
  auto file = untaken.extract(name);
  if (file.empty()) return;
  for (const std::string& used : names_used(file.mapped().text)) take(used, untaken, taken);
  taken.push_back(std::move(file.mapped()));
}

}  // namespace

std::vector<SourceFile> source_set(const RtlModule& module) {
  FilesByName files = all_files();
  if (!module.text.empty()) files[module.name] = {module.name + ".sv", module.text};
  std::vector<SourceFile> taken;
  take(module.name, files, taken);
  if (taken.empty()) throw InputError("the RTL has no file named " + module.name + ".sv");
  return taken;
}

}  // namespace hardwire
