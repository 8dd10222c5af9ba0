// Several models on one base, as a user compiles them.
#include <gmock/gmock.h>

#include "compiler/import/seeded.h"
#include "models/support/file.h"
#include "tests/support/json_of.h"

namespace hardwire::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kSmaller = R"({"intermediate_size": 96, "vocab_size": 100})";

Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

class Base : public ::testing::Test {
 protected:
  std::string model(const std::string& name, const std::string& family = "llama", const std::string& changes = "{}") {
    write_seeded_checkpoint(folder / name, tiny_config(family, changes), {.seed = ++seed});
    return folder / name;
  }

  std::string chip(const std::string& name) const { return folder / (name + ".chip"); }

  Words compiling(const std::string& from, const std::string& name) const {
    return {"compile", from, "-o", chip(name), "--force"};
  }
  Json compile(const std::string& from, const std::string& name, const Words& options) const {
    return json_of(compiling(from, name) + options);
  }
  Words on(const std::string& name) const { return {"--base", chip(name), "--method", "nearest"}; }

  Json tokens(const std::string& name) const {
    return json_of(
        {"run", chip(name), "--token-ids", "1,5,9", "--max-tokens", "12", "--temperature", "1"})["output"]["token_ids"];
  }

  const Words fresh = {"--arch", "mini", "--method", "nearest"};
  TempFolder folder;
  uint64_t seed = 0;
};

TEST_F(Base, TakesAnotherCheckpointOrASmallerShapeAndEachSpeaksItsOwnModel) {
  for (const Words& dies :
       {Words{}, {"--set", "die.count=2", "--set", "die.group=1"}, {"--set", "die.count=2", "--set", "die.group=2"}}) {
    const Json first = compile(model("first"), "first", fresh + dies);
    for (const char* changes : {"{}", kSmaller}) {
      const std::string other = model("other", "llama", changes);
      const Json respun = compile(other, "respun", on("first")), alone = compile(other, "alone", fresh + dies);
      for (const char* key : {"base_id", "area_by_block_mm2", "transistors"})
        EXPECT_EQ(respun["chip"][key], first["chip"][key]);
      EXPECT_EQ(alone["chip"]["base_id"] == first["chip"]["base_id"], changes != kSmaller);
      EXPECT_NEAR(respun["chip"]["bits_per_weight"], alone["chip"]["bits_per_weight"], 0.05);
      EXPECT_EQ(tokens("respun"), tokens("alone"));
      EXPECT_NE(tokens("respun"), tokens("first"));
      EXPECT_EQ(json_of({"sim", chip("respun"), "--input-tokens", "3", "--output-tokens", "2"})["chip"]["base_id"],
                first["chip"]["base_id"]);
    }
  }
}

TEST_F(Base, TakesEveryRoundingOfItsOwnShape) {
  const Words calibrated = {"--calibration-tokens", "1024"};
  const Json first = compile(model("first"), "first", Words{"--arch", "mini"} + calibrated);
  const std::string other = model("other");
  for (const Words& method : {calibrated, {"--method", "nearest"}, {"--weights", "none"}})
    EXPECT_EQ(compile(other, "respun", Words{"--base", chip("first")} + method)["chip"]["base_id"],
              first["chip"]["base_id"]);

  const Json narrower = compile(other, "respun", on("first") + Words{"--set", "weights.budget_bits=2.8"});
  EXPECT_EQ(narrower["chip"]["base_id"], first["chip"]["base_id"]);
  EXPECT_LT(narrower["chip"]["bits_per_weight"], first["chip"]["bits_per_weight"]);
  EXPECT_EQ(hardwire(compiling(other, "wider") + on("first") + Words{"--set", "weights.bits=8"}).status, 3);
}

TEST_F(Base, SaysWhatIsShortAndByHowMuch) {
  compile(model("first"), "first", fresh);
  const auto lacks = [&](const std::string& family, const std::string& changes) {
    const Outcome outcome = hardwire(compiling(model("other", family, changes), "respun") + on("first"));
    EXPECT_EQ(outcome.status, 3);
    EXPECT_FALSE(std::filesystem::exists(chip("respun")));
    return outcome.err;
  };
  EXPECT_THAT(lacks("llama", R"({"vocab_size": 320})"),
              AllOf(HasSubstr("the embedding has 256 row factors and gains, and needs 320 (+25.0%)"),
                    HasSubstr("words of scales"), HasSubstr("--headroom-for"), Not(HasSubstr("KV"))));
  EXPECT_THAT(lacks("llama", R"({"num_hidden_layers": 3})"),
              ::testing::ContainsRegex(R"(bits of KV, and needs [0-9,]+ \(\+50.0%\))"));
  EXPECT_THAT(lacks("qwen2", kSmaller), HasSubstr("a vector unit has 0 biases"));
  EXPECT_THAT(lacks("qwen3", R"({"head_dim": 16, "vocab_size": 32})"), HasSubstr("no logic for head_norm"));
  EXPECT_THAT(lacks("llama", R"({"head_dim": 8})"), HasSubstr("attention on heads of 8"));
  EXPECT_THAT(lacks("llama", R"({"num_key_value_heads": 1})"), HasSubstr("4 query heads for each KV head"));
}

