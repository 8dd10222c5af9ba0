// Which sources go into a build, and where builds are kept.
#include <gmock/gmock.h>
#include <pwd.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "models/support/file.h"
#include "sim/verilated/cache.h"
#include "sim/verilated/source_set.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"
#include "tests/support/variable.h"

namespace hardwire::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::HasSubstr;

struct RtlCache : ::testing::Test {
  TempFolder folder;
  Variable cache{"XDG_CACHE_HOME", folder.path()};
};

TEST_F(RtlCache, LiesInTheUsersHomeUnlessAVariableMovesIt) {
  EXPECT_EQ(rtl_cache(), folder / "hardwire/rtl");
  const Variable no_cache("XDG_CACHE_HOME", ""), home("HOME", "/home/someone");
  EXPECT_EQ(rtl_cache(), "/home/someone/.cache/hardwire/rtl");
  const Variable no_home("HOME", "");
  if (const passwd* user = getpwuid(getuid())) {
    const fs::path expected = fs::path(user->pw_dir) / ".cache/hardwire/rtl";
    EXPECT_EQ(rtl_cache(), expected);
  } else {
    EXPECT_THAT(refusal(rtl_cache), HasSubstr("XDG_CACHE_HOME"));
  }
}

TEST_F(RtlCache, FillsAFolderOnceForEachKeyHoweverManyAsk) {
  std::atomic<int> fills = 0;
  const auto fill = [&](const fs::path& draft) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    write_file(draft / "fill", std::to_string(++fills));
  };
  {
    const auto ask = [&] { EXPECT_EQ(read_text(cached_folder("unit", {"a"}, fill) / "fill"), "1"); };
    const std::jthread first(ask), second(ask), third(ask);
  }
  EXPECT_EQ(read_text(cached_folder("unit", {"b"}, fill) / "fill"), "2");
}

TEST_F(RtlCache, TriesAgainAfterAFailure) {
  const auto fail = [](const fs::path&) { throw InputError("it failed"); };
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_THAT(refusal([&] { cached_folder("unit", {}, fail); }), HasSubstr("it failed"));
  }
}

TEST_F(RtlCache, ThatCannotBeWrittenIsNamedWithTheWayOut) {
  write_file(folder / "hardwire", "a file");
  EXPECT_THAT(refusal([] { cached_folder("unit", {}, [](const fs::path&) {}); }),
              AllOf(HasSubstr("hardwire/rtl: Not a directory"), HasSubstr("set XDG_CACHE_HOME")));
}

struct RtlSources : ::testing::Test {
  static std::string refusal_of_folder() {
    return refusal([] { source_set({"saturate"}); });
  }

  TempFolder folder;
  Variable sources{"HARDWIRE_RTL", folder.path()};
};

TEST_F(RtlSources, AFoldersFilesReplaceTheBuiltInOnesAndMayBringMore) {
  write_file(folder / "saturate.sv", "module saturate;\n  mine u_mine ();  // share u_share\nendmodule\n");
  write_file(folder / "mine.sv", "module mine import tile_pkg::*; ();\nendmodule\n");
  const auto path_is = [](const char* path) { return ::testing::Field(&SourceFile::path, path); };
  EXPECT_THAT(source_set({"saturate"}),
              ::testing::ElementsAre(path_is("units/tiles/tile_pkg.sv"), path_is("mine.sv"), path_is("saturate.sv")));
}

TEST_F(RtlSources, AFolderThatWouldChangeNothingIsRefused) {
  write_file(folder / "mine.sv", "module mine;\nendmodule\n");
  EXPECT_THAT(refusal_of_folder(), HasSubstr("has no .sv file named as one of the RTL's"));
  fs::create_directory(folder / "rom");
  EXPECT_EQ(refusal_of_folder(), "accepted");
  const Variable file("HARDWIRE_RTL", folder / "mine.sv");
  EXPECT_THAT(refusal_of_folder(), HasSubstr("mine.sv, which is not a folder"));
}

TEST_F(RtlSources, TwoFilesForOneModuleMustAgree) {
  fs::create_directory(folder / "backup");
  for (const char* name : {"share.sv", "backup/share.sv"}) write_file(folder / name, "module share;\nendmodule\n");
  EXPECT_EQ(refusal_of_folder(), "accepted");
  write_file(folder / "share.sv", "changed");
  EXPECT_THAT(refusal_of_folder(), AllOf(HasSubstr("backup/share.sv"), HasSubstr("differ")));
}

}  // namespace
}  // namespace hardwire::testing
