// The hardwire program, as a user meets it.
#include <gmock/gmock.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <thread>

#include "models/chip/image.h"
#include "models/network/seeded.h"
#include "models/support/file.h"
#include "models/support/json.h"
#include "tests/support/program.h"
#include "tests/support/tokenizer.h"

namespace hardwire::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

Json json_of(const Words& words, bool use_hub = false) {
  const Outcome outcome = run_program(hardwire_command(words + Words{"--json"}, use_hub));
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return Json::parse(outcome.out);
}

void expect_refusal(const Words& words, const std::string& reason, int status = 2) {
  const Outcome outcome = hardwire(words);
  EXPECT_EQ(outcome.status, status) << reason;
  EXPECT_THAT(outcome.err, HasSubstr(reason));
  EXPECT_EQ(outcome.out, "");
}

double sum_of(const Json& parts) {
  double sum = 0;
  for (const Json& part : parts) sum += part.get<double>();
  return sum;
}

void flip_a_bit(const fs::path& file) {
  std::string bytes(MappedFile(file).text());
  bytes[bytes.size() / 2] ^= 1;
  write_file(file, bytes);
}

class Commands : public ::testing::Test {
 protected:
  Commands() {
    write_seeded_checkpoint(
        model, tiny_config("llama", R"({"vocab_size": 320, "num_hidden_layers": 3, "eos_token_id": 257})"));
    write_tiny_tokenizer(model, 300);
  }

  Words compile() const { return {"compile", model, "-o", chip, "--method", "nearest"}; }
  Words run() const { return {"run", chip, "--prompt", "a tale of two cities", "--max-tokens", "40", "--ignore-eos"}; }

  TempFolder folder;
  const std::string model = folder / "model";
  const std::string chip = folder / "chip";
};

