// The exported folder, and the command that writes it.
#include <gmock/gmock.h>

#include <map>

#include "models/support/file.h"
#include "rtl/export/chip.h"
#include "tests/rtl/chip/chips.h"
#include "tests/support/program.h"
#include "tests/support/refusal.h"

namespace hardwire::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::StartsWith;

std::map<std::string, std::string> contents(const fs::path& folder) {
  std::map<std::string, std::string> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    const fs::path& file = entry.path();
    if (fs::is_regular_file(file)) files[file.lexically_relative(folder)] = read_text(file);
  }
  return files;
}

TEST(RtlExport, OtherWeightsChangeTheRomFilesAlone) {
  const Chip first(geometries()[1], 1), second(geometries()[1], 2);
  export_rtl(first.design, &first.rom, first.folder / "export");
  export_rtl(second.design, &second.rom, second.folder / "export");
  const auto before = contents(first.folder / "export"), after = contents(second.folder / "export");
  ASSERT_EQ(before.size(), after.size());
  int changed = 0;
  for (const auto& [name, text] : before) {
    if (after.at(name) == text) continue;
    ++changed;
    EXPECT_THAT(name, StartsWith("rom/"));
    EXPECT_THAT(name, Not(HasSubstr("program")));
  }
  EXPECT_GT(changed, 3);
}

TEST(RtlExport, PassesTheLintThatItsReadmeGives) {
  for (const Geometry& geometry : geometries()) {
    const Chip chip(geometry);
    const fs::path folder = chip.folder / "export";
    export_rtl(chip.design, nullptr, folder);
    const std::string readme = read_text(folder / "README.md");
    const size_t start = readme.find("verilator ");
    const std::string command = readme.substr(start, readme.find('\n', start) - start);
    const Outcome lint = run_program({"env", "-C", folder, "sh", "-c", command});
    EXPECT_EQ(lint.status, 0) << geometry.name << ": " << lint.err;
  }
}

TEST(RtlExport, ReplacesOnlyAnUnchangedExport) {
  const Chip chip(geometries()[0]);
  const fs::path folder = chip.folder / "export";
  const auto exporting = [&](const fs::path& path) { return refusal([&] { export_rtl(chip.design, nullptr, path); }); };
  EXPECT_THAT(exporting(chip.image.folder), HasSubstr("not an RTL export"));

  export_rtl(chip.design, &chip.rom, folder);
  const size_t with_weights = contents(folder).size();
  EXPECT_EQ(exporting(folder), "accepted");
  EXPECT_LT(contents(folder).size(), with_weights);

  for (const char* name : {"my notes.txt", "rom/my own.hex", "rtl/common/rom_macro.sv"}) {
    write_file(folder / name, "mine");
    EXPECT_THAT(exporting(folder), HasSubstr(std::string(": ") + name + " was added or changed"));
    EXPECT_EQ(read_text(folder / name), "mine");
    fs::remove(folder / name);
  }
}

TEST(RtlExport, CommandWritesImagesAndShapes) {
  const Chip chip(geometries()[0]);
  const fs::path whole = chip.folder / "whole", shape = chip.folder / "shape";
  EXPECT_EQ(hardwire({"export", chip.image.folder, "--format", "rtl", "-o", whole}).status, 0);
  EXPECT_EQ(hardwire({"export", chip.folder / "model", "--arch", "mini", "--format", "rtl", "-o", shape}).status, 0);
  EXPECT_EQ(read_text(shape / "hardwire_chip.sv"), read_text(whole / "hardwire_chip.sv"));
  EXPECT_GT(contents(whole / "rom").size(), 5);
  EXPECT_EQ(contents(shape / "rom").size(), 6);  // The identity, four units' programs, and their checksums.
}

}  // namespace
}  // namespace hardwire::testing
