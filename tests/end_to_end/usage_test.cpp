// The command line as a new user meets it: help, slips, and streams that fail.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "models/support/file.h"
#include "tests/end_to_end/commands.h"
#include "tools/measure/result.h"

namespace hardwire::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using Usage = Commands;

// The indented lines under a title of a help page, without the indent.
Words section(const std::string& help, const std::string& title) {
  Words lines;
  std::istringstream rest(help.substr(help.find(title + "\n") + title.size() + 1));
  for (std::string line; std::getline(rest, line) && line.starts_with("  ");) lines.push_back(line.substr(2));
  return lines;
}

TEST_F(Usage, HelpAndVersionAreWhereOneLooksForThem) {
  EXPECT_EQ(hardwire({"--version"}).out, std::string("hardwire ") + tool_version() + "\n");
  const Outcome bare = hardwire({});
  EXPECT_EQ(bare.status, 2);
  EXPECT_THAT(bare.err, HasSubstr("Time a chip"));
  const std::string of_sim = hardwire({"sim", "--help"}).out;
  EXPECT_THAT(of_sim, HasSubstr("Usage: hardwire sim [OPTIONS] DESIGN"));
  for (const char* help : {"--help", "-h", "help"}) {
    EXPECT_EQ(hardwire({help}).out, bare.err);
    EXPECT_EQ(hardwire({help, "sim"}).out, of_sim);
  }
}

TEST_F(Usage, TheExamplesInTheHelpRun) {
  // A path wins over a hub id, so the tiny model stands in for the one that they download.
  fs::create_directory(folder / "HuggingFaceTB");
  fs::rename(model, folder / "HuggingFaceTB/SmolLM2-135M-Instruct");
  write_file(folder / "book.txt", "It was a dark and stormy night.");
  write_file(folder / "study.yaml", "{model: smollm2-135m, vary: {clock_mhz: [800, 900]}, minimize: [power.card_w]}");

  const Words commands = section(hardwire({"--help"}).out, "Commands:");
  ASSERT_GE(commands.size(), 11);
  for (const std::string& row : commands) {
    const std::string name = row.substr(0, row.find(' '));
    const Words examples = section(hardwire({name, "--help"}).out, "Examples:");
    EXPECT_FALSE(examples.empty()) << name;
    // One would never end and one is slow. They are only parsed, up to a word that stops them.
    const bool parse_only = name == "serve" || name == "validate";
    for (const std::string& example : examples) {
      const Outcome outcome =
          run_program({"sh", "-c", R"(cd "$0" && PATH=$1:$PATH HF_HUB_OFFLINE=1 sh -c "$2")", folder.path(),
                       binary_dir() / "bin", parse_only ? example + " stop" : example});
      EXPECT_EQ(outcome.status, parse_only ? 2 : 0) << example << "\n" << outcome.err;
      if (parse_only) {
        EXPECT_THAT(outcome.err, HasSubstr("did not expect 'stop'"));
      }
    }
  }
}

