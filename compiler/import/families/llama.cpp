// Llama 2 and 3, SmolLM2, Mistral, which adds a sliding window, and Ministral 3.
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
  read_rope(config, {}, shape);
  read_no_window(config, shape);
  return shape;
}

NetworkShape read_mistral(const Fields& config) {
  NetworkShape shape = read_decoder(config, {.kv_heads = 8, .max_positions = 131072, .bos_id = 1, .eos_id = 2});
  read_rope(config, {}, shape);
  read_layer_windows(config, read_window(config, 4096), [](int) { return true; }, shape);
  return shape;
}

// Past the trained context its queries grow with the position. A chip's do not, so its context ends there.
NetworkShape read_ministral3(const Fields& config) {
  NetworkShape shape = read_decoder(
      config,
      {.kv_heads = 8, .head_dim = 128, .max_positions = 262144, .bos_id = 1, .eos_id = 2, .norm_epsilon = 1e-5});
  if (rope_section(config).object().empty()) config.refuse("rope_parameters", "it must give the model's RoPE scaling");
  read_rope(config, {}, shape);
  if (rope_section(config).is_set("llama_4_scaling_beta"))
    shape.max_positions = read_trained_positions(config, shape.max_positions);
  read_uniform_window(config, read_window(config, 0), shape);
  return shape;
}

}  // namespace

std::vector<Family> llama() {
  return {{"llama", "Llama", read_llama, build_decoder<Decoder>},
          {"mistral", "Mistral", read_mistral, build_decoder<Decoder>},
          {"ministral3", "Ministral3", read_ministral3, build_decoder<Decoder>}};
}

}  // namespace hardwire::families