TEST_F(Commands, SimGivesPartsThatSumToTheirTotals) {
  Json result =
      json_of({"sim", "llama-3.2-1b", "--input-tokens", "1e2", "--output-tokens", "010", "--set", "clock_mhz=900"});
  EXPECT_EQ(result["schema"], 1);
  EXPECT_EQ(result["arch"]["clock_mhz"], 900);
  EXPECT_EQ(result["workload"]["output_tokens"], 10);
  EXPECT_EQ(result["model"]["parameters"], 1'235'814'400);
  EXPECT_NEAR(sum_of(result["chip"]["area_by_block_mm2"]), result["chip"]["area_mm2"], 1e-9);
  Json& speed = result["performance"];
  EXPECT_NEAR(sum_of(speed["tpot_by_cause_us"]), speed["tpot_us"], 1e-9);
  const double seconds = speed["ttft_ms"].get<double>() / 1e3 + 9 * speed["tpot_us"].get<double>() / 1e6;
  EXPECT_NEAR(result["simulation"]["simulated_s"], seconds, 2e-6);
  EXPECT_NEAR(speed["tokens_per_s_total"], 10 / seconds, 0.01 / seconds * 10);
}

TEST_F(Commands, APowerCapSlowsTheCardAndChangesNoToken) {
  json_of(compile());
  Json free = json_of(run());
  const double idle_w = free["power"]["idle_w"];
  const double cap_w = (3 * idle_w + free["power"]["card_w"].get<double>()) / 4;
  json_of(compile() + Words{"--set", "power.cap_w=" + std::to_string(cap_w)});
  Json capped = json_of(run());
  EXPECT_EQ(capped["output"], free["output"]);
  EXPECT_LE(capped["power"]["card_w"], capped["arch"]["power"]["cap_w"]);
  EXPECT_GT(capped["performance"]["tpot_us"], 2 * free["performance"]["tpot_us"].get<double>());
  expect_refusal(run() + Words{"--rtl", "chip"}, "the RTL has no throttle");

  const Words too_low = {"--set", "power.cap_w=" + std::to_string(0.99 * idle_w)};
  expect_refusal(compile() + too_low, "while idle", 3);
  expect_refusal(Words{"sim", model} + too_low, "while idle", 3);
}

TEST_F(Commands, AnImageOutlivesItsTechnologyFile) {
  const std::string node = folder / "n4.yaml";
  write_file(node, "extends: n5\nwafer_usd: {value: 2e4, range: [1e4, 3e4], source: A quote}");
  json_of(compile() + Words{"--set", "technology.node=" + node});
  fs::remove(node);
  const Architecture arch = open_image(chip).design.arch;
  EXPECT_EQ(arch.technology.node, "custom:n4");
  EXPECT_EQ(arch.technology.wafer_usd, 2e4);
  EXPECT_EQ(arch.evidence.at("technology.wafer_usd").source, "A quote");
  EXPECT_EQ(arch.evidence.at("technology.design_usd").high, 59e6);
}

TEST_F(Commands, OneOutputTokenHasNoGap) {
  for (const char* fidelity : {"cycle", "estimate"}) {
    EXPECT_TRUE(
        json_of({"sim", model, "--output-tokens", "1", "--fidelity", fidelity})["performance"]["tpot_us"].is_null());
  }
}

TEST_F(Commands, MappingChangesNoToken) {
  for (const Words& sampling : {Words{}, Words{"--temperature", "0.9", "--top-p", "0.95", "--seed", "7"}}) {
    json_of(compile());
    const Json base = json_of(run() + sampling);
    const std::vector<int> ids = base["output"]["token_ids"];
    EXPECT_GT(std::set(ids.begin(), ids.end()).size(), 5);
    EXPECT_LT(std::ranges::max(ids), 300) << "padding rows are never sampled";
    for (const Words& mapping :
         {Words{"--set", "fabric.lanes=2048"}, Words{"--set", "fabric.stages=3", "--set", "kv.banks=7"},
          Words{"--arch", "mini", "--set", "fabric.stages=2"}}) {
      json_of(compile() + mapping);
      const Json other = json_of(run() + sampling + Words{"--threads", "3"});
      EXPECT_EQ(other["output"]["token_ids"], base["output"]["token_ids"]);
      EXPECT_NE(other["simulation"]["cycles"], base["simulation"]["cycles"]);
    }
  }
}

TEST_F(Commands, TimingIsTheSameWithAndWithoutValues) {
  json_of(compile() + Words{"--set", "fabric.stages=2"});
  const Json with = json_of(run());
  const Words lengths = {"--input-tokens", with["workload"]["input_tokens"].dump(), "--output-tokens", "40"};
  for (const Words& design : {Words{"sim", chip}, Words{"sim", model, "--set", "fabric.stages=2"}}) {
    const Json without = json_of(design + lengths);
    EXPECT_EQ(without["performance"], with["performance"]);
    EXPECT_EQ(without["simulation"]["cycles"], with["simulation"]["cycles"]);
  }
}

TEST_F(Commands, RunSaysTheSameUnderFaultsAndCountsThem) {
  json_of(compile());
  const Words faults = {"--faults", "corrupt_packet=0.1,lost_interrupt=0.2,stalled_dma=0.5,full_ring=0.1,hang=0.05"};
  Json result = json_of(run() + faults);
  EXPECT_EQ(result["output"], json_of(run())["output"]);
  EXPECT_GT(result["faults"]["struck"]["hang"], 0);
  EXPECT_GT(result["faults"]["recoveries"]["resubmitted"], 0);
  EXPECT_EQ(hardwire(run() + faults).out, hardwire(run()).out);
  expect_refusal(run() + Words{"--faults", "removal=1"}, "the card has been removed", 1);
}

TEST_F(Commands, RunPrintsTheReplyAloneAndTakesTextOrIds) {
  json_of(compile());
  const Json result = json_of(run());
  EXPECT_EQ(hardwire(run()).out, result["output"]["text"].get<std::string>() + "\n");
  std::string ids = hardwire({"tokenize", model, "--text", "a tale of two cities"}).out;
  ids.pop_back();
  EXPECT_EQ(json_of({"run", chip, "--token-ids", ids, "--max-tokens", "40", "--ignore-eos"})["output"],
            result["output"]);
  EXPECT_EQ(json_of({"tokenize", chip, "--text", "!", "--no-special"})["token_ids"], Json({'!'}));
  EXPECT_GT(json_of(run() + Words{"--chat"})["workload"]["input_tokens"], result["workload"]["input_tokens"]);
}

TEST_F(Commands, RunStopsAtAStopId) {
  json_of(compile());
  const std::vector<int> ids = json_of(run())["output"]["token_ids"];
  write_file(fs::path(model) / "generation_config.json", Json{{"eos_token_id", {ids[3]}}}.dump());
  json_of(compile());
  Json result = json_of({"run", chip, "--prompt", "a tale of two cities"});
  EXPECT_EQ(result["output"]["token_ids"], std::vector(ids.begin(), std::ranges::find(ids, ids[3]) + 1));
  EXPECT_EQ(result["output"]["finish"], "stop");
}

TEST_F(Commands, RandomWeightsAreMarkedInEveryResult) {
  EXPECT_EQ(json_of({"compile", model, "-o", chip, "--weights", "random"})["chip"]["weights"], "random");
  EXPECT_EQ(json_of(run())["chip"]["weights"], "random");
  EXPECT_THAT(hardwire(run()).err, HasSubstr("RANDOM WEIGHTS"));
  EXPECT_THAT(hardwire({"sim", chip}).out, HasSubstr("RANDOM WEIGHTS"));
}

TEST_F(Commands, AMixtureOfExpertsIsCompiledWithoutItsCheckpoint) {
  write_file(fs::path(model) / "config.json",
             tiny_config("llama", R"({"model_type": "mixtral", "num_local_experts": 4, "num_experts_per_tok": 2})"));
  for (const char* weights : {"checkpoint", "random"}) {
    expect_refusal({"compile", model, "-o", chip, "--weights", weights}, "mixture of experts (mixtral)");
  }
  const Outcome outcome = hardwire({"compile", model, "-o", chip, "--json"});
  EXPECT_THAT(outcome.err, HasSubstr("its checkpoint is not read"));
  EXPECT_EQ(Json::parse(outcome.out)["chip"]["weights"], "none");
}

TEST_F(Commands, TheTimelineHoldsEveryInstructionAndNoTrackOverlaps) {
  json_of({"sim", model, "--input-tokens", "11", "--output-tokens", "3", "--set", "clock_mhz=1400", "--timeline",
           folder / "trace.json"});
  std::map<int, std::vector<std::pair<int64_t, int64_t>>> spans;
  std::map<std::string, int> counts;
  const Json trace = read_json(folder / "trace.json");
  for (const Json& event : trace["traceEvents"]) {
    if (event["ph"] != "X") continue;
    ++counts[event["name"]];
    spans[event["tid"]].emplace_back(std::llround(event["ts"].get<double>() * 1e3),
                                     std::llround(event["dur"].get<double>() * 1e3));
  }
  EXPECT_EQ(counts["layers.2.down"], 11 + 2);
  EXPECT_EQ(counts["head"], 3);
  for (auto& [track, list] : spans) {
    std::ranges::sort(list);
    for (size_t i = 1; i < list.size(); ++i) ASSERT_LE(list[i - 1].first + list[i - 1].second, list[i].first) << track;
  }
}

TEST_F(Commands, EmitPrintsEitherDialect) {
  EXPECT_THAT(hardwire({"compile", model, "--emit", "llm"}).out, HasSubstr("llm.attention"));
  EXPECT_THAT(hardwire(compile() + Words{"--emit", "fabric"}).out, HasSubstr("fabric.part \"tile\""));
  EXPECT_NO_THROW(open_image(chip));
}

TEST_F(Commands, APresetsListingIsAnArchitectureFile) {
  EXPECT_THAT(hardwire({"presets"}).out, HasSubstr("smollm2-135m"));
  EXPECT_EQ(json_of({"presets", "ucie"})["arch"]["link"]["kind"], "ucie");
  write_file(folder / "mini.yaml", hardwire({"presets", "mini"}).out);
  EXPECT_EQ(
      json_of({"sim", model, "--arch", folder / "mini.yaml", "--input-tokens", "9", "--output-tokens", "9"})["arch"],
      json_of({"sim", model, "--arch", "mini", "--fidelity", "estimate", "--input-tokens", "9", "--output-tokens",
               "9"})["arch"]);
}

TEST_F(Commands, BadUsageIsRefusedWithStatusTwo) {
  expect_refusal({"simm"}, "try: hardwire sim");
  expect_refusal({"sim"}, "DESIGN is required");
  expect_refusal({"sim", "llama-3.1-8c"}, "llama-3.1-8b");
  expect_refusal({"sim", model, "--set", "fabric.lane=1"}, "try: fabric.lanes");
  expect_refusal({"sim", model, "--set", "fabric.stages=4"}, "at most the model's 3 layers");
  expect_refusal({"sim", model, "--users", "-1"}, "--users is -1");
  expect_refusal({"sim", model, "--input-tokens", "7000"}, "kv.tokens");
  expect_refusal({"sim", model, "--input-tokens", "7000", "--fidelity", "estimate"}, "kv.tokens");
  expect_refusal({"sim", model, "--fidelity", "rtl"}, "one of cycle, estimate");
  expect_refusal({"sim", model, "--set", "die.max_area_mm2=1"}, "does not fit", 3);
  expect_refusal({"compile", model}, "-o CHIP");
  expect_refusal({"compile", model, "--emit", "llm", "--method", "nearest"}, "reads no weights");
  expect_refusal({"sim", model, "--set", "lanes=1"}, "try: fabric.lanes");
  expect_refusal({"sim", model, "--set", "colour=1"}, "hardwire presets hc1");
  expect_refusal({"sim", model, "--timeline", folder / "missing/trace.json"}, "a file that can be written");
  expect_refusal({"compile", "smollm2-135m", "-o", chip, "--weights", "checkpoint"}, "weights");
  expect_refusal(compile() + Words{"--calibration", "text"}, "--method calibrated");
  expect_refusal({"tokenize", "llama-3.1-8b", "--text", "a"}, "no tokenizer");
  expect_refusal({"run", model, "--prompt", "a"}, "not a chip image");

  json_of({"compile", model, "-o", chip, "--weights", "none"});
  expect_refusal(run(), "no weights");
  expect_refusal({"sim", chip, "--set", "clock_mhz=1"}, "already compiled");
  json_of(compile() + Words{"--set", "kv.tokens=64"});
  expect_refusal({"run", chip, "--prompt", std::string(100, '#')}, "kv.tokens");
  write_file(folder / "text", std::string(200, '#'));
  const Words eval = {"eval", chip, "--reference", model, "--text", folder / "text"};
  EXPECT_EQ(json_of(eval)["accuracy"]["context"], 64);
  expect_refusal(eval + Words{"--context", "65"}, "kv.tokens is 64");
  expect_refusal({"run", chip, "--token-ids", "1,,2"}, "empty");
  expect_refusal({"run", chip, "--token-ids", "300"}, "300");
  expect_refusal(run() + Words{"--top-k", "65"}, "sampler.candidates");
  expect_refusal(run() + Words{"--seed", "-1"}, "--seed is -1");
}

TEST_F(Commands, DamageToAnyFileOfAnImageIsFound) {
  for (const char* file : {"manifest.json", "design.json", "rom.safetensors", "tokenizer/tokenizer.json"}) {
    for (const auto& damage : {flip_a_bit, +[](const fs::path& path) { fs::resize_file(path, 20); },
                               +[](const fs::path& path) { fs::remove(path); }}) {
      fs::remove_all(chip);
      json_of(compile());
      damage(fs::path(chip) / file);
      expect_refusal(run(), chip);
      expect_refusal({"sim", chip}, chip);
    }
  }
}

TEST_F(Commands, AFileAddedToAnImagesTokenizerIsFound) {
  json_of(compile());
  write_file(fs::path(chip) / "tokenizer/chat_template.jinja", "other");
  expect_refusal(run(), "chat_template.jinja is not in its manifest");
}

TEST_F(Commands, DoubtfulRequestsGetAWarning) {
  const Words sim = {"sim", "llama-3.1-8b", "--output-tokens", "2"};
  EXPECT_EQ(hardwire(sim + Words{"--fidelity", "estimate"}).err, "");
  EXPECT_THAT(hardwire(sim + Words{"--set", "clock_mhz=5000"}).err, HasSubstr("above the"));
  EXPECT_THAT(hardwire(sim + Words{"--users", "6", "--fidelity", "estimate"}).err,
              ::testing::AllOf(HasSubstr("rough"), HasSubstr("hold 5 of")));
  EXPECT_THAT(hardwire({"sim", model, "--input-tokens", "5000"}).err, HasSubstr("trained on at most"));
}

TEST_F(Commands, ANewerImageIsRefusedByName) {
  json_of(compile());
  Json manifest = read_json(fs::path(chip) / "manifest.json");
  manifest["version"] = 2;
  write_file(fs::path(chip) / "manifest.json", manifest.dump());
  expect_refusal(run(), "format version 2");
}

TEST_F(Commands, AResealedDesignMustStillMakeSense) {
  json_of(compile());
  const Image whole = open_image(chip);
  const std::vector<void (*)(Design&)> edits = {
      [](Design& design) { design.program.instructions[2].inputs[0] = 99; },
      [](Design& design) { design.program.instructions[2].constant = -1; },
      [](Design& design) { design.program.instructions[2].timing.busy = -5; },
      [](Design& design) { design.program.instructions.erase(design.program.instructions.begin()); },
      [](Design& design) { ++design.program.matrices[1].columns; },
      [](Design& design) { design.kv.banks = 0; },
      [](Design& design) { --design.stages[0].end_instruction; }};
  for (const auto edit : edits) {
    Image image = whole;
    edit(image.design);
    seal_image(image);
    expect_refusal({"sim", chip}, "design.json is damaged");
  }
}

TEST_F(Commands, TheSameInputsGiveTheSameImage) {
  json_of(compile() + Words{"--threads", "1"});
  const uint64_t identity = open_image(chip).design.identity;
  json_of(compile() + Words{"--threads", "3"});
  EXPECT_EQ(open_image(chip).design.identity, identity);
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 2) << "nothing is left beside the image";
}

