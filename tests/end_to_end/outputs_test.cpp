// No command loses a user's work: each output replaces only an earlier one of its kind, whole, with its permissions.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "compiler/emit/compile.h"
#include "compiler/import/seeded.h"
#include "models/support/file.h"
#include "tests/end_to_end/commands.h"
#include "tests/models/checkpoint/lora.h"

namespace hardwire::testing {
namespace {
namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::StartsWith;

constexpr fs::perms kPrivate = fs::perms::owner_read | fs::perms::owner_write;

std::string bytes_of(const fs::path& file) { return std::string(MappedFile(file).text()); }

std::string with_inserted(std::string text, const std::string& before, const std::string& note) {
  return text.insert(text.rfind(before), note);
}

Outcome in_shell(const std::string& script, const Words& words) {
  return run_program(Words{"sh", "-c", script, "sh"} + hardwire_command(words));
}

class Outputs : public Commands {
 protected:
  Words sim() const { return {"sim", model, "--input-tokens", "4", "--output-tokens", "4", "--users", "40"}; }
  Words report() const { return {"report", model, "--input-tokens", "4", "--output-tokens", "4", "-o"}; }
  // Each lacks only its file's name.
  std::vector<Words> file_commands() const {
    return {sim() + Words{"--csv"}, sim() + Words{"--timeline"}, report(), {"export", model, "--format", "gds", "-o"}};
  }

