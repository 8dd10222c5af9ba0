// Llama 2 and 3, SmolLM2, and Mistral, which adds a sliding window.
#include "compiler/import/decoder.h"
#include "compiler/import/family.h"
#include "models/network/config.h"
#include "models/network/rope_config.h"
#include "models/network/window_config.h"

namespace hardwire::families {
namespace {

NetworkShape read_llama(const Fields& config) {
  NetworkShape shape = read_decoder(config, {.max_positions = 2048, .bos_id = 1, .eos_id = 2});
  shape.qkv_bias = shape.o_bias = config.flag("attention_bias");
  shape.ffn_bias = config.flag("mlp_bias");
  read_rope(config, 1e4, shape);
  read_no_window(config, shape);
  return shape;
}

NetworkShape read_mistral(const Fields& config) {
  NetworkShape shape = read_decoder(config, {.kv_heads = 8, .max_positions = 131072, .bos_id = 1, .eos_id = 2});
  read_rope(config, 1e4, shape);
  read_layer_windows(config, read_window(config, 4096), [](int) { return true; }, shape);
  return shape;
}

}  // namespace

std::vector<Family> llama() {
  return {{"llama", "Llama", read_llama, build_decoder<Decoder>},
          {"mistral", "Mistral", read_mistral, build_decoder<Decoder>}};
}

}  // namespace hardwire::families
