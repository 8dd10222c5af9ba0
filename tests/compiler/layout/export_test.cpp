#include "compiler/layout/export.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "compiler/emit/compile.h"
#include "compiler/import/seeded.h"
#include "models/support/file.h"
#include "tests/support/program.h"
#include "tests/support/refusal.h"

namespace hardwire::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

std::string bytes_of(const fs::path& path) { return std::string(MappedFile(path).text()); }

class LayoutExport : public ::testing::Test {
 protected:
  // No size of the network is a multiple of a block, or of a group.
  Image tiny_chip(const Words& settings = {}, const std::string& name = "chip", uint64_t seed = 1) {
    write_file(folder / "tiny.json", tiny_config("llama", R"({"hidden_size": 72, "intermediate_size": 85,
        "num_attention_heads": 6, "num_key_value_heads": 3, "head_dim": 10, "vocab_size": 101, "num_hidden_layers": 2})"));
    QuantizeOptions weights;
    weights.method = QuantizeMethod::kRandom;
    weights.seed = seed;
    return compile(open_model(folder / "tiny.json"), load_architecture("mini", settings), {weights}, folder / name)
        .image;
  }

  TempFolder folder;
  const fs::path def = folder / "def", gds = folder / "chip.gds";
};

class OutsideKlayout : public LayoutExport {
 protected:
  void SetUp() override {
    if (!is_installed("klayout")) GTEST_SKIP() << "needs Debian's klayout";
  }

  // What the script says of the exports of `drawn`, taking them for those of the image in `chip`.
  std::string check(const Image& drawn, const Words& tiles, const fs::path& chip) {
    export_def(drawn.design, def);
    export_gds(drawn, tiles, gds);
    const Outcome outcome =
        run_program({"env", "KLAYOUT_HOME=" + folder.path().string(), "klayout", "-b", "-r",
                     source_dir() / "tests/compiler/layout/check_layout.py", "-rd", "chip=" + chip.string(), "-rd",
                     "folder=" + def.string(), "-rd", "gds=" + gds.string()});
    return outcome.status == 0 ? outcome.out : "failed: " + outcome.out + outcome.err;
  }

  static size_t parts_in(const Design& design) {
    size_t parts = 0;
    for (const Layout& layout : design.layouts) parts += layout.parts.size();
    return parts;
  }
};

TEST_F(OutsideKlayout, ViasDecodeToEveryWeightOfTheLayersAndTheHead) {
  for (const Words& settings : {Words{},
                                {"weights.bits=8", "tile.outputs=1", "die.count=2", "die.group=1"},
                                {"weights.bits=2", "weights.high_bits=7", "weights.code_bits=4", "tile.outputs=64",
                                 "fabric.lanes=8192", "technology.rom_periphery_share=0"}}) {
    const Image image = tiny_chip(settings);
    EXPECT_THAT(check(image, {"all"}, image.folder),
                ::testing::StartsWith(fmt::format("checked {} macros, and {} weights", parts_in(image.design),
                                                  image.design.model.macs_per_token)));
  }
}

TEST_F(OutsideKlayout, ViasDecodeToEveryCopyOfAnExpert) {
  write_file(folder / "mixture.json", tiny_config("llama", R"({"model_type": "mixtral", "num_hidden_layers": 1,
      "intermediate_size": 21, "num_local_experts": 3, "num_experts_per_tok": 1, "vocab_size": 10})"));
  const QuantizeOptions weights{.method = QuantizeMethod::kRandom};
  const Image image =
      compile(open_model(folder / "mixture.json"), load_architecture("mini", {}), {weights}, folder / "chip").image;
  constexpr int kWeights = 64 * (64 + 32 + 32 + 64) + 64 * 3 + 3 * 3 * 64 * 21 + 64 * 10;
  EXPECT_THAT(check(image, {"all"}, image.folder), HasSubstr(fmt::format("and {} weights", kWeights)));
}

TEST_F(OutsideKlayout, OnlyTheChosenTilesHaveVias) {
  const Image image = tiny_chip();
  EXPECT_THAT(check(image, {"stage0_tile0_0", "stage0_tile0_0"}, image.folder), HasSubstr("weights in 1 tiles"));
}

TEST_F(OutsideKlayout, OpensFullSizeDiesFromTheirShapes) {
  for (const auto& [model, settings] :
       {std::pair("llama-3.1-8b", Words{}),
        {"llama-3.2-1b", {"fabric.stages=4", "die.count=8", "die.group=2", "kv.separate_dies=true"}}}) {
    const Image image = compile(open_model(model), default_architecture(settings), {}, folder / model).image;
    EXPECT_EQ(check(image, {}, image.folder),
              fmt::format("checked {} macros, and 0 weights in 0 tiles\n", parts_in(image.design)));
  }
}

