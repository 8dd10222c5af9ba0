// The one rule for outputs, on a kind of file and a kind of folder made up for the purpose.
#include "models/support/output.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <csignal>

#include "models/support/file.h"
#include "models/support/temp_folder.h"
#include "tests/support/refusal.h"

namespace hardwire::testing {
namespace {
namespace fs = std::filesystem;
using ::testing::ExitedWithCode;
using ::testing::HasSubstr;
using ::testing::KilledBySignal;

int mode_of(const fs::path& path) { return static_cast<int>(fs::status(path).permissions()); }

class Output : public ::testing::Test {
 protected:
  std::string writing(const fs::path& path, std::string_view text = "ours: new") const {
    return refusal([&] { write_output(path, file_, text); });
  }
  auto entries() const { return std::distance(fs::directory_iterator(folder_.path()), {}); }

  TempFolder folder_;
  fs::path out_ = folder_ / "out";
  OutputKind file_ = file_kind("ours", [](std::string_view text) { return text.starts_with("ours"); });
  OutputKind tree_ = {[](const fs::path& path) { return fs::exists(path / "notes") ? "it has notes" : ""; }, true};
};

TEST_F(Output, ReplacesNothingOrAnEmptyFileOrItsOwnKind) {
  EXPECT_EQ(writing(out_, ""), "accepted");
  EXPECT_EQ(writing(out_, "ours: old"), "accepted");
  EXPECT_EQ(writing(out_), "accepted");
  EXPECT_EQ(read_text(out_), "ours: new");
  write_file(out_, "theirs");
  EXPECT_THAT(writing(out_), HasSubstr("will not replace " + out_.string() + ": it is not ours"));
  EXPECT_THAT(writing(folder_ / "missing/../out"), HasSubstr("it is not ours"));
  EXPECT_EQ(read_text(out_), "theirs");
  EXPECT_EQ(entries(), 1);
}

TEST_F(Output, SparesWhatAppearsDuringTheWork) {
  DraftOutput draft(out_, file_);
  write_file(out_, "theirs");
  EXPECT_THAT(refusal([&] { draft.publish(); }), HasSubstr("it is not ours"));
  EXPECT_EQ(read_text(out_), "theirs");
}

TEST_F(Output, GoesThroughALinkOnlyToItsOwnKind) {
  const fs::path link = folder_ / "link";
  fs::create_symlink("out", link);
  EXPECT_THAT(writing(link), HasSubstr("a link that leads nowhere"));
  write_file(out_, "theirs");
  EXPECT_THAT(writing(link), HasSubstr("it is not ours"));
  write_file(out_, "ours: old");
  EXPECT_EQ(writing(link), "accepted");
  EXPECT_TRUE(fs::is_symlink(link));
  EXPECT_EQ(read_text(out_), "ours: new");
}

TEST_F(Output, GoesStraightIntoAPipe) {
  ASSERT_EQ(mkfifo(out_.c_str(), 0600), 0);
  const int reader = open(out_.c_str(), O_RDONLY | O_NONBLOCK);
  EXPECT_EQ(writing(out_), "accepted");
  std::string text(9, ' ');
  EXPECT_EQ(read(reader, text.data(), text.size()), 9);
  close(reader);
  EXPECT_EQ(text, "ours: new");
  EXPECT_FALSE(would_replace(out_, out_));
}

TEST_F(Output, IsWholeAfterAFullDiskOrAKill) {
  write_file(out_, "ours: old");
  const auto write_past_the_limit = [&] {
    const rlimit limit = {4096, 4096};
    setrlimit(RLIMIT_FSIZE, &limit);
    std::signal(SIGXFSZ, SIG_IGN);
    _exit(writing(out_, std::string(8192, 'x')).starts_with("cannot write") ? 0 : 1);
  };
  EXPECT_EXIT(write_past_the_limit(), ExitedWithCode(0), "");
  EXPECT_EQ(entries(), 1);
  const auto die_half_way = [&] {
    DraftOutput draft(out_, file_);
    draft.append("ours: half");
    std::raise(SIGKILL);
  };
  EXPECT_EXIT(die_half_way(), KilledBySignal(SIGKILL), "");
  EXPECT_EQ(read_text(out_), "ours: old");
  EXPECT_EQ(writing(out_), "accepted");
  EXPECT_EQ(entries(), 1) << "the next attempt clears the draft";
}

TEST_F(Output, HasOneWriterAtATime) {
  const DraftOutput first(out_, file_);
  EXPECT_THAT(writing(out_), HasSubstr("another process is writing"));
  EXPECT_TRUE(fs::exists(first.path()));
}

TEST_F(Output, KeepsAFilesPermissionsAndHidesItsDraft) {
  for (const int mode : {0600, 0664, 0750}) {
    write_file(out_, "ours: old");
    chmod(out_.c_str(), mode);
    DraftOutput draft(out_, file_);
    EXPECT_EQ(mode_of(draft.path().parent_path()) & 077, 0);
    draft.publish();
    EXPECT_EQ(mode_of(out_), mode);
  }
}

// With a list, the mode's group bits are its mask: alone they would let the whole group in.
TEST_F(Output, KeepsAnAccessControlList) {
  struct Entry {
    uint16_t tag, rights;
    uint32_t id;
  };
  const struct {
    uint32_t version = 2;
    Entry entries[5] = {{1, 6, ~0U}, {2, 4, getuid()}, {4, 0, ~0U}, {16, 4, ~0U}, {32, 0, ~0U}};
  } acl;
  write_file(out_, "ours: old");
  const char* name = "system.posix_acl_access";
  if (setxattr(out_.c_str(), name, &acl, sizeof acl, 0) != 0) GTEST_SKIP() << "this file system has no such lists";
  EXPECT_EQ(writing(out_), "accepted");
  EXPECT_EQ(getxattr(out_.c_str(), name, nullptr, 0), sizeof acl);
}

TEST_F(Output, KeepsThePermissionsInAFolder) {
  const auto write_tree = [&](std::initializer_list<const char*> names) {
    DraftOutput draft(out_, tree_);
    fs::create_directory(draft.path() / "sub");
    for (const char* name : names) write_file(draft.path() / name, "text");
    draft.publish();
  };
  write_tree({"a", "sub/b"});
  const std::pair<const char*, int> modes[] = {{".", 0751}, {"a", 0600}, {"sub", 0700}, {"sub/b", 0700}};
  for (const auto& [name, mode] : modes) chmod((out_ / name).c_str(), mode);
  write_tree({"a", "sub/b", "new"});
  for (const auto& [name, mode] : modes) EXPECT_EQ(mode_of(out_ / name), mode) << name;
  EXPECT_EQ(mode_of(out_ / "new"), 0600);
  write_file(out_ / "notes", "mine");
  EXPECT_THAT(refusal([&] { write_tree({}); }), HasSubstr("it has notes"));
}

TEST_F(Output, SparesTheWorkOfAnotherKind) {
  fs::create_directories(folder_ / ".out.unfinished/work/record");
  EXPECT_THAT(writing(out_), HasSubstr("holds the work of an unfinished compile"));
  EXPECT_TRUE(fs::exists(folder_ / ".out.unfinished/work/record"));
}

TEST_F(Output, KnowsAPathByAnySpelling) {
  fs::create_directory(folder_ / "sub");
  fs::create_symlink("sub", folder_ / "link");
  EXPECT_TRUE(would_replace(folder_ / "sub/new", folder_ / "link/./new"));
  EXPECT_TRUE(would_replace(folder_ / "link", folder_ / "sub/new"));
  EXPECT_FALSE(would_replace(folder_ / "sub/new", folder_ / "sub"));
  write_file(out_, "");
  fs::create_hard_link(out_, folder_ / "twin");
  EXPECT_TRUE(would_replace(out_, folder_ / "twin"));
}

}  // namespace
}  // namespace hardwire::testing
