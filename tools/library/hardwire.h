// Hardwire's runtime, for other programs. Failures are exceptions that derive from std::runtime_error.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

namespace hardwire {

// A process may create any number of runtimes, but may use only one runtime at any moment, from one thread.
class Runtime {
 public:
  struct Prompt {
    std::string text;
    bool chat = false;  // Puts the text in the model's chat template, as the user's turn.
    int max_tokens = 256;
    double temperature = 0;  // 0 is greedy decoding.
    int top_k = 0;           // 0 takes all of the sampler's candidates.
    double top_p = 1;
    uint64_t seed = 0;
  };

  struct Token {
    int id = 0;
    std::string text;    // The UTF-8 characters that this token completes. It may be empty.
    double seconds = 0;  // Since the prompt was submitted, on the card's clock.
    bool last = false;
  };

  // Opens a chip image on a simulated card. The image must have weights and a tokenizer.
  static Runtime simulated(const std::string& chip_folder);

  Runtime(Runtime&&) noexcept;
  Runtime& operator=(Runtime&&) noexcept;
  ~Runtime();

  // Queues a prompt. `on_token` returns false to cancel the reply, and may submit more prompts.
  void submit(const Prompt& prompt, std::function<bool(const Token&)> on_token);

  // Runs all the submitted prompts concurrently until they finish, calling `on_token` for each token.
  void run();

 private:
  struct State;
  explicit Runtime(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace hardwire