TEST_F(OutsideKlayout, ScriptFindsOtherWeightsOverlapsAndStrays) {
  Image image = tiny_chip();
  EXPECT_THAT(check(image, {"all"}, tiny_chip({}, "other", 2).folder), HasSubstr("wrong "));
  std::vector<Part>& parts = image.design.layouts[0].parts;
  parts[0].rect = parts[1].rect;
  EXPECT_THAT(check(image, {}, image.folder), HasSubstr("macros overlap"));
  parts[0].rect.x_mm = image.design.layouts[0].width_mm;
  EXPECT_THAT(check(image, {}, image.folder), HasSubstr("outside the die"));
}

TEST_F(LayoutExport, SameDesignGivesSameBytesAndReplacesItsEarlierExport) {
  const Image image = tiny_chip();
  std::vector<std::string> versions;
  for (const Words& tiles : {Words{"all"}, {}, {"all"}}) {
    export_def(image.design, def);
    export_gds(image, tiles, gds);
    versions.push_back(bytes_of(gds) + bytes_of(def / "die0.def") + bytes_of(def / "macros.lef"));
  }
  EXPECT_TRUE(versions[0] == versions[2]);
  EXPECT_LT(versions[1].size(), versions[0].size());
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 4);  // No draft is left.
}

TEST_F(LayoutExport, NeverReplacesWhatTheUserWrote) {
  const Image image = tiny_chip();
  const auto again = [&] { return refusal([&] { export_def(image.design, def); }); };
  ASSERT_EQ(again(), "accepted");
  fs::copy(def / "die0.def", def / "kept.def");
  EXPECT_THAT(again(), HasSubstr("kept.def is not from a DEF export"));
  fs::remove(def / "kept.def");
  write_file(def / "die0.def", read_text(def / "die0.def") + "# mine\n");
  EXPECT_THAT(again(), HasSubstr("die0.def is not from a DEF export, or was changed"));
  EXPECT_THAT(read_text(def / "die0.def"), HasSubstr("# mine"));

  EXPECT_THAT(refusal([&] { export_gds(image, {"all"}, image.rom_file()); }), HasSubstr("is not a GDS export"));
  EXPECT_THAT(refusal([&] { export_gds(image, {}, image.folder); }), HasSubstr("cannot write"));
  EXPECT_THAT(refusal([&] { export_gds(image, {}, folder / "missing/chip.gds"); }), HasSubstr("cannot write"));
  EXPECT_NO_THROW(open_image(image.folder));
}

TEST_F(LayoutExport, FailureKeepsTheEarlierFile) {
  Image image = tiny_chip();
  export_gds(image, {}, gds);
  const std::string before = bytes_of(gds);
  fs::remove(image.rom_file());
  EXPECT_THAT(refusal([&] { export_gds(image, {"all"}, gds); }), HasSubstr("rom.safetensors"));
  EXPECT_TRUE(bytes_of(gds) == before);
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 3);
}

TEST_F(LayoutExport, RefusesWhatItCannotDraw) {
  Image image = tiny_chip();
  const auto drawing = [&](const Words& tiles) { return refusal([&] { export_gds(image, tiles, gds); }); };
  EXPECT_THAT(drawing({"all", "stage0_tile9_9"}), HasSubstr("'stage0_tile9_9', but the design has no such tile"));
  image.design.arch.die.group = 2;
  EXPECT_THAT(drawing({"all"}), HasSubstr("die.group is 2"));
  image.provenance.weights = "none";
  EXPECT_THAT(drawing({"all"}), HasSubstr("a shape alone"));
  image.design.layouts[0].height_mm = 2148;
  EXPECT_THAT(drawing({}), HasSubstr("end at 2147 mm"));
  EXPECT_THAT(refusal([&] { export_def(image.design, def); }), HasSubstr("end at 2147 mm"));
  EXPECT_FALSE(fs::exists(gds) || fs::exists(def));
}

TEST_F(LayoutExport, CommandTakesAListOfTilesForGdsAlone) {
  const Image image = tiny_chip({"fabric.stages=2"});
  const auto command = [&](const char* format, const char* tiles) {
    return hardwire({"export", image.folder, "--format", format, "--tiles", tiles, "-o", folder / "out"});
  };
  EXPECT_THAT(command("def", "all").err, HasSubstr("no vias to draw"));
  EXPECT_THAT(command("gds", "").err, HasSubstr("no such tile"));
  ASSERT_EQ(command("gds", "stage0_tile0_0,stage1_tile0_0").status, 0);
  export_gds(image, {"stage0_tile0_0", "stage1_tile0_0"}, gds);
  EXPECT_TRUE(bytes_of(folder / "out") == bytes_of(gds));

  ASSERT_EQ(hardwire({"export", "llama-3.2-1b", "--format", "def", "-o", def}).status, 0);
  EXPECT_THAT(read_text(def / "die0.def"), HasSubstr("- stage0_tile0_0 tile_0 + FIXED"));
}

}  // namespace
}  // namespace hardwire::testing