TEST_F(Usage, ASlipIsNamedWithWhatToTry) {
  expect_refusal({"simm"}, "try: hardwire sim\n");
  expect_refusal({"simulate"}, "try: hardwire sim\n");
  expect_refusal({"version"}, "try: hardwire --version\n");
  expect_refusal({"-x"}, "try: hardwire --help\n");
  expect_refusal({"llama-3.1-8b", "sim"}, "the command, sim, must come first");
  expect_refusal({"--json", "presets"}, "the command, presets, must come first");
  expect_refusal({"sim"}, "DESIGN is required\n  try: hardwire sim llama-3.1-8b\n");
  expect_refusal({"sim", "--user", "4", model}, "sim has no option --user\n  try: --users\n");
  expect_refusal({"sim", model, "-users=4"}, "try: --users\n");
  expect_refusal({"sim", model, "--zzz"}, "try: hardwire sim --help\n");
  expect_refusal({"report", model, "--ouptut", "a.html"}, "try: --output\n");
  expect_refusal({"run", chip, "--prompt", "a", "tale", "of"}, "did not expect 'tale of'");
  expect_refusal({"compile", model, chip}, "try: hardwire compile llama-3.1-8b -o llama.chip\n");
  expect_refusal({"run", chip, "--set", "kv.bits=4"}, "--set, which belongs to compile, sim, report, export\n");
  expect_refusal({"sim", model, "--clock_mhz", "800"}, "try: --set clock_mhz=VALUE\n");
  expect_refusal({"sim", model, "--set", "clock_mhz", "800"}, "try: --set clock_mhz=VALUE\n");
  expect_refusal({"sim", model, "--set", "clock_mhz=800", "kv.bits=4"}, "try: --set kv.bits=VALUE\n");
  expect_refusal({"sim", model, "--input-tokens", "1,024"}, "try: one number, without commas\n");
  expect_refusal({"sim", model, "--cards", "many"}, "from 1 to 256, or auto\n");
  expect_refusal({"sim", model, "--users"}, "--users needs a value");
  expect_refusal({"sim", model, "--users", "1", "--users", "2"}, "--users is given 2 times");
}

TEST_F(Usage, AValueMayBeEmptyOrLookLikeAnOption) {
  EXPECT_EQ(json_of({"tokenize", model, "--no-special", "--text="})["token_ids"], Json::array());
  EXPECT_EQ(json_of({"tokenize", model, "--no-special", "--text", "-h"})["token_ids"], Json({'-', 'h'}));
}

TEST_F(Usage, AFileThatCannotOrMustNotBeWrittenIsRefusedAtOnce) {
  const std::string trace = folder / "trace.csv";
  write_file(trace, "mine");
  expect_refusal({"report", "absent", "-o", model}, "cannot write " + model + ": Is a directory");
  expect_refusal({"report", "absent", "-o", trace + "/a.html"}, "Not a directory");
  expect_refusal({"report", "absent", "-o", ""}, "--output is empty");
  for (const std::string option : {"--csv", "--timeline"}) {
    expect_refusal({"sim", model, "--requests", trace, option, trace}, "will not replace " + trace);
  }
}

TEST_F(Usage, LosingTheResultIsAFailureAndLosingAMessageIsNot) {
  const auto redirected = [](const std::string& redirection, const Words& words) {
    return run_program(Words{"sh", "-c", "\"$@\" " + redirection, "sh"} + hardwire_command(words));
  };
  json_of(compile());
  for (const std::string lost : {">/dev/full", ">&-"}) {
    for (const Words& words : {Words{"--help"}, Words{"presets"}, run()}) {
      const Outcome outcome = redirected(lost, words);
      EXPECT_EQ(outcome.status, 1) << words.front() << lost;
      EXPECT_THAT(outcome.err, HasSubstr("error: cannot write to standard output"));
    }
    EXPECT_EQ(redirected("2" + lost, {"simm"}).status, 2);
    EXPECT_EQ(redirected("2" + lost, run()).status, 0);
  }
}

TEST_F(Usage, BadValuesAreRefused) {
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
  expect_refusal({"sim", model, "--timeline", folder / "missing/trace.json"}, "No such file or directory");
  expect_refusal({"compile", "smollm2-135m", "-o", chip, "--weights", "checkpoint"}, "weights");
  expect_refusal(compile() + Words{"--calibration", "text"}, "--method calibrated");
  expect_refusal({"tokenize", "llama-3.1-8b", "--text", "a"}, "no tokenizer");
  expect_refusal({"run", model, "--prompt", "a"}, "not a chip image");
}

TEST_F(Usage, WhatAnImageCannotDoIsRefused) {
  json_of({"compile", model, "-o", chip, "--weights", "none"});
  expect_refusal(run(), "no weights");
  expect_refusal({"tokenize", chip, "--text", "a"}, "compiled without a tokenizer");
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

}  // namespace
}  // namespace hardwire::testing
