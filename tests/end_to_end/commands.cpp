#include "tests/end_to_end/commands.h"

#include <gmock/gmock.h>

#include "compiler/import/seeded.h"
#include "tests/support/tokenizer.h"

namespace hardwire::testing {

Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

void expect_refusal(const Words& words, const std::string& reason, int status) {
  const Outcome outcome = hardwire(words);
  EXPECT_EQ(outcome.status, status) << reason;
  EXPECT_THAT(outcome.err, ::testing::HasSubstr(reason));
  EXPECT_EQ(outcome.out, "");
}

Commands::Commands() {
  write_seeded_checkpoint(model,
                          tiny_config("llama", R"({"vocab_size": 320, "num_hidden_layers": 3, "eos_token_id": 257})"));
  write_tiny_tokenizer(model, 300);
}

}  // namespace hardwire::testing
