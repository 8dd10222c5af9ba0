// Whole ROMs: what decides their bytes, and what does not.
#include "compiler/quantize/quantize.h"

#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <map>
#include <memory>
#include <thread>

#include "compiler/emit/compile.h"
#include "compiler/import/seeded.h"
#include "models/checkpoint/checkpoint.h"
#include "models/support/file.h"
#include "models/support/hash.h"
#include "models/support/random.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"
#include "tests/support/tokenizer.h"

namespace hardwire {
namespace {
namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::HasSubstr;

class Quantize : public ::testing::Test {
 protected:
  static std::string config() { return tiny_config("qwen2", R"({"vocab_size": 320})"); }
  static Model seeded(const SeededOptions& options = {}) { return seeded_model(config(), options); }
  Model seeded_files(const SeededOptions& options = {}) const {
    return write_seeded_checkpoint(folder_ / "model", config(), options);
  }

  std::string rom_hash(const QuantizeOptions& options) const {
    write_rom(lower(model_, arch_, choose_recipe(model_, arch_, options)), model_, options, folder_ / "rom");
    return hash_file(folder_ / "rom");
  }

  QuantizeOptions resumable() const { return {.work_folder = folder_ / "work"}; }

  std::map<fs::path, fs::file_time_type> records(const std::string& part) const {
    std::map<fs::path, fs::file_time_type> found;
    for (const auto& digest : fs::directory_iterator(folder_ / "work")) {
      for (const auto& entry : fs::directory_iterator(digest)) {
        const bool wanted =
            entry.path().filename().string().find(part) != std::string::npos && entry.path().extension() != ".draft";
        if (wanted) found[entry] = entry.last_write_time();
      }
    }
    return found;
  }

