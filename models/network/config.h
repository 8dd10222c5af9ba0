// Readers for the keys of a Hugging Face config.json that several families share. They read as `transformers` does, and
// refuse by name any key that would change the result and is not implemented. Each family's file in compiler/import
// calls the readers that apply to it.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "models/network/shape.h"
#include "models/support/fields.h"

namespace hardwire {

// Far beyond any published model, and small enough that no product of sizes overflows.
inline constexpr int kMaxLayers = 1024;
inline constexpr int kMaxHiddenSize = 1 << 17;
inline constexpr int kMaxHeads = 1024;
inline constexpr int kMaxFfnWidth = 1 << 20;
inline constexpr int kMaxTaps = 16;

inline constexpr char kUseSupportedModel[] = "use a model of a supported type, in Hugging Face layout";

// Refuses a config that describes anything but a causal decoder of the class `class_stem`, such as "Llama".
void check_architecture(const Fields& config, std::string_view class_stem);

// What `transformers` assumes for a family where a key is absent.
struct ConfigDefaults {
  int kv_heads = 0;  // 0: as many as the attention heads.
  int head_dim = 0;  // 0: hidden_size over the attention heads.
  int max_positions = 0;
  int bos_id = -1, eos_id = -1;  // -1: none.
  double norm_epsilon = 1e-6;
  bool tied_head = false;
  // Some families' configs leave these out too. 0: the key is needed.
  int heads = 0, vocabulary = 0, ffn_width = 0, layers = 0, width = 0;
  // The only activation that the family is built with, and the key that names it.
  const char *activation_key = "hidden_act", *activation = "silu";
};

// The sizes, the norms' epsilon, the tying of the head, and the BOS and stop ids.
NetworkShape read_decoder(const Fields& config, const ConfigDefaults& defaults);

// A list of one of `names` for each layer, such as layer_types. Empty if the key is absent.
std::vector<std::string> read_layer_names(const Fields& config, const char* key, int layers,
                                          std::initializer_list<std::string_view> names);

// 0: the key is needed.
struct ExpertDefaults {
  int count = 0, active = 0, width = 0;
  const char* active_key = "num_experts_per_tok";
};

// The experts of a mixture, in every layer. `width_key` gives one expert's hidden width.
Experts read_experts(const Fields& config, int layers, const char* width_key, int shared_experts = 0,
                     const ExpertDefaults& defaults = {});

// Marks the layers whose numbers the key lists.
std::vector<bool> read_listed_layers(const Fields& config, const char* key, int layers);

// Qwen's rule for the layers that have experts.
void read_sparse_layers(const Fields& config, Experts& experts);

// DeepSeek's rules, which other families share: dense first layers, shared experts and a factor on the routed ones.
struct MixtureDefaults {
  int dense_layers = 0, shared_experts = 0;
  double scale = 1;
  ExpertDefaults experts;
};
Experts read_deepseek_experts(const Fields& config, int layers, const MixtureDefaults& defaults);

// A router with sigmoid scores, and the family's usual groups.
void read_sigmoid_router(const Fields& config, int groups, int kept_groups, Experts& experts);
void read_expert_groups(const Fields& config, int groups, int kept_groups, Experts& experts);

// A soft cap or a clamp: `usual` if the key is absent, and 0 if it is null.
double read_limit(const Fields& config, const char* key, double usual);

// Multi-token prediction layers are stored after the others, and serve only to speculate.
void leave_out_prediction_layers(const Fields& config, NetworkShape& shape);

// Refuses a count of experts, or of shared ones, in a config whose family has read none.
void refuse_unread_experts(const Fields& config, const NetworkShape& shape);

// Adds the stop ids of a generation_config.json.
void add_stop_ids(NetworkShape& shape, std::string_view text, const std::string& source);

// The text of the same config, but with a head that is a matrix of its own.
std::string with_untied_head(std::string_view text);

// A chip image's copy of its config, without the keys that the image's program has already settled: the windows, RoPE,
// and every key that check_architecture refuses.
std::string without_settled_keys(std::string_view text, const std::string& source);

}  // namespace hardwire
