// What an image's folder and manifest may hold.
#include "models/image/image.h"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include <nlohmann/json.hpp>

#include "models/support/file.h"
#include "models/support/hash.h"
#include "models/support/output.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"

namespace hardwire {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

// A copy of the stored image, and a file outside it.
struct Images : ::testing::Test {
  Images() {
    fs::copy(testing::source_dir() / "tests/end_to_end/version1.chip", chip);
    manifest = nlohmann::json::parse(read_text(chip / "manifest.json"));
    fs::create_directory(folder / "outside");
    write_file(folder / "outside/file", "text");
  }

  // With the identity that docs/image.md gives.
  void write_manifest() {
    manifest.erase("identity");
    manifest["identity"] = hash_text(manifest.dump());
    write_file(chip / "manifest.json", manifest.dump());
  }

  std::string opening() const {
    return testing::refusal([&] { open_image(chip); });
  }

  std::string opening_with(const char* key, const nlohmann::json& value) {
    const nlohmann::json old = std::exchange(manifest[key], value);
    write_manifest();
    manifest[key] = old;
    return opening();
  }

  std::string opening_with_file(const std::string& name) {
    nlohmann::json files = manifest["files"];
    files[name] = {{"bytes", 4}, {"xxh3", hash_text("text")}};
    return opening_with("files", files);
  }

