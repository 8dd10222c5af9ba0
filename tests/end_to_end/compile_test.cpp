// hardwire compile, and the images that it writes: whole, repeatable, and checked when they are read.
#include <gmock/gmock.h>

#include <csignal>
#include <fstream>
#include <nlohmann/json.hpp>
#include <thread>

#include "compiler/import/seeded.h"
#include "models/image/image.h"
#include "models/support/file.h"
#include "tests/end_to_end/commands.h"

namespace hardwire::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using CompileCommand = Commands;

void flip_a_bit(const fs::path& file) {
  std::string bytes(MappedFile(file).text());
  bytes[bytes.size() / 2] ^= 1;
  write_file(file, bytes);
}

TEST_F(CompileCommand, EmitPrintsEitherDialect) {
  EXPECT_THAT(hardwire({"compile", model, "--emit", "llm"}).out, HasSubstr("llm.attention"));
  EXPECT_THAT(hardwire(compile() + Words{"--emit", "fabric"}).out, HasSubstr("fabric.part \"tile\""));
  EXPECT_NO_THROW(open_image(chip));
}

TEST_F(CompileCommand, AFamilyWithoutValuesIsCompiledWithoutItsCheckpoint) {
  write_file(fs::path(model) / "config.json",
             tiny_config("llama", R"({"model_type": "llama4_text", "head_dim": 16, "num_local_experts": 4,
                 "intermediate_size_mlp": 64})"));
  for (const char* weights : {"checkpoint", "random"}) {
    expect_refusal({"compile", model, "-o", chip, "--weights", weights}, "chunked attention");
  }
  const Outcome outcome = hardwire({"compile", model, "-o", chip, "--json"});
  EXPECT_THAT(outcome.err, HasSubstr("its checkpoint is not read"));
  EXPECT_EQ(Json::parse(outcome.out)["chip"]["weights"], "none");
}

TEST_F(CompileCommand, AnImageOutlivesItsTechnologyFile) {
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

TEST_F(CompileCommand, TheSameInputsGiveTheSameImage) {
  json_of(compile() + Words{"--threads", "1"});
  const uint64_t identity = open_image(chip).design.identity;
  json_of(compile() + Words{"--threads", "3"});
  EXPECT_EQ(open_image(chip).design.identity, identity);
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 2) << "nothing is left beside the image";
}

TEST_F(CompileCommand, AFailedCompileLeavesTheOldImageWhole) {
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

TEST_F(CompileCommand, AKilledCompileLeavesTheOldImageWhole) {
  json_of(compile());
  const uint64_t identity = open_image(chip).design.identity;
  Process compiling(hardwire_command({"compile", "llama-3.2-1b", "--weights", "random", "-o", chip, "--force"}));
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

TEST_F(CompileCommand, CtrlCSaysWhatIsLeftBehind) {
  // A shell's background job would ignore the signal.
  const std::string script = R"(env --default-signal=INT "$@" &
                                until [ -d "$0" ] || ! kill -0 $!; do sleep 0.01; done
                                kill -INT $! && wait $!)";
  const Outcome outcome = run_program(Words{"sh", "-c", script, folder / ".chip.unfinished"} +
                                      hardwire_command({"compile", "llama-3.2-1b", "--weights", "random", "-o", chip}));
  EXPECT_EQ(outcome.status, 128 + SIGINT);
  EXPECT_THAT(outcome.err, HasSubstr("interrupted: a hidden folder beside " + chip));
  EXPECT_FALSE(fs::exists(chip));
}

TEST_F(CompileCommand, OutputReplacesNothingButAnImage) {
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

TEST_F(CompileCommand, DamageToAnyFileOfAnImageIsFound) {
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

TEST_F(CompileCommand, AFileAddedToAnImagesTokenizerIsFound) {
  json_of(compile());
  write_file(fs::path(chip) / "tokenizer/chat_template.jinja", "other");
  expect_refusal(run(), "chat_template.jinja is not in its manifest");
}

TEST_F(CompileCommand, ANewerImageIsRefusedByName) {
  json_of(compile());
  Json manifest = read_json(fs::path(chip) / "manifest.json");
  manifest["version"] = kImageVersion + 1;
  write_file(fs::path(chip) / "manifest.json", manifest.dump());
  expect_refusal(run(), "format version " + std::to_string(kImageVersion + 1));
}

TEST_F(CompileCommand, AResealedDesignMustStillMakeSense) {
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

}  // namespace
}  // namespace hardwire::testing
