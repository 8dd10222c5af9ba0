// Adapters that a chip loads at run time, against the float model with the same adapter merged.
#include <gmock/gmock.h>

#include "compiler/import/seeded.h"
#include "tests/models/checkpoint/lora.h"
#include "tests/support/json_of.h"
#include "tests/support/tokenizer.h"

namespace hardwire::testing {
namespace {

using ::testing::HasSubstr;

struct RunTimeAdapter : ::testing::Test {
  RunTimeAdapter() {
    write_seeded_checkpoint(
        model, tiny_config("llama", R"({"vocab_size": 320, "max_position_embeddings": 128, "attention_bias": true})"));
    write_tiny_tokenizer(model, 300);
    std::filesystem::create_directory(adapter);
    TensorSizes sizes;
    for (const std::string layer : {"model.layers.0.", "model.layers.1."}) {
      for (const auto& [name, rows, columns] : {std::tuple("self_attn.q_proj", 64, 64),
                                                {"self_attn.k_proj", 32, 64},
                                                {"self_attn.v_proj", 32, 64},
                                                {"self_attn.o_proj", 64, 64},
                                                {"mlp.gate_proj", 160, 64},
                                                {"mlp.up_proj", 160, 64},
                                                {"mlp.down_proj", 64, 160}}) {
        sizes[layer + name + ".lora_A.weight"] = {2, columns};
        sizes[layer + name + ".lora_B.weight"] = {rows, 2};
      }
    }
    write_adapter(adapter, R"({"target_modules": "all-linear", "lora_alpha": 2})", sizes);
    std::string words;
    for (int line = 0; line < 30; ++line)
      words += "it was the best of times, it was the " + std::to_string(line * line) + "\n";
    write_file(text, words);
  }

  std::string compile(const std::string& name, const Words& more) const {
    Words words = {"compile", model, "-o", folder / name, "--set", "weights.bits=8"};
    words.insert(words.end(), more.begin(), more.end());
    json_of(words);
    return folder / name;
  }

  Json accuracy(const std::string& chip, const Words& more = {}) const {
    Words words = {"eval", chip, "--reference", model, "--text", text};
    words.insert(words.end(), more.begin(), more.end());
    return json_of(words)["accuracy"];
  }

  TempFolder folder;
  const std::string model = folder / "model", adapter = folder / "adapter", text = folder / "text";
};

// A strong adapter makes a model more sensitive to any rounding, so the control is a chip that has it merged in ROM.
TEST_F(RunTimeAdapter, FollowsTheFloatModelHoweverTheRomWasFolded) {
  const std::string merged = folder / "merged", etched = folder / "etched";
  std::filesystem::copy(model, merged);
  std::filesystem::copy(adapter, merged);
  for (const std::string method : {"nearest", "calibrated"}) {
    const std::string chip = compile(method, {"--method", method, "--set", "lora.rank=3"});
    const Json base = accuracy(chip), adapted = accuracy(chip, {"--adapter", adapter});
    json_of({"compile", merged, "-o", etched, "--force", "--set", "weights.bits=8", "--method", method});
    const Json control = json_of({"eval", etched, "--reference", merged, "--text", text})["accuracy"];
    EXPECT_EQ(adapted["reference_perplexity"], control["reference_perplexity"]);
    EXPECT_GT(std::abs(adapted["reference_perplexity"].get<double>() / base["reference_perplexity"].get<double>() - 1),
              0.05);
    EXPECT_LT(adapted["kl_divergence"], 2 * control["kl_divergence"].get<double>()) << method;
  }
}

TEST_F(RunTimeAdapter, GivesTheSameTokensOnAnyDiesAndLoadsAtTheLinksRate) {
  const auto run = [&](const std::string& name, const std::string& dies) {
    const std::string chip =
        compile(name, {"--method", "nearest", "--set", "lora.rank=64", "--set", "die.count=" + dies, "--set",
                       "die.group=" + dies, "--set", "pcie.lanes=1"});
    return json_of({"run", chip, "--prompt", "it was", "--max-tokens", "30", "--ignore-eos", "--adapter", adapter});
  };
  const Json one = run("one", "1");
  EXPECT_EQ(run("two", "2")["output"]["token_ids"], one["output"]["token_ids"]);
  EXPECT_NEAR(one["adapter"]["load_ms"].get<double>() / one["chip"]["lora"]["load_ms"].get<double>(), 1.3, 0.3);
  EXPECT_LT(one["simulation"]["simulated_s"].get<double>() * 1e3,
            1.01 * (one["performance"]["ttft_ms"].get<double>() + 29e-3 * one["performance"]["tpot_us"].get<double>()));
}

TEST_F(RunTimeAdapter, ThatTheChipCannotHoldIsRefused) {
  const auto refusal = [&](const std::string& chip) {
    const Outcome outcome = hardwire({"run", chip, "--prompt", "it", "--adapter", adapter});
    EXPECT_EQ(outcome.status, 2);
    return outcome.err;
  };
  EXPECT_THAT(refusal(compile("none", {"--method", "nearest"})), HasSubstr("has no LoRA unit"));
  const std::string chip = compile("small", {"--method", "nearest", "--set", "lora.rank=1"});
  EXPECT_THAT(refusal(chip), HasSubstr("--set lora.rank=2"));
  write_adapter(adapter, R"({"r": 1, "target_modules": ["lm_head"]})",
                {{"lm_head.lora_A.weight", {1, 64}}, {"lm_head.lora_B.weight", {320, 1}}});
  EXPECT_THAT(refusal(chip), HasSubstr("serves no embedding, head"));
  EXPECT_THAT(hardwire({"serve", chip, "--port", "0", "--adapter", adapter}).err, HasSubstr("must be NAME=FOLDER"));
  EXPECT_THAT(hardwire({"export", chip, "--format", "rtl", "-o", folder / "rtl"}).err, HasSubstr("no LoRA unit"));
}

TEST(OutsideAdapter, TrainedWithPeftChangesTheChipAsItChangesTheFloatModel) {
  const auto python = outside_python(), model = outside_data("stories260K");
  if (!python || !model) GTEST_SKIP() << "needs Python with peft, and stories260K";
  const TempFolder folder;
  const std::string adapter = folder / "adapter", text = folder / "text", chip = folder / "chip";
  const Outcome trained =
      run_program({*python, source_dir() / "tests/end_to_end/contexts/train_adapter.py", *model, adapter, text});
  ASSERT_EQ(trained.status, 0) << trained.err;
  const Json peft = Json::parse(trained.out);
  json_of({"compile", *model, "-o", chip, "--set", "weights.bits=8", "--set", "lora.rank=8"});
  const Json base = json_of({"eval", chip, "--reference", *model, "--text", text})["accuracy"];
  const Json adapted = json_of({"eval", chip, "--reference", *model, "--text", text, "--adapter", adapter})["accuracy"];
  EXPECT_LT(peft["perplexity"], base["reference_perplexity"].get<double>() / 2);
  EXPECT_NEAR(adapted["reference_perplexity"].get<double>() / peft["perplexity"].get<double>(), 1, 1e-3);
  EXPECT_NEAR(adapted["perplexity"].get<double>() / peft["perplexity"].get<double>(), 1, 0.03);
  EXPECT_LE(adapted["kl_divergence"], 2 * base["kl_divergence"].get<double>());
  std::printf("base: %s\nadapted: %s\npeft: %s\n", base.dump().substr(0, 600).c_str(), adapted.dump().c_str(),
              trained.out.c_str());
}

}  // namespace
}  // namespace hardwire::testing