  testing::TempFolder folder;
  fs::path chip = folder / "chip";
  nlohmann::json manifest;
};

TEST_F(Images, HaveTheIdentityThatTheManualDefines) {
  write_manifest();
  EXPECT_EQ(open_image(chip).design.identity, 0x1002946670cb6c32);
}

TEST_F(Images, OfANewerVersionAreRefusedByNameWhateverElseHasChanged) {
  manifest = {{"format", "hardwire-chip"}, {"version", 1}};
  EXPECT_THAT(opening_with("version", 6), HasSubstr("format version 6, and this Hardwire reads up to version 5"));
  EXPECT_THAT(opening_with("version", UINT64_MAX), HasSubstr("format version 18446744073709551615"));
  for (const nlohmann::json& version : nlohmann::json::array({0, -1, 1.5, 1e300, "1", true})) {
    EXPECT_THAT(opening_with("version", version), HasSubstr("its version is not a count from 1")) << version;
  }
}

TEST_F(Images, ThatNeedAFeatureThatThisReaderLacksAreRefusedByName) {
  EXPECT_EQ(opening_with("features", {"op:norm", "memory:sram"}), "accepted");
  EXPECT_THAT(opening_with("features", {"op:norm", "op:gelu", "state:tape"}),
              HasSubstr("needs features that this Hardwire lacks: op:gelu, state:tape\na newer Hardwire"));
  EXPECT_THAT(opening_with("features", {1}), HasSubstr("has the wrong type"));
}

TEST_F(Images, RecordOnlyACheckThatCompileCouldHaveMade) {
  nlohmann::json check = {{"tokens", 510}, {"kl_divergence", 0.1}, {"largest_cause", "kv"}};
  EXPECT_EQ(opening_with("check", check), "accepted");
  check["largest_cause"] = "<b>";
  EXPECT_THAT(opening_with("check", check), HasSubstr("its check is no result of a check"));
  EXPECT_THAT(opening_with("check", 3), HasSubstr("has the wrong type"));
}

TEST_F(Images, OfVersion1AreSealedAgainAsVersion5WithTheirFeatures) {
  const Image old = open_image(chip);
  seal_image(old);
  const auto sealed = nlohmann::json::parse(read_text(chip / "manifest.json"));
  EXPECT_EQ(sealed["version"], 5);
  EXPECT_EQ(sealed["features"],
            nlohmann::json({"memory:rom", "memory:sram", "op:add", "op:attention", "op:embed", "op:head", "op:linear",
                            "op:norm", "op:quantize", "op:rope", "op:sample", "op:swiglu", "state:key_value"}));
  EXPECT_EQ(to_text(open_image(chip).design), to_text(old.design));
}

TEST_F(Images, NameNoFileOutsideThemselves) {
  fs::create_directory(chip / "notes");
  write_file(chip / "notes/file", "text");
  EXPECT_EQ(opening_with_file("notes/file"), "accepted");
  for (const std::string& name : std::vector<std::string>{"../outside/file",
                                                          "notes/../../outside/file",
                                                          "./notes/file",
                                                          folder / "outside/file",
                                                          {"notes/file\0", 11}}) {
    EXPECT_THAT(opening_with_file(name), HasSubstr("manifest.json is damaged")) << name;
  }
}

TEST_F(Images, FollowNoSymbolicLink) {
  fs::create_symlink(folder / "outside/file", chip / "file");
  EXPECT_THAT(opening_with_file("file"), HasSubstr("chip/file is a symbolic link"));
  fs::create_symlink(folder / "outside", chip / "tokenizer");
  EXPECT_THAT(opening_with_file("tokenizer/file"), HasSubstr("chip/tokenizer is a symbolic link"));
  write_manifest();
  EXPECT_THAT(opening(), HasSubstr("tokenizer/file is not in its manifest"));
  fs::rename(chip / "manifest.json", folder / "manifest.json");
  fs::create_symlink(folder / "manifest.json", chip / "manifest.json");
  EXPECT_THAT(opening(), HasSubstr("chip/manifest.json is a symbolic link"));
}

TEST_F(Images, OpenThroughALinkToTheirFolder) {
  fs::create_symlink(chip, folder / "link");
  EXPECT_EQ(open_image(folder / "link").design.model.name, "tiny");
}

TEST_F(Images, WaitOnNoPipe) {
  fs::remove(chip / "manifest.json");
  ASSERT_EQ(mkfifo((chip / "manifest.json").c_str(), 0600), 0);
  EXPECT_THAT(opening(), HasSubstr("manifest.json is not an ordinary file"));
}

TEST_F(Images, ListWhatTheirWeightsNeed) {
  EXPECT_THAT(opening_with("weights", "borrowed"), HasSubstr("'borrowed' by 'nearest' is no kind of weights"));
  nlohmann::json files = manifest["files"];
  files.erase("rom.safetensors");
  EXPECT_THAT(opening_with("files", files), HasSubstr("rom.safetensors is not in its manifest"));
}

TEST_F(Images, KeepWithinTheirLimits) {
  nlohmann::json files;
  for (int file = 0; file < 65; ++file) files[std::to_string(file)] = {};
  EXPECT_THAT(opening_with("files", files), HasSubstr("it lists 65 files, and the limit is 64"));
  EXPECT_THAT(opening_with("method", std::string(kMiB, ' ')), HasSubstr("manifest.json is larger than 1 MiB"));
  write_manifest();
  fs::resize_file(chip / "design.json", 2048 * kMiB + 1);
  EXPECT_THAT(opening(), HasSubstr("design.json has 2,147,483,649 bytes, and the limit is 2,048 MiB"));
}

TEST_F(Images, AreNotSealedIfTheyCouldNotBeOpened) {
  Image image = open_image(chip);
  image.model_config.assign(32 * kMiB + 1, ' ');
  EXPECT_THAT(testing::refusal([&] { seal_image(image); }), HasSubstr("model.json has 33,554,433 bytes"));
}

TEST_F(Images, AreReplacedWithNoHarmToWhatTheirManifestPointsAt) {
  fs::create_symlink(folder / "outside", chip / "link");
  EXPECT_THAT(testing::refusal([&] { check_output(chip, image_output()); }),
              HasSubstr("link is not part of the chip image"));
  for (const char* name : {"link", "link/file", "../outside/file"}) manifest["files"][name] = {};
  write_manifest();
  DraftOutput(chip, image_output()).publish();
  EXPECT_TRUE(fs::is_empty(chip));
  EXPECT_EQ(read_text(folder / "outside/file"), "text");
}

}  // namespace
}  // namespace hardwire
