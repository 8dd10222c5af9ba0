// Inputs at and past their limits, given to the program under a cap on memory and time.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "compiler/import/seeded.h"
#include "models/checkpoint/weight_files.h"
#include "models/support/file.h"
#include "models/support/text.h"
#include "tests/support/program.h"
#include "tests/support/repeated.h"
#include "tests/support/tokenizer.h"

namespace hardwire::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::HasSubstr;

// With each one's number in place of {}.
std::string numbered(int count, std::string_view piece) {
  std::string text;
  for (int i = 0; i < count; ++i) text += fmt::format(fmt::runtime(piece), i);
  return text;
}

std::string safetensors_of(const std::string& header) {
  const uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header;
}

void expect_refusal(const Words& words, const std::string& file, const std::string& reason) {
  const Outcome outcome = capped_hardwire(words);
  EXPECT_EQ(outcome.status, 2) << reason;
  EXPECT_THAT(outcome.err, AllOf(HasSubstr(file), HasSubstr(reason)));
}

class Limits : public ::testing::Test {
 protected:
  Limits() { write_file(config, tiny_config()); }

  Words sim(const Words& more = {}) const {
    Words words = {"sim", model.path(), "--input-tokens", "2", "--output-tokens", "2"};
    words.insert(words.end(), more.begin(), more.end());
    return words;
  }
  Words compile() const { return {"compile", model.path(), "-o", chip, "--method", "nearest"}; }

  // Each case is the contents of `file`, and the reason for which the command refuses it.
  static void expect_refusals(const Words& words, const fs::path& file,
                              const std::vector<std::pair<std::string, std::string>>& cases) {
    for (const auto& [contents, reason] : cases) {
      write_file(file, contents);
      expect_refusal(words, file, reason);
    }
    fs::remove(file);
  }

  static void expect_no_end_refused(const Words& words, const fs::path& file, const std::string& reason) {
    fs::remove(file);
    fs::create_symlink("/dev/zero", file);
    expect_refusal(words, file, reason);
    fs::remove(file);
  }

  TempFolder model, scratch;
  fs::path config = model / "config.json", input = scratch / "input", chip = scratch / "chip";
};

TEST_F(Limits, Configs) {
  for (const fs::path& file : {model / "generation_config.json", config}) {
    expect_no_end_refused(sim(), file, "larger than 16 MiB");
    expect_refusals(sim(), file,
                    {{repeated("[", 1'000'000), "more than 100 levels"},
                     {"[" + repeated("{},", 1'000'001), "more than 1,000,000 values"},
                     {tiny_config("llama", R"({"eos_token_id": [)" + repeated("2,", 1024) + "2]}"), "1,024 ids"}});
  }
  expect_refusal({"sim", "/dev/zero"}, "/dev/zero", "larger than 16 MiB");
}

