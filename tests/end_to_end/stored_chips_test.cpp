// Images of each version, compiled from tiny models of seeded weights, with the tokens and cycles that it gave.
// They stand for those that users keep, so never compile them again.
#include <gmock/gmock.h>

#include "models/settings/architecture.h"
#include "models/support/file.h"
#include "models/support/hash.h"
#include "tests/models/checkpoint/lora.h"
#include "tests/support/json_of.h"

namespace hardwire::testing {
namespace {

Json run_stored(const std::string& name, const Words& options) {
  Words words = {"run", source_dir() / "tests/end_to_end" / name, "--ignore-eos"};
  words.insert(words.end(), options.begin(), options.end());
  return json_of(words);
}

Json sample(const std::string& name, const std::string& max_tokens = "16") {
  return run_stored(name, {"--token-ids", "1,2,3", "--max-tokens", max_tokens, "--temperature", "1", "--seed", "3"});
}

// Of a request that stays within one KV page, so that they depend on the image and not on when the host gives pages.
Json cycles_of(const std::string& name) { return sample(name, "13")["simulation"]["cycles"]; }

TEST(StoredChip, OfOneDieGivesItsTokensAndCycles) {
  const Json result = sample("version1.chip");
  EXPECT_EQ(result["output"]["token_ids"], Json({2, 24, 59, 25, 38, 22, 49, 32, 48, 21, 48, 27, 17, 37, 62, 25}));
  EXPECT_EQ(cycles_of("version1.chip"), 11'793);
}

TEST(StoredChip, HasTheAreaOfTheSameDesignCompiledToday) {
  const TempFolder folder;
  for (const char* name : {"version1.chip", "version1_by_tensor.chip", "version2_four_dies.chip"}) {
    SCOPED_TRACE(name);
    const std::filesystem::path chip = source_dir() / "tests/end_to_end" / name;
    const Json old = json_of({"sim", chip, "--input-tokens", "3", "--output-tokens", "4"});
    write_file(folder / "arch.yaml", old["arch"].dump());
    write_file(folder / "config.json", read_text(chip / "model.json"));
    const Json fresh = json_of(
        {"sim", folder / "config.json", "--arch", folder / "arch.yaml", "--input-tokens", "3", "--output-tokens", "4"});
    EXPECT_EQ(old["chip"]["area_by_block_mm2"], fresh["chip"]["area_by_block_mm2"]);
    EXPECT_NEAR(old["power"]["card_w"].get<double>() / fresh["power"]["card_w"].get<double>(), 1, 0.01);
    EXPECT_EQ(old["arch"]["technology"]["rom_mbit_per_mm2"], default_architecture().technology.rom_mbit_per_mm2);
    EXPECT_EQ(old["arch"]["power"]["gating"], false);
  }
}

TEST(StoredChip, WhoseCapIsNowOutOfReachStillGivesItsTokens) {
  const TempFolder folder;
  const std::filesystem::path chip = folder / "capped.chip";
  std::filesystem::copy(source_dir() / "tests/end_to_end/version2.chip", chip);
  auto design = nlohmann::json::parse(read_text(chip / "design.json"));
  design["arch"]["power"]["cap_w"] = 1;
  write_file(chip / "design.json", design.dump());
  auto manifest = nlohmann::json::parse(read_text(chip / "manifest.json"));
  manifest["files"]["design.json"] = {{"bytes", design.dump().size()}, {"xxh3", hash_text(design.dump())}};
  manifest.erase("identity");
  manifest["identity"] = hash_text(manifest.dump());
  write_file(chip / "manifest.json", manifest.dump());

  const Outcome outcome = hardwire({"run", chip, "--token-ids", "1,2,3", "--max-tokens", "2"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, ::testing::HasSubstr("runs without its cap"));
}

// One model with a tokenizer, on two dies. The second image's settings name units that its compiler passed over: a link
// of 8 "Gbit/s", which it built at 8 GB/s, and "nanoseconds". The first gave 20,021 and 19,761 cycles when it was
// stored: a prompt's waves now wait for notices of 100 cycles to cross the link, as the RTL's do.
TEST(StoredChip, OfSeveralDiesGivesItsTokensAndCycles) {
  for (const auto& [name, group, cycles, chat_cycles] :
       {std::tuple("version1_by_layer.chip", 1, 20'123, 20'874), {"version1_by_tensor.chip", 2, 32'736, 43'076}}) {
    SCOPED_TRACE(name);
    const Json result = sample(name);
    EXPECT_EQ(result["chip"]["dies"], 2);
    EXPECT_EQ(result["arch"]["die"]["group"], group);
    EXPECT_EQ(result["output"]["token_ids"],
              Json({248, 227, 100, 225, 250, 135, 222, 230, 250, 135, 225, 239, 186, 232, 22, 53}));
    EXPECT_EQ(cycles_of(name), cycles);

    const Json chat = run_stored(name, {"--chat", "--prompt", "the winter", "--max-tokens", "8", "--temperature", "0"});
    EXPECT_EQ(chat["output"]["token_ids"], Json({17, 85, 106, 137, 244, 5, 234, 136}));
    EXPECT_THAT(chat["output"]["text"].get<std::string>(), ::testing::StartsWith("\x11Uj"));
    EXPECT_EQ(chat["simulation"]["cycles"], chat_cycles);
  }
}

// The compiler of version 1 gives the same tokens and cycles for these two designs. The second gave 28,208 cycles
// before a hand-over waited for its notice.
TEST(StoredChip, OfVersion2GivesItsTokensAndCycles) {
  for (const auto& [name, cycles] : {std::pair("version2.chip", 17'369), {"version2_four_dies.chip", 28'310}}) {
    const Json result = sample(name, "13");
    EXPECT_EQ(result["output"]["token_ids"], Json({112, 68, 68, 68, 91, 156, 123, 81, 118, 12, 24, 17, 183})) << name;
    EXPECT_EQ(result["simulation"]["cycles"], cycles) << name;
  }
}

// Sliding layers in rings, on two gated dies with narrow partial sums.
TEST(StoredChip, OfVersion3GivesItsTokensCyclesAndArea) {
  const Json result = sample("version3.chip", "13");
  EXPECT_EQ(result["output"]["token_ids"], Json({112, 68, 68, 68, 91, 156, 122, 9, 112, 26, 216, 6, 162}));
  EXPECT_EQ(result["simulation"]["cycles"], 41'544);
  EXPECT_NEAR(result["chip"]["area_mm2"], 7.632, 1e-3);
}

// KV in LPDDR, a LoRA unit and a draft model.
TEST(StoredChip, OfVersion4GivesItsTokensWithAndWithoutAnAdapter) {
  const Json result = sample("version4.chip", "13");
  EXPECT_EQ(result["output"]["token_ids"], Json({53, 23, 53, 23, 39, 34, 30, 28, 32, 23, 57, 28, 32}));
  EXPECT_EQ(result["simulation"]["cycles"], 74'830);

  const TempFolder folder;
  std::filesystem::create_directory(folder / "adapter");
  write_adapter(folder / "adapter");
  const Json adapted = run_stored("version4.chip", {"--token-ids", "1,2,3", "--max-tokens", "13", "--temperature", "1",
                                                    "--seed", "3", "--adapter", folder / "adapter"});
  EXPECT_EQ(adapted["output"]["token_ids"], Json({12, 40, 23, 40, 3, 53, 31, 3, 53, 23, 49, 4, 46}));
}

// Trellis codes of four widths, rotated keys in a 4-bit cache, and a balance that an adapter must follow.
TEST(StoredChip, OfVersion5GivesItsTokensWithAndWithoutAnAdapter) {
  const Json result = sample("version5.chip", "13");
  EXPECT_EQ(result["output"]["token_ids"], Json({53, 23, 57, 23, 40, 16, 24, 44, 53, 23, 39, 24, 44}));
  EXPECT_EQ(result["simulation"]["cycles"], 33'516);

  const TempFolder folder;
  std::filesystem::create_directory(folder / "adapter");
  write_adapter(folder / "adapter");
  const Json adapted = run_stored("version5.chip", {"--token-ids", "1,2,3", "--max-tokens", "13", "--temperature", "1",
                                                    "--seed", "3", "--adapter", folder / "adapter"});
  EXPECT_EQ(adapted["output"]["token_ids"], Json({12, 40, 23, 40, 32, 33, 62, 17, 35, 10, 37, 43, 36}));
}

// Latent attention and experts on two GPUs, from a shape alone.
TEST(StoredChip, WithWeightsInHbmGivesItsCyclesAndPower) {
  const Json result = json_of({"sim", source_dir() / "tests/end_to_end/version1_gpu.chip", "--input-tokens", "3",
                               "--output-tokens", "4", "--users", "2"});
  EXPECT_EQ(result["simulation"]["cycles"], 1'011'842);
  EXPECT_EQ(result["power"]["idle_w"], 160);
  EXPECT_EQ(result["arch"]["hbm"]["gbytes_per_s"], 4800) << "The old fit must not be kept";
}

}  // namespace
}  // namespace hardwire::testing
