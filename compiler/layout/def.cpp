// Writes LEF and DEF 5.8.
#include <fmt/core.h>

#include <map>
#include <tuple>

#include "compiler/layout/export.h"
#include "compiler/layout/placement.h"
#include "models/support/file.h"
#include "models/support/hash.h"
#include "models/support/output.h"

namespace hardwire {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kPreamble = "VERSION 5.8 ;\nDIVIDERCHAR \"/\" ;\nBUSBITCHARS \"[]\" ;\n";

// A file's first line holds a checksum of the rest, so that a later export can tell whether the user edited the file.
std::string checksum_line(const fs::path& name, std::string_view rest) {
  return fmt::format("# From hardwire export: {} {}\n", name.filename().string(), hash_text(rest));
}

void write_with_checksum(const fs::path& path, const std::string& text) {
  write_file(path, checksum_line(path, text) + text);
}

bool is_unchanged(const fs::directory_entry& entry) {
  if (entry.is_symlink() || !entry.is_regular_file()) return false;
  const MappedFile file(entry.path());
  const size_t end = file.text().find('\n');
  return end != std::string_view::npos &&
         file.text().starts_with(checksum_line(entry.path(), file.text().substr(end + 1)));
}

std::string objection(const fs::path& path) {
  for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
    if (!is_unchanged(entry))
      return entry.path().filename().string() + " is not from a DEF export, or was changed since";
  }
  return "";
}

std::string microns(int32_t nm) { return fmt::format("{}.{:03}", nm / kNmPerUm, nm % kNmPerUm); }

// A LEF macro for each kind and size of part.
class Library {
 public:
  const std::string& master(const Macro& macro) {
    const Box& box = macro.box;
    const auto [found, fresh] = names_.try_emplace({macro.part.kind, box.width, box.height});
    if (fresh) {
      const std::string kind = Part::kKindNames[static_cast<int>(macro.part.kind)];
      found->second = fmt::format("{}_{}", kind, counts_[kind]++);
      macros_ += fmt::format("\nMACRO {0}\n  CLASS BLOCK ;\n  ORIGIN 0 0 ;\n  SIZE {1} BY {2} ;\nEND {0}\n",
                             found->second, microns(box.width), microns(box.height));
    }
    return found->second;
  }

  std::string lef() const {
    return fmt::format("{}UNITS\n  DATABASE MICRONS {} ;\nEND UNITS\n{}\nEND LIBRARY\n", kPreamble, kNmPerUm, macros_);
  }

 private:
  std::map<std::tuple<Part::Kind, int32_t, int32_t>, std::string> names_;
  std::map<std::string, int> counts_;
  std::string macros_;
};

std::string def_of(const Die& die, Library& library) {
  std::string text = fmt::format(
      "# Dies built to this floorplan: {}\n{}DESIGN {} ;\nUNITS DISTANCE MICRONS {} ;\nDIEAREA ( 0 0 ) ( {} {} ) ;\n\n"
      "COMPONENTS {} ;\n",
      die.copies, kPreamble, die.name, kNmPerUm, die.box.width, die.box.height, die.macros.size());
  for (const Macro& macro : die.macros) {
    text += fmt::format("- {} {} + FIXED ( {} {} ) N ;\n", macro.name, library.master(macro), macro.box.x, macro.box.y);
  }
  return text + "END COMPONENTS\n\nEND DESIGN\n";
}

}  // namespace

void export_def(const Design& design, const fs::path& path) {
  const std::vector<Die> dies = dies_of(design);
  DraftOutput draft(path, {.objection = objection, .is_folder = true});
  Library library;
  for (const Die& die : dies) write_with_checksum(draft.path() / (die.name + ".def"), def_of(die, library));
  write_with_checksum(draft.path() / "macros.lef", library.lef());
  draft.publish();
}

}  // namespace hardwire