TEST_F(Commands, AFailedCompileLeavesTheOldImageWhole) {
  json_of(compile());
  const uint64_t identity = open_image(chip).design.identity;
  const fs::path weights = fs::path(model) / "model.safetensors";
  std::fstream(weights, std::ios::in | std::ios::out | std::ios::binary)
      .seekp(-4, std::ios::end)
      .write("\xff\xff\xff\xff", 4);
  expect_refusal(compile(), "NaN");
  fs::resize_file(weights, 50'000);
  expect_refusal(compile(), "model.safetensors");
  EXPECT_EQ(open_image(chip).design.identity, identity);
}

TEST_F(Commands, AKilledCompileLeavesTheOldImageWhole) {
  json_of(compile());
  const uint64_t identity = open_image(chip).design.identity;
  Process compiling(hardwire_command({"compile", "llama-3.2-1b", "--weights", "random", "-o", chip}));
  const fs::path draft = folder / ".chip.unfinished/draft";
  std::error_code missing;
  for (int tries = 0; tries < 60'000 && (fs::is_empty(draft, missing) || missing); ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  EXPECT_EQ(compiling.kill().status, -SIGKILL);
  EXPECT_EQ(open_image(chip).design.identity, identity);
  json_of(compile());
  EXPECT_FALSE(fs::exists(draft.parent_path()));
}

TEST_F(Commands, OutputReplacesNothingButAnImage) {
  expect_refusal({"compile", model, "-o", model}, "not a chip image");
  fs::create_symlink(model, folder / "link");
  fs::create_symlink(folder / "nothing", folder / "dangling");
  for (const char* spelling : {"model/", "missing/../model", "link", "missing/../link/"}) {
    expect_refusal({"compile", model, "-o", folder / spelling}, "not a chip image");
  }
  for (const char* spelling : {"model/config.json", "model/config.json/", "missing/../model/config.json", "dangling"}) {
    expect_refusal({"compile", model, "-o", folder / spelling}, "not a folder");
  }
  expect_refusal({"compile", model, "-o", "."}, "the current folder");
  expect_refusal({"compile", model, "-o", ""}, "is empty");
  json_of(compile());
  write_file(fs::path(chip) / "notes.txt", "mine");
  expect_refusal(compile(), "notes.txt");
  EXPECT_EQ(read_text(fs::path(chip) / "notes.txt"), "mine");
}

TEST(OutsideCommands, Stories260KAtEightBitsTellsItsStory) {
  const auto model = outside_data("stories260K");
  if (!model) GTEST_SKIP() << "needs stories260K in $HARDWIRE_TEST_DATA";
  const TempFolder folder;
  std::vector<int> expected = read_json(*model / "greedy.json")["greedy_ids"];
  expected.resize(20);
  for (const char* method : {"nearest", "calibrated"}) {
    json_of({"compile", *model, "-o", folder / "chip", "--set", "weights.bits=8", "--method", method});
    Json output = json_of({"run", folder / "chip", "--token-ids", "1", "--max-tokens", "20"})["output"];
    EXPECT_EQ(output["token_ids"], expected);
    EXPECT_THAT(output["text"].get<std::string>(), ::testing::StartsWith("Once upon a time"));
  }
}

// Never compile this image again: it stands for those that users keep.
TEST(StoredChip, OfVersionOneGivesItsTokens) {
  const Json result = json_of({"run", source_dir() / "tests/end_to_end/version1.chip", "--token-ids", "1,2,3",
                               "--max-tokens", "16", "--ignore-eos", "--temperature", "1", "--seed", "3"});
  EXPECT_EQ(result["output"]["token_ids"], Json({32, 15, 24, 14, 8, 62, 1, 7, 20, 15, 60, 37, 14, 28, 15, 9}));
  EXPECT_GT(result["chip"]["area_mm2"], 0);
}

TEST(OutsideCommands, Llama70bExitsWithStatusThree) {
  const auto config = outside_data("configs/Llama-3.1-70B-Instruct.json");
  if (!config) GTEST_SKIP() << "needs configs in $HARDWIRE_TEST_DATA";
  expect_refusal({"sim", *config}, "ROM needs", 3);
}

TEST(OutsideCommands, SmolLm2AnswersAQuestion) {
  if (!outside_hub()) GTEST_SKIP() << "needs the hub: set $HARDWIRE_TEST_HUB";
  const TempFolder folder;
  json_of({"compile", "HuggingFaceTB/SmolLM2-135M-Instruct", "-o", folder / "chip", "--set", "weights.bits=8",
           "--method", "nearest"},
          true);
  Json output = json_of({"run", folder / "chip", "--chat", "--prompt", "What is the capital of France?"})["output"];
  EXPECT_THAT(output["text"].get<std::string>(), HasSubstr("Paris"));
  EXPECT_EQ(output["finish"], "stop");
}

}  // namespace
}  // namespace hardwire::testing
