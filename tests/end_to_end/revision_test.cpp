// A chip can be traced to the hub's commit that it came from.
#include <nlohmann/json.hpp>

#include "tests/models/checkpoint/mock_hub.h"
#include "tests/support/program.h"

namespace hardwire::testing {
namespace {

using Revision = Hub;

TEST_F(Revision, IsInTheResultOfEachCommandThatTakesAHubId) {
  fs::remove(repository_ / "tokenizer.json");
  const auto model_of = [](Words words) {
    words.insert(words.begin(), binary_dir() / "bin/hardwire");  // As hardwire() would keep it offline.
    words.emplace_back("--json");
    const Outcome outcome = run_program(words);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return nlohmann::json::parse(outcome.out).at("model");
  };
  const std::string chip = home_ / "chip";
  for (const Words& words : {Words{"compile", "owner/tiny", "-o", chip, "--method", "nearest"},
                             {"sim", chip, "--fidelity", "estimate"},
                             {"sim", "owner/tiny", "--fidelity", "estimate"},
                             {"compile", "owner/tiny", "--emit", "llm"}}) {
    EXPECT_EQ(model_of(words).at("revision"), commit_) << words[0] << " " << words[1];
  }
}

}  // namespace
}  // namespace hardwire::testing
