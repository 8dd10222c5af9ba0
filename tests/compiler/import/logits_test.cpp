// The reference and the chip share each family's graph, so only an outside model can show a mistake in it. Each file in
// logits/ has a config, some tokens, and the logits that `transformers` gave on that config's seeded weights.
#include <gmock/gmock.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <vector>

#include "compiler/import/family.h"
#include "compiler/import/seeded.h"
#include "compiler/interpret/reference.h"
#include "models/support/json.h"
#include "tests/support/files.h"

namespace hardwire::testing {
namespace {

std::filesystem::directory_iterator stored_files() {
  return std::filesystem::directory_iterator(source_dir() / "tests/compiler/import/logits");
}

TEST(StoredLogits, MatchTheReference) {
  for (const auto& file : stored_files()) {
    const Json stored = read_json(file.path());
    Floats expected;
    for (const Json& row : stored["logits"]) expected.insert(expected.end(), row.begin(), row.end());
    const Reference reference{Checkpoint(seeded_model(to_text(stored["config"]), {.dtype = "BF16"}))};
    EXPECT_THAT(reference.forward(stored["tokens"].get<std::vector<int>>()),
                ::testing::Pointwise(::testing::FloatNear(2e-4), expected))
        << file.path();
  }
}

TEST(StoredLogits, CoverEveryFamilyThatHasValues) {
  std::set<std::string> covered = {"mixtral", "qwen3_moe", "gpt_oss", "deepseek_v3"};  // These can only be timed.
  for (const auto& file : stored_files())
    covered.insert(read_json(file.path())["config"]["model_type"].get<std::string>());
  for (const Family& family : all_families()) EXPECT_THAT(covered, ::testing::Contains(std::string(family.model_type)));
}

}  // namespace
}  // namespace hardwire::testing