  const std::string out = folder / "out.html";
};

TEST_F(Outputs, AFileReplacesOnlyItsOwnKind) {
  const std::string weights = model + "/model.safetensors", link = folder / "link.html", whole = bytes_of(weights);
  fs::create_symlink(weights, link);
  json_of(compile());
  for (const Words& command : {file_commands()[0], file_commands()[1], file_commands()[2], file_commands()[3],
                               run() + Words{"--timeline"}, run() + Words{"--rtl", "chip", "--waves"}}) {
    for (const std::string& path : {weights, link}) expect_refusal(command + Words{path}, "will not replace " + path);
  }
  EXPECT_EQ(bytes_of(weights), whole);
  for (const Words& command : file_commands()) {
    if (fs::exists(out)) expect_refusal(command + Words{out}, "will not replace");
    fs::remove(out);
    json_of(command + Words{out});
  }
}

TEST_F(Outputs, AFileIsReplacedWholeWithItsPermissions) {
  for (const Words& command : file_commands()) {
    SCOPED_TRACE(command.front() + " " + command.back());
    json_of(command + Words{out});
    fs::permissions(out, kPrivate);
    const std::string whole = bytes_of(out);
    const Outcome full = in_shell(R"(ulimit -f 1; exec "$@")", command + Words{out});
    EXPECT_EQ(full.status, 2);
    EXPECT_THAT(full.err, HasSubstr("cannot write " + out));
    EXPECT_EQ(bytes_of(out), whole);
    EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 2) << "no draft is left";
    json_of(command + Words{out});
    EXPECT_EQ(fs::status(out).permissions(), kPrivate);
    fs::remove(out);
  }
}

TEST_F(Outputs, AFileWithANoteInItIsTheUsers) {
  const std::tuple<Words, const char*, const char*> edits[] = {{file_commands()[0], "\n", ",slow"},
                                                               {file_commands()[0], "\n", "\n,,,,,,,12.5,,,,"},
                                                               {file_commands()[0], "completed", "see "},
                                                               {file_commands()[1], "\n]}",
                                                                R"(,)"
                                                                "\n"
                                                                R"({"ph":"i","name":"mine"})"},
                                                               {report(), "<main>", "<p>Mine</p>"},
                                                               {report(), "</style>", "p {color: red}"}};
  for (const auto& [command, place, note] : edits) {
    json_of(command + Words{out});
    write_file(out, with_inserted(bytes_of(out), place, note));
    expect_refusal(command + Words{out}, "was changed since");
    fs::remove(out);
  }
}

TEST_F(Outputs, TheFirstReleasesFilesAreKnown) {
  write_file(
      out,
      "line,arrival_s,input_tokens,output_tokens,status,card,moved,wait_ms,ttft_ms,tpot_us,reply_ms,within_budget\n"
      "2,0.000000000,4,4,completed,remote,0,0.000000,0.010000,1.500,0.020000,true\n3,1.000000000,0,4,skipped,,,,,,,\n");
  json_of(sim() + Words{"--csv", out});
  const std::string page =
      "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<title>Hardwire</title>\n<style>\n</style>\n</head>\n<body>\n"
      "<noscript>This page draws its figures with JavaScript. It uses no network.</noscript>\n<main></main>\n"
      "<div id=\"tip\" role=\"tooltip\" hidden></div>\n<script id=\"data\" type=\"application/json\">{\"result\":{}}"
      "</script>\n<script>\n</script>\n</body>\n</html>\n";
  write_file(out, with_inserted(page, "</body>", "<p>Mine</p>"));
  expect_refusal(report() + Words{out}, "will not replace");
  write_file(out, page);
  json_of(report() + Words{out});
}

TEST_F(Outputs, AreNeitherInputsNorEachOther) {
  json_of(sim() + Words{"--csv", out});
  fs::create_symlink(out, folder / "soft");
  fs::create_hard_link(out, folder / "hard");
  for (const char* name : {"out.html", "model/../out.html", "soft", "hard"}) {
    expect_refusal({"sim", model, "--requests", out, "--csv", folder / name}, "which is given as --requests");
  }
  expect_refusal(sim() + Words{"--csv", folder / "new", "--timeline", folder / "./new"}, "given as --timeline");
  json_of(compile());
  expect_refusal({"compile", chip + "/model.json", "-o", chip, "--force"}, "which is given as MODEL");
}

TEST_F(Outputs, MayBeDevices) {
  json_of(sim() + Words{"--csv", "/dev/null", "--timeline", "/dev/null"});
  write_file(out, "a log\n");
  EXPECT_EQ(in_shell(R"("$@" >>)" + out, sim() + Words{"--csv", "/dev/stdout"}).status, 0);
  EXPECT_THAT(read_text(out), ::testing::AllOf(StartsWith("a log\nline,arrival_s"), HasSubstr("true\nModel ")));
  EXPECT_THAT(in_shell(R"("$@" | cat)", sim() + Words{"--csv", "/dev/stdout"}).out, StartsWith("line,arrival_s"));
}

TEST_F(Outputs, AFolderKeepsItsPermissionsAndItsEdits) {
  const std::pair<Words, const char*> cases[] = {
      {{"compile", model, "--method", "nearest", "-o", out}, "rom.safetensors"},
      {{"export", model, "--format", "def", "-o", out}, "macros.lef"},
      {{"export", model, "--arch", "mini", "--format", "rtl", "-o", out}, "rom/identity.hex"}};
  for (const auto& [command, name] : cases) {
    const fs::path file = fs::path(out) / name;
    json_of(command);
    fs::permissions(out, fs::perms::owner_all);
    fs::permissions(file, kPrivate);
    json_of(command);
    EXPECT_EQ(fs::status(out).permissions(), fs::perms::owner_all) << name;
    EXPECT_EQ(fs::status(file).permissions(), kPrivate) << name;
    write_file(file, bytes_of(file) + "mine\n");
    expect_refusal(command, name);
    fs::remove_all(out);
  }
}

class Force : public Commands {
 protected:
  Words compile_with(const Words& more) const { return Words{"compile", model, "-o", chip} + more; }

  // As a calibration that is killed at its very end leaves it.
  void leave_a_calibration() const {
    const Model opened = open_model(model, Need::kWeights);
    choose_recipe(opened, default_architecture(), {.work_folder = work});
  }

