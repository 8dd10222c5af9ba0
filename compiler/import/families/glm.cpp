// GLM-4.5 and its successors with ordinary attention: DeepSeek V3's experts, and partial rotation.
#include "compiler/import/decoder.h"
#include "compiler/import/family.h"
#include "models/network/config.h"
#include "models/network/rope_config.h"
#include "models/network/window_config.h"

namespace hardwire::families {
namespace {

NetworkShape read_glm4_moe(const Fields& config) {
  NetworkShape shape = read_decoder(config, {.kv_heads = 8, .max_positions = 131072, .norm_epsilon = 1e-5});
  shape.qkv_bias = config.flag("attention_bias");
  shape.head_norms = config.flag("use_qk_norm");
  shape.experts = read_deepseek_experts(config, shape.layers, {.dense_layers = 1, .shared_experts = 1});
  read_sigmoid_router(config, 1, 1, shape.experts);
  read_rope(config, {.partial_rotary_factor = 0.5}, shape);
  read_no_window(config, shape);
  leave_out_prediction_layers(config, shape);
  return shape;
}

}  // namespace

std::vector<Family> glm() { return {{"glm4_moe", "Glm4Moe", read_glm4_moe, build_decoder<Decoder>}}; }

}  // namespace hardwire::families