// A search for each key, or after each object, would take many minutes.
TEST_F(Limits, AHugeFlatObjectIsRead) {
  write_file(config, "{" + numbered(900'000, R"("{}":{{}},)") + tiny_config().substr(1));
  EXPECT_EQ(capped_hardwire(sim()).status, 0);
}

TEST_F(Limits, Shapes) {
  const std::string experts = R"("model_type": "mixtral", "num_local_experts": 4096, "num_experts_per_tok": 2)";
  expect_refusals(
      sim({"--set", "die.count=auto"}), config,
      {{tiny_config("llama", R"({"num_hidden_layers": 1e9})"), "from 1 to 1,024"},
       {tiny_config("llama", R"({"intermediate_size": 1048576, )" + experts + "}"), "67,108,864 wide together"},
       {tiny_config("qwen3", R"({"num_hidden_layers": 1024, "hidden_size": 131072, "intermediate_size": 1048576})"),
        "the limit is 10,000,000,000,000"}});
}

TEST_F(Limits, EachSizeIsRefusedJustPastItsLargest) {
  const std::string deepseek = tiny_config("llama", R"({"model_type": "deepseek_v3", "num_key_value_heads": 4,
      "kv_lora_rank": 8, "qk_rope_head_dim": 8, "qk_nope_head_dim": 8, "v_head_dim": 8, "n_routed_experts": 4,
      "num_experts_per_tok": 2, "moe_intermediate_size": 8})");
  const std::pair<const char*, int> sizes[] = {{"num_hidden_layers", 1024},
                                               {"num_attention_heads", 1024},
                                               {"num_key_value_heads", 1024},
                                               {"head_dim", 1024},
                                               {"hidden_size", 131'072},
                                               {"intermediate_size", 1'048'576},
                                               {"vocab_size", 4'194'304},
                                               {"n_routed_experts", 4096},
                                               {"n_shared_experts", 64},
                                               {"moe_intermediate_size", 1'048'576},
                                               {"max_position_embeddings", 1 << 30},
                                               {"kv_lora_rank", 131'072},
                                               {"q_lora_rank", 131'072},
                                               {"qk_rope_head_dim", 1024},
                                               {"qk_nope_head_dim", 1024},
                                               {"v_head_dim", 1024}};
  for (const auto& [key, most] : sizes) {
    // The last of two equal keys wins.
    write_file(config, fmt::format(R"({}, "{}": {}}})", deepseek.substr(0, deepseek.rfind('}')), key, most + 1));
    expect_refusal(sim(), fmt::format("config.json: {} is {};", key, most + 1), "to " + with_commas(most) + "\n");
  }
}

TEST_F(Limits, EachSizeMayBeAtItsLargest) {
  for (
      const char* sizes :
      {R"({"num_hidden_layers": 1024})", R"({"hidden_size": 131072})", R"({"intermediate_size": 1048576})",
       R"({"vocab_size": 4194304})", R"({"num_attention_heads": 1024, "num_key_value_heads": 1024, "head_dim": 1024})",
       R"({"model_type": "mixtral", "num_local_experts": 4096, "num_experts_per_tok": 2, "intermediate_size": 16384})"}) {
    write_file(config, tiny_config("qwen3", sizes));
    const Outcome outcome = capped_hardwire(sim({"--set", "die.count=auto"}));
    EXPECT_EQ(outcome.status, 0) << sizes << outcome.err;
  }
}

TEST_F(Limits, AnUnknownQuantisationIsTimedButNotCompiled) {
  write_file(config, tiny_config("llama", R"({"quantization_config": {"quant_method": "hqq"}})"));
  write_file(model / kWeightsFile, "");
  EXPECT_EQ(capped_hardwire(sim()).status, 0);
  expect_refusal(compile(), model.path().filename(), "quant_method is \"hqq\"");
}

// Were the text read first, the complaint would be that it is too short.
TEST_F(Limits, NanIsFoundBeforeCalibrationStarts) {
  write_seeded_checkpoint(model.path(), tiny_config("llama", R"({"vocab_size": 320})"));
  std::string weights(MappedFile(model / kWeightsFile).text());
  write_file(model / kWeightsFile, weights.replace(weights.size() - 4, 4, "\xff\xff\xff\x7f"));
  write_tiny_tokenizer(model.path(), 300);
  write_file(input, "");
  expect_refusal({"compile", model.path(), "-o", chip, "--calibration", input}, kWeightsFile,
                 "lm_head.weight holds NaN");
}

TEST_F(Limits, ShardIndex) {
  const std::string start = R"({"weight_map": {)";
  expect_no_end_refused(compile(), model / kIndexFile, "larger than 64 MiB");
  expect_refusals(compile(), model / kIndexFile,
                  {{start + numbered(1'000'001, R"("{}":"",)"), "more than 1,000,000 values"},
                   {start + numbered(10'000, R"("{0}":"{0}.safetensors",)") + R"("a":"a.safetensors"}})",
                    "10,001 shards, and the limit is 10,000"}});
}

TEST_F(Limits, Safetensors) {
  const std::string empty_tensor = R"("{}":{{"dtype":"U8","shape":[0],"data_offsets":[0,0]}},)";
  expect_no_end_refused(compile(), model / kWeightsFile, "a pipe or a device");
  expect_refusals(compile(), model / kWeightsFile,
                  {{repeated("\xff", 8), "the limit is 100,000,000"},
                   {safetensors_of(repeated("[", 4)), "more than 3 levels"},
                   {safetensors_of("{" + numbered(300'000, empty_tensor)), "more than 2,000,000 values"},
                   {safetensors_of(R"({"a":{"dtype":"U8","shape":[)" + repeated("1,", 64) + "1]}}"),
                    "65 sizes, and the limit is 64"}});
}

TEST_F(Limits, ArchitectureAndSweepFiles) {
  std::string doubling = "a0: &a0 [x, x]\n", merging = "a0: &a0 {}\n";
  for (int i = 1; i < 30; ++i) {
    doubling += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
    merging += fmt::format("a{0}: &a{0} {{<<: [*a{1}, *a{1}]}}\n", i, i - 1);
  }
  const std::string long_word = repeated("x", 400'000);
  for (const Words& words : {sim({"--arch", input}), Words{"sweep", input, "-o", scratch / "out"}}) {
    expect_no_end_refused(words, input, "larger than 1 MiB");
    expect_refusals(words, input,
                    {{doubling, "more than 100,000 values"},
                     {merging, "more than 100,000 values"},
                     {"a: &a " + long_word + "\nb: [" + repeated("*a, ", 50'000) + "]", "more than 16 MiB"},
                     {"? " + long_word + "\n: [" + repeated("1, ", 50'000) + "]", "more than 16 MiB"},
                     {"a: " + repeated("[", 100'000), "more than 32 levels"},
                     {",", "a stray comma"}});
  }
}

TEST_F(Limits, AnEmptyArchitectureFileGetsAWarning) {
  write_file(input, "");
  EXPECT_THAT(capped_hardwire(sim({"--arch", input})).err, HasSubstr("warning: " + input.string() + " is empty"));
}

TEST_F(Limits, AWarningThatCannotBeWrittenEndsNothing) {
  write_file(input, "");
  for (const std::string lost : {"2>/dev/full", "2>&-"}) {
    Words words = hardwire_command(sim({"--arch", input}));
    words.insert(words.begin(), {"sh", "-c", "\"$@\" " + lost, "sh"});
    const Outcome outcome = run_program(words);
    EXPECT_EQ(outcome.status, 0) << lost;
    EXPECT_THAT(outcome.out, HasSubstr("tok/s")) << lost;
  }
}

TEST_F(Limits, AChainOfExtends) {
  write_file(scratch / "0", "clock_mhz: 900");
  for (int i = 1; i <= 17; ++i) write_file(scratch / std::to_string(i), fmt::format("extends: {}", i - 1));
  EXPECT_EQ(capped_hardwire(sim({"--arch", scratch / "16"})).status, 0);
  expect_refusal(sim({"--arch", scratch / "17"}), scratch / "1", "`extends` takes more than 16 steps");
}

TEST_F(Limits, Traces) {
  const Words words = {"sim", model.path(), "--requests", input};
  const std::string header = "arrival_s,input_tokens,output_tokens\n";
  write_file(input, repeated("title\n", 100) + header + "0,1,1\n315360000,1,1\n");
  EXPECT_EQ(capped_hardwire(words).status, 0);
  fs::resize_file(input, 2000 * kMiB + 1);
  expect_refusal(words, input, "larger than 2000 MiB");
  expect_no_end_refused(words, input, "no row near the top");
  expect_refusals(words, input,
                  {{header + "0,\"" + repeated("1,1\n", 5'000'000), ":2 is longer than 16 MiB, in a quote"},
                   {header + "0,1,1\n315360001,1,1\n", ":3: this request comes more than 3,650 days after"},
                   {repeated("title\n", 101) + header + "0,1,1\n", "at most 100 title rows"},
                   {header + repeated(",", 65'536), ":2 has more than 65,536 cells"},
                   {"{" + std::string(16 * kMiB, 'x'), ":1 is longer than 16 MiB"},
                   {R"({"hash_ids": [)" + repeated("0,", 1'000'001), ":1 holds more than 1,000,000 values"},
                   {R"({"hash_ids": )" + repeated("[", 1000), "more than 100 levels"}});
}

// Held in memory, their records alone would pass the cap.
TEST_F(Limits, ALongTraceIsStreamed) {
#ifdef HARDWIRE_SANITIZED
  GTEST_SKIP() << "a sanitizer needs more memory than the cap";
#endif
  write_file(input, "arrival_s,input_tokens,output_tokens\n9,2,2\n" + repeated("5,1,0\n", 2'000'000) + "0,3,3\n");
  Words words = hardwire_command({"sim", model.path(), "--requests", input});
  words.insert(words.begin(), {"prlimit", "--data=" + std::to_string(128 * kMiB)});
  const Outcome outcome = run_program(words);
  EXPECT_THAT(outcome.out, HasSubstr("2 completed, 0 rejected as too long, 2,000,000 skipped")) << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr("over 9.00 s"));

  words.insert(words.begin(), {"env", "TMPDIR=" + (scratch / "absent").string()});
  EXPECT_THAT(run_program(words).err, HasSubstr("cannot make a temporary file in " + (scratch / "absent").string()));
}

TEST_F(Limits, AnEndlessQueue) {
  write_file(input, "arrival_s,input_tokens,output_tokens\n0,1,1\n" + repeated("0,1,0\n", 10'000'000));
  const Outcome outcome = hardwire({"sim", model.path(), "--requests", input});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("10,000,000 requests have arrived since the oldest that is unfinished"));
}

TEST_F(Limits, CalibrationAndEvalText) {
  write_seeded_checkpoint(model.path(), tiny_config("llama", R"({"vocab_size": 320})"));
  write_tiny_tokenizer(model.path(), 300);
  ASSERT_EQ(hardwire(compile()).status, 0);
  expect_no_end_refused({"eval", chip, "--reference", model.path(), "--text", input}, input, "larger than 16 MiB");
  expect_no_end_refused({"compile", model.path(), "-o", chip, "--calibration", input}, input, "larger than 16 MiB");
}

}  // namespace
}  // namespace hardwire::testing