TEST_F(Base, WithHeadroomCostsAreaAndTakesTheOtherModels) {
  const std::string first = model("first"), qwen = model("qwen", "qwen3"),
                    deeper = model("deeper", "qwen2", R"({"num_hidden_layers": 5})");
  const Words headroom = {"--headroom-for", qwen + "," + deeper};
  for (const Words& dies : {Words{}, {"--set", "die.count=2", "--set", "die.group=1", "--set", "die.base=shared"}}) {
    const Json alone = compile(first, "alone", fresh + dies);
    const Json roomy = compile(first, "roomy", fresh + dies + headroom);
    EXPECT_GT(roomy["base"]["more_die_usd"], 0);
    EXPECT_NEAR(roomy["base"]["more_area_mm2"],
                roomy["chip"]["area_mm2"].get<double>() - alone["chip"]["area_mm2"].get<double>(), 1e-9);
    EXPECT_EQ(tokens("roomy"), tokens("alone"));
    EXPECT_EQ(json_of({"sim", chip("roomy"), "--input-tokens", "3", "--output-tokens", "2"})["cost"]["mask_sets"], 1);
    for (const std::string& other : {qwen, deeper}) {
      EXPECT_EQ(compile(other, "respun", on("roomy"))["chip"]["base_id"], roomy["chip"]["base_id"]);
      compile(other, "own", fresh);
      EXPECT_EQ(tokens("respun"), tokens("own"));
    }
  }
}

TEST_F(Base, WithAShareOfHeadroomTakesSoMuchMoreAndNoMore) {
  compile(model("first"), "roomy", fresh + Words{"--headroom", "0.25"});
  EXPECT_EQ(hardwire(compiling(model("a", "llama", R"({"vocab_size": 320})"), "a") + on("roomy")).status, 0);
  EXPECT_EQ(hardwire(compiling(model("b", "llama", R"({"vocab_size": 321})"), "b") + on("roomy")).status, 3);
}

TEST_F(Base, OfUnevenDiesTakesAnyModelThatSomeDivisionFits) {
  const auto shape = [&](int layers) {
    write_file(folder / "shape.json",
               tiny_config("llama", R"({"vocab_size": 2048, "num_hidden_layers": )" + std::to_string(layers) + "}"));
    return (folder / "shape.json").string();
  };
  const Json first = compile(
      shape(13), "0", {"--arch", "mini", "--set", "die.count=4", "--set", "die.group=1", "--set", "die.base=separate"});
  // Each chip is the next one's base, and the last divides its layers quite unlike the first.
  for (int index = 0; const int layers : {12, 11, 9, 6, 4, 13}) {
    const Json next = compile(shape(layers), std::to_string(index + 1), {"--base", chip(std::to_string(index))});
    EXPECT_EQ(next["chip"]["base_id"], first["chip"]["base_id"]) << layers;
    ++index;
  }
  for (const int layers : {3, 14})
    EXPECT_EQ(hardwire(compiling(shape(layers), "no") + Words{"--base", chip("0")}).status, 3);
}

TEST_F(Base, HasOneIdWhateverItsPricesOrTheOrderOfItsTenants) {
  const std::string first = model("first"), biased = model("biased", "qwen2"),
                    mixture = model("mixture", "llama",
                                    R"({"model_type": "mixtral", "num_local_experts": 3, "num_experts_per_tok": 1})");
  const Json id = compile(first, "one", fresh + Words{"--headroom-for", biased + "," + mixture})["chip"]["base_id"];
  EXPECT_EQ(compile(first, "other", fresh + Words{"--headroom-for", mixture + "," + biased})["chip"]["base_id"], id);
  EXPECT_EQ(compile(first, "other", on("one") + Words{"--set", "technology.wafer_usd=9000"})["chip"]["base_id"], id);
}

