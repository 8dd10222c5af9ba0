#include "sim/verilated/source_set.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <utility>

#include "models/support/environment.h"
#include "models/support/file.h"
#include "rtl/export/sources.h"

namespace hardwire {
namespace {

namespace fs = std::filesystem;
using FilesByName = std::map<std::string, SourceFile>;

constexpr const char* kFolderHint = "a folder from hardwire export --format rtl, or unset it";

FilesByName files_in(const fs::path& folder) {
  if (!fs::is_directory(folder)) {
    throw InputError(fmt::format("HARDWIRE_RTL is {}, which is not a folder", folder.string()), kFolderHint);
  }
  FilesByName files;
  for (const fs::path& file : fs::recursive_directory_iterator(folder)) {
    if (file.extension() != ".sv") continue;
    const SourceFile source{file.lexically_relative(folder), read_text(file)};
    const SourceFile& first = files.try_emplace(file.stem(), source).first->second;
    if (first.text == source.text) continue;
    throw InputError(
        fmt::format("HARDWIRE_RTL is {}, in which {} and {} differ", folder.string(), first.path, source.path),
        "keep one file for each module there");
  }
  return files;
}

FilesByName all_files() {
  FilesByName files;
  for (const RtlSource& source : rtl_sources()) {
    files[fs::path(source.path).stem()] = {std::string(source.path), std::string(source.text)};
  }
  const fs::path folder = environment("HARDWIRE_RTL");
  if (folder.empty()) return files;

  // A mistyped folder must fail: the built-in RTL would run in its place, and pass.
  bool has_effect = fs::is_directory(folder / "rom");
  for (auto& [name, source] : files_in(folder)) has_effect |= !files.insert_or_assign(name, std::move(source)).second;
  if (!has_effect) {
    throw InputError(
        fmt::format("HARDWIRE_RTL is {}, which has no .sv file named as one of the RTL's", folder.string()),
        kFolderHint);
  }
  return files;
}

bool is_letter(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

struct Word {
  std::string text;
  char next;  // The first character after the word, skipping spaces.
};

// The identifiers outside comments.
std::vector<Word> words_of(const std::string& text) {
  std::vector<Word> words;
  for (size_t start = 0, end = 0; start < text.size(); start = std::max(end, start + 1)) {
    if (text.compare(start, 2, "//") == 0) end = text.find('\n', start);
    if (!is_letter(text[start])) continue;
    for (end = start; is_letter(text[end]);) ++end;
    words.push_back(
        {text.substr(start, end - start), text[std::min(text.find_first_not_of(" \t\r\n", end), text.size())]});
  }
  return words;
}

void take(const std::string& name, FilesByName& untaken, std::vector<SourceFile>& taken) {
  auto file = untaken.extract(name);
  if (file.empty()) return;
  for (const Word& word : words_of(file.mapped().text)) {
    // A package or a module stands before `::`, `#` or another word.
    if (word.next == ':' || word.next == '#' || is_letter(word.next)) take(word.text, untaken, taken);
  }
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

std::set<std::string> signal_names(const SourceFile& source) {
  const std::vector<Word> words = words_of(source.text);
  std::set<std::string> names;
  for (const Word& word : words) {
    if (std::islower(static_cast<unsigned char>(word.text[0])) != 0) names.insert(word.text);
  }
  for (size_t i = 1; i < words.size(); ++i) {
    if (words[i - 1].text == "genvar") names.erase(words[i].text);
  }
  return names;
}

}  // namespace hardwire