  void kill_once_it_keeps(const std::string& part) const {
    fs::create_directories(folder_ / "work");
    const pid_t child = fork();
    ASSERT_GE(child, 0);
    if (child == 0) _exit(rom_hash(resumable()).empty() ? 1 : 0);
    while (records(part).empty()) {
      if (waitpid(child, nullptr, WNOHANG) == child) return;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
  }

  void set_first_value(const std::string& name, float value) {
    const Checkpoint checkpoint(model_);
    const auto source = std::make_shared<MemorySource>();
    for (const TensorShape& tensor : model_.tensors) {
      std::vector<float> values = checkpoint.read(tensor.name);
      if (tensor.name == name) values.front() = value;
      source->set(tensor.name, tensor.extents(), values);
    }
    model_.source = source;
  }

  testing::TempFolder folder_;
  Model model_ = seeded();
  Architecture arch_ = default_architecture();
};

TEST_F(Quantize, ThreadsChangeNoByte) {
  for (const auto method : {QuantizeMethod::kNearest, QuantizeMethod::kCalibrated}) {
    EXPECT_EQ(rom_hash({.method = method, .threads = 1}), rom_hash({.method = method, .threads = 3}));
  }
}

TEST_F(Quantize, FilesAndMemoryGiveTheSameBytes) {
  for (const auto method : {QuantizeMethod::kNearest, QuantizeMethod::kCalibrated}) {
    model_ = seeded();
    const std::string from_memory = rom_hash({.method = method});
    model_ = seeded_files();
    EXPECT_EQ(rom_hash({.method = method}), from_memory);
  }
}

TEST_F(Quantize, RandomWeightsNeedOnlyAShapeAndASeed) {
  model_.source.reset();
  const std::string first = rom_hash({.method = QuantizeMethod::kRandom, .seed = 1});
  EXPECT_EQ(rom_hash({.method = QuantizeMethod::kRandom, .seed = 1}), first);
  EXPECT_NE(rom_hash({.method = QuantizeMethod::kRandom, .seed = 2}), first);
}

TEST_F(Quantize, ResumesAfterKillsAndDamageToTheSameBytes) {
  const std::string whole = rom_hash({});
  for (const char* record : {"balance", "stream.2", "curvature.2", "layers.0.o", "layers.1.q"})
    kill_once_it_keeps(record);
  const auto kept = records("layers.0");
  EXPECT_EQ(kept.size(), 7);
  EXPECT_EQ(rom_hash(resumable()), whole);
  EXPECT_EQ(records("layers.0"), kept) << "finished work was done again";

  fs::resize_file(records("layers.1.up").begin()->first, 100);
  fs::resize_file(records("curvature.2").begin()->first, 100);
  fs::resize_file(records("head").begin()->first, 0);
  EXPECT_EQ(rom_hash(resumable()), whole);
}

TEST_F(Quantize, WorkFromOtherInputsIsNotUsed) {
  QuantizeOptions options = resumable();
  const std::string first = rom_hash(options);
  arch_ = default_architecture({"weights.bits=4"});
  EXPECT_EQ(rom_hash(options), rom_hash({}));
  model_ = seeded({.seed = 2});
  EXPECT_EQ(rom_hash(options), rom_hash({}));
  for (const uint64_t seed : {1, 2}) {
    model_ = seeded_files({.seed = seed});
    EXPECT_EQ(rom_hash(options), rom_hash({}));
  }
  model_ = seeded();
  arch_ = default_architecture();
  options.seed = 1;
  EXPECT_NE(rom_hash(options), first);
}

TEST_F(Quantize, OtherWidthsReuseWhatWasMeasured) {
  rom_hash(resumable());
  const auto measured = records("curvature");
  arch_ = default_architecture({"weights.budget_bits=4.1", "weights.trellis=true"});
  EXPECT_EQ(rom_hash(resumable()), rom_hash({}));
  EXPECT_EQ(records("curvature"), measured);
}

TEST_F(Quantize, CalibratesOnTheUsersText) {
  model_ = seeded_files();
  testing::write_tiny_tokenizer(model_.folder, 260);
  QuantizeOptions options = resumable();
  Random random(1);
  const auto calibrate_on = [&](size_t letters) {
    std::string text(letters, ' ');
    for (char& letter : text) letter = static_cast<char>(random.between('a', 'z'));
    options.calibration = CalibrationText{"text", text};
    return rom_hash(options);
  };
  EXPECT_THAT(testing::refusal([&] { calibrate_on(100); }),
              AllOf(HasSubstr("text has 100 tokens"), HasSubstr("at least")));
  EXPECT_NE(calibrate_on(1100), calibrate_on(1100));
  options.calibration = CalibrationText{"text", "caf\xe9"};
  EXPECT_THAT(testing::refusal([&] { rom_hash(options); }), AllOf(HasSubstr("text: "), HasSubstr("UTF-8")));
}

TEST_F(Quantize, AValueTooLargeForTheRomIsRefusedWithItsTensor) {
  const auto refusal = [&](const std::string& tensor, QuantizeMethod method) {
    model_ = seeded();
    set_first_value(tensor, 1e30F);
    return testing::refusal([&] { rom_hash({.method = method}); });
  };
  const auto names = [](const std::string& tensor) { return AllOf(HasSubstr(tensor + ": "), HasSubstr("limit is")); };
  for (const char* tensor : {"model.embed_tokens.weight", "model.layers.0.mlp.down_proj.weight",
                             "model.layers.0.self_attn.k_proj.bias", "model.layers.0.input_layernorm.weight"}) {
    EXPECT_THAT(refusal(tensor, QuantizeMethod::kNearest), names(tensor));
    EXPECT_THAT(refusal(tensor, QuantizeMethod::kCalibrated), names(tensor));
  }
}

TEST_F(Quantize, GainsThatSuppressMassiveChannelsAreNotFolded) {
  const Recipe recipe = choose_recipe(seeded({.massive_activations = true}), arch_, {});
  EXPECT_FALSE(recipe.fold_gains);
  EXPECT_FALSE(recipe.rotate);
  EXPECT_EQ(recipe.most_sensitive.size(), 16);
}

}  // namespace
}  // namespace hardwire