  const fs::path work = folder / ".chip.unfinished/work";
  const Words force = {"--force"};
};

TEST_F(Force, IsNeededToDropWeightsOrTheirCalibration) {
  const Words steps[] = {{"--weights", "none"}, {"--weights", "random"}, {"--method", "nearest"}, {}};
  for (const Words& step : steps) {
    json_of(compile_with(step));
    const uint64_t identity = open_image(chip).design.identity;
    for (const Words* lesser = steps; lesser != &step; ++lesser) expect_refusal(compile_with(*lesser), "or --force");
    EXPECT_EQ(open_image(chip).design.identity, identity);
  }
  EXPECT_EQ(json_of(compile_with(steps[0]) + force)["chip"]["weights"], "none");
}

TEST_F(Force, IsNeededToReplaceAnotherModel) {
  json_of({"compile", "smollm2-135m", "-o", chip});
  expect_refusal(compile(), "another model, smollm2-135m");
  json_of(compile() + force);

  // The weights decide, and not the name.
  fs::copy(model, folder / "moved");
  json_of({"compile", folder / "moved", "-o", chip, "--method", "nearest", "--set", "weights.bits=8"});
  const fs::path weights = folder / "moved/model.safetensors";
  std::string tuned = bytes_of(weights);
  tuned[tuned.size() - 4] ^= 1;
  write_file(weights, tuned);
  expect_refusal({"compile", folder / "moved", "-o", chip, "--method", "nearest"}, "moved with other weights");
}

TEST_F(Force, IsNeededToReplaceWeightsThatAnImageDoesNotIdentify) {
  fs::copy(source_dir() / "tests/end_to_end/version1.chip", chip);
  expect_refusal(compile(), "does not record which weights it holds");
  json_of(compile() + force);
}

TEST_F(Force, IsNeededToDiscardACalibrationInProgress) {
  leave_a_calibration();
  for (const Words& other : {Words{"--weights", "none"}, Words{"--method", "nearest"}, Words{"--seed", "1"},
                             Words{"--calibration-tokens", "1024"}, Words{"--calibration-cache", folder / "cache"}}) {
    expect_refusal(compile_with(other), "the calibration in progress");
  }
  expect_refusal({"export", model, "--format", "def", "-o", chip}, "unfinished compile");
  json_of(compile_with({}));
  EXPECT_FALSE(fs::exists(work));
  leave_a_calibration();
  json_of(compile() + force);
  EXPECT_FALSE(fs::exists(work));
}

TEST_F(Force, DeletesNothingButAnImage) {
  expect_refusal({"compile", "smollm2-135m", "-o", model, "--force"}, "not a chip image");
  json_of(compile());
  write_file(chip + "/notes.txt", "mine");
  expect_refusal(compile() + force, "notes.txt");
}

using Origin = Commands;

TEST_F(Origin, GoesFromTheModelThroughTheImageToTheResult) {
  const Json local = json_of(compile())["model"];
  EXPECT_TRUE(local.at("revision").is_null() && local.at("adapter").is_null());

  write_adapter(model);
  Model fetched = open_model(model);
  fetched.revision = std::string(40, 'a');
  hardwire::compile(fetched, default_architecture(),
                    {.weights = QuantizeOptions{QuantizeMethod::kNearest}, .force = true}, chip);
  EXPECT_EQ(read_json(chip + "/manifest.json")["revision"], fetched.revision);
  for (const Words& command : {run(), Words{"sim", chip, "--output-tokens", "2"}}) {
    const Json result = json_of(command)["model"];
    EXPECT_EQ(result["revision"], fetched.revision);
    EXPECT_EQ(result["adapter"], "lora");
  }
  EXPECT_THAT(hardwire({"sim", chip, "--output-tokens", "2"}).out,
              HasSubstr("Revision " + fetched.revision + "\nAdapter  lora, merged"));
}

}  // namespace
}  // namespace hardwire::testing
