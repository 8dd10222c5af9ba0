// Readers for the keys of a Hugging Face config.json that several families share. They read as `transformers` does, and
// refuse by name any key that would change the result and is not implemented. Each family's file in compiler/import
// calls the readers that apply to it.
#pragma once

#include <string>
#include <string_view>

#include "models/network/shape.h"
#include "models/support/fields.h"

namespace hardwire {

// Far beyond any published model, and small enough that no product of sizes overflows.
inline constexpr int kMaxLayers = 1024;
inline constexpr int kMaxHiddenSize = 1 << 17;

inline constexpr char kUseSupportedModel[] = "use a model of a supported type, in Hugging Face layout";

// Refuses a config that describes anything but a causal decoder of the class `class_stem`, such as "Llama".
void check_architecture(const Fields& config, std::string_view class_stem);

// What `transformers` assumes for a family where a key is absent.
struct ConfigDefaults {
  int kv_heads = 0;  // 0: as many as the attention heads.
  int head_dim = 0;  // 0: hidden_size over the attention heads.
  int max_positions = 0;
  int bos_id = -1, eos_id = -1;  // -1: none.
};

// The sizes, the norms' epsilon, the tying of the head, and the BOS and stop ids, for a decoder with SiLU.
NetworkShape read_decoder(const Fields& config, const ConfigDefaults& defaults);

// The experts of a mixture, in every layer. `width_key` gives one expert's hidden width.
Experts read_experts(const Fields& config, int layers, const char* width_key, int shared_experts = 0);

// Refuses a count of experts in a config whose family has read none.
void refuse_unread_experts(const Fields& config, const NetworkShape& shape);

// Adds the stop ids of a generation_config.json.
void add_stop_ids(NetworkShape& shape, std::string_view text, const std::string& source);

// The text of the same config, but with a head that is a matrix of its own.
std::string with_untied_head(std::string_view text);

// A chip image's copy of its config, without the keys that the image's program has already settled: the windows, RoPE,
// and every key that check_architecture refuses.
std::string without_settled_keys(std::string_view text, const std::string& source);

}  // namespace hardwire
