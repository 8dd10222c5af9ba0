#include "tests/rtl/chip/chips.h"

#include <cmath>

#include "compiler/emit/compile.h"
#include "compiler/import/seeded.h"
#include "models/support/random.h"
#include "sim/execute/executor.h"
#include "sim/system/system.h"

namespace hardwire::testing {
namespace {

Image compile_nearest(const Model& model, const std::vector<std::string>& settings, const TempFolder& folder) {
  const CompileOptions options{.weights = QuantizeOptions{.method = QuantizeMethod::kNearest}};
  return compile(model, load_architecture("mini", settings), options, folder / "chip").image;
}

Model seeded_model(const Geometry& geometry, uint64_t seed, const TempFolder& folder) {
  return write_seeded_checkpoint(folder / "model", tiny_config(geometry.family, geometry.changes), {.seed = seed});
}

}  // namespace

const std::vector<Geometry>& geometries() {
  static const std::vector<Geometry> all = {
      {"Mini", "llama", R"({"intermediate_size": 96, "vocab_size": 100})", {}},
      {"ThreeStages",
       "qwen3",
       R"({"num_hidden_layers": 4, "hidden_size": 40, "head_dim": 8, "intermediate_size": 48, "vocab_size": 50})",
       {"fabric.stages=3", "fabric.lanes=384", "fabric.wave_tokens=3", "kv.banks=3", "kv.tokens=128", "host.slots=5",
        "sampler.candidates=8", "technology.wire_ps_per_mm=5000"}},
      {"WideAndUneven",
       "qwen2",
       R"({"num_hidden_layers": 1, "hidden_size": 96, "num_attention_heads": 6, "intermediate_size": 88,
           "vocab_size": 32})",
       {"vector.width=64", "tile.outputs=8", "fabric.lanes=768", "fabric.wave_tokens=1", "kv.banks=3", "kv.tokens=100",
        "host.slots=1", "sampler.candidates=5", "weights.bits=4", "weights.trellis=true", "clock_mhz=800"}},
      {"Gemma3",
       "llama",
       R"({"model_type": "gemma3_text", "hidden_size": 40, "num_attention_heads": 2, "num_key_value_heads": 1,
           "head_dim": 8, "intermediate_size": 48, "vocab_size": 50, "sliding_window": 5, "sliding_window_pattern": 2,
           "final_logit_softcapping": 4, "tie_word_embeddings": false})",
       {"fabric.lanes=128", "fabric.wave_tokens=2", "kv.banks=1", "kv.tokens=128", "host.slots=2",
        "sampler.candidates=8", "weights.trellis=true", "weights.code_bits=4", "weights.high_bits=3"}},
      {"GptOss",
       "llama",
       R"({"model_type": "gpt_oss", "num_attention_heads": 2, "num_key_value_heads": 1, "head_dim": 8,
           "intermediate_size": 32, "vocab_size": 50, "sliding_window": 5, "num_local_experts": 6,
           "num_experts_per_tok": 2, "swiglu_limit": 1.25})",
       {"fabric.lanes=128", "fabric.wave_tokens=4", "kv.banks=1", "kv.tokens=128", "host.slots=3",
        "sampler.candidates=8"}}};
  return all;
}

Geometry with(Geometry geometry, const std::vector<std::string>& settings) {
  geometry.settings.insert(geometry.settings.end(), settings.begin(), settings.end());
  return geometry;
}

Chip::Chip(const Geometry& geometry, uint64_t weights_seed)
    : image(compile_nearest(seeded_model(geometry, weights_seed, folder), geometry.settings, folder)) {}

Chip::Chip(const std::filesystem::path& checkpoint) : image(compile_nearest(open_model(checkpoint), {}, folder)) {}

std::vector<Reply> serve(Bus& bus, const Design& design, const std::vector<Request>& requests) {
  Engine engine(bus, design);
  std::vector<Reply> replies(requests.size());
  auto next_reply = replies.begin();
  for (const Request& request : requests) {
    engine.submit(request, [&, &reply = *next_reply++, previous = bus.now()](const Output& output) mutable {
      const double cycles = static_cast<double>((output.time - previous).count()) * 1e-6 * design.arch.clock_mhz;
      previous = output.time;
      if (reply.tokens.empty()) {
        reply.first_token_cycles = cycles;
      } else {
        reply.gap_cycles.push_back(std::llround(cycles));
      }
      reply.tokens.push_back(*output.token);
      reply.finish = output.finish.value_or(reply.finish);
    });
  }
  engine.run();
  return replies;
}

std::vector<Reply> serve_on_model(const Chip& chip, const std::vector<Request>& requests) {
  Executor executor(chip.design, chip.rom, 1);
  System system(chip.design, &executor);
  return serve(system.bus(), chip.design, requests);
}

Request seeded_request(const Design& design, uint64_t seed, int prompt_tokens, int max_tokens) {
  Random random(seed);
  Request request{.prompt = std::vector<int>(prompt_tokens), .max_tokens = max_tokens};
  for (int& token : request.prompt) token = static_cast<int>(random.between(0, design.program.vocabulary - 1));
  if (seed % 2 == 1) {
    request.temperature = 1 + 2 * random.uniform();
    request.top_k = static_cast<int>(random.between(0, 1) * random.between(3, design.arch.sampler.candidates));
    request.top_p = 1 - 0.2 * random.uniform();
    request.seed = random.next();
  }
  return request;
}

}  // namespace hardwire::testing