TEST_F(Base, RefusesOtherSilicon) {
  const std::string first = model("first");
  compile(first, "first", fresh);
  const auto refusal = [&](const Words& options) {
    const Outcome outcome = hardwire(compiling(first, "respun") + options);
    EXPECT_EQ(outcome.status, 2);
    return outcome.err;
  };
  EXPECT_THAT(refusal(on("first") + Words{"--set", "kv.bits=4"}),
              HasSubstr("kv.bits is 4, and the base was built with 8"));
  EXPECT_THAT(refusal(on("first") + Words{"--set", "technology.node=n5"}), HasSubstr("technology.node cannot change"));
  EXPECT_THAT(refusal(on("first") + Words{"--set", "die.base=shared"}), HasSubstr("die.base is shared"));
  EXPECT_THAT(refusal(on("first") + Words{"--arch", "hc1"}), HasSubstr("--arch"));
  EXPECT_THAT(refusal(on("first") + Words{"--headroom", "0.1"}), HasSubstr("already built"));
  EXPECT_THAT(refusal(on("missing")), HasSubstr("not a chip image"));
  EXPECT_THAT(refusal({"--arch", "h100", "--weights", "none", "--headroom", "0.1"}), HasSubstr("no base"));
  EXPECT_THAT(hardwire(compiling(first, "first") + on("first")).err, HasSubstr("--base"));
}

TEST_F(Base, MayBeAReleasedImage) {
  for (const char* name : {"version1.chip", "version1_by_layer.chip", "version3.chip"}) {
    const std::filesystem::path old = source_dir() / "tests/end_to_end" / name;
    write_file(folder / "config.json", read_text(old / "model.json"));
    EXPECT_EQ(compile(folder / "config.json", "respun", {"--base", old})["chip"]["base_id"],
              json_of({"sim", old, "--input-tokens", "3", "--output-tokens", "2"})["chip"]["base_id"])
        << name;
  }
}

TEST(SharedBase, IsTakenWhereItIsCheaper) {
  const auto by_layer = [](const Words& settings) {
    return json_of(
        Words{"sim", "llama-3.1-8b", "--fidelity", "estimate", "--set", "die.count=4", "--set", "die.group=1"} +
        settings);
  };
  const Json shared = by_layer({}), separate = by_layer({"--set", "die.base=separate"});
  EXPECT_EQ(shared["arch"]["die"]["base"], "shared");
  EXPECT_EQ(shared["cost"]["mask_sets"], 1);
  EXPECT_GT(separate["cost"]["mask_sets"], 2);
  EXPECT_EQ(shared["cost"]["respin_usd"], separate["cost"]["respin_usd"]);
  EXPECT_LT(shared["cost"]["usd_per_million_tokens"], separate["cost"]["usd_per_million_tokens"]);
  EXPECT_GT(shared["cost"]["card_usd"], separate["cost"]["card_usd"]);
  EXPECT_EQ(shared["chip"]["bits_per_weight"], separate["chip"]["bits_per_weight"]);
  const auto host_w = [](const Json& result) {
    return result.at("power").at("by_block_w").at("host_interface").get<double>();
  };
  EXPECT_NEAR(host_w(shared) / host_w(separate), 1, 0.05) << "Only one die's host interface is powered";

  EXPECT_EQ(by_layer({"--set", "cost.volume=10000000"})["arch"]["die"]["base"], "separate");
  const double between = (shared["chip"]["area_mm2"].get<double>() + separate["chip"]["area_mm2"].get<double>()) / 2;
  EXPECT_EQ(by_layer({"--set", "die.max_area_mm2=" + std::to_string(between)})["arch"]["die"]["base"], "separate");
}

class OutsideBase : public Base {
 protected:
  void SetUp() override {
    if (!is_installed("klayout")) GTEST_SKIP() << "needs Debian's klayout";
  }

  std::string xor_of(const std::string& one, const std::string& other) const {
    for (const std::string& name : {one, other})
      json_of({"export", chip(name), "--format", "gds", "--tiles", "all", "-o", folder / name / "chip.gds"});
    const Outcome outcome = run_program({"env", "KLAYOUT_HOME=" + folder.path().string(), "klayout", "-b", "-r",
                                         source_dir() / "tests/compiler/layout/xor_layers.py", "-rd",
                                         "one=" + (folder / one / "chip.gds").string(), "-rd",
                                         "other=" + (folder / other / "chip.gds").string()});
    return outcome.out + outcome.err;
  }
};

TEST_F(OutsideBase, TwoChipsOnItDifferInTheirViasAlone) {
  compile(model("first", "llama", R"({"num_hidden_layers": 1, "vocab_size": 128})"), "first", fresh);
  const std::string other =
      model("other", "llama", R"({"num_hidden_layers": 1, "intermediate_size": 64, "vocab_size": 50})");
  compile(other, "other", on("first"));
  EXPECT_EQ(xor_of("first", "other"), "differ on 31\n");
  compile(other, "other", fresh);
  EXPECT_THAT(xor_of("first", "other"), ::testing::StartsWith("differ on 1 10 "));
}

}  // namespace
}  // namespace hardwire::testing
