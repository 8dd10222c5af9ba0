#include "models/checkpoint/gguf_tensors.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>

#include "models/checkpoint/stored_tensors.h"

namespace hardwire {
namespace {

constexpr char kConvertAgain[] = "convert the model again with llama.cpp";

const GgufNames kModelNames = {
    {"token_embd", "model.embed_tokens"}, {"output_norm", "model.norm"}, {"output", "lm_head"}};
const GgufNames kLayerNames = {{"attn_norm", "input_layernorm"},
                               {"attn_q", "self_attn.q_proj"},
                               {"attn_k", "self_attn.k_proj"},
                               {"attn_v", "self_attn.v_proj"},
                               {"attn_output", "self_attn.o_proj"},
                               {"attn_q_norm", "self_attn.q_norm"},
                               {"attn_k_norm", "self_attn.k_norm"},
                               {"post_attention_norm", "post_attention_layernorm"},
                               {"ffn_norm", "post_attention_layernorm"},
                               {"post_ffw_norm", "post_feedforward_layernorm"},
                               {"ffn_gate", "mlp.gate_proj"},
                               {"ffn_up", "mlp.up_proj"},
                               {"ffn_down", "mlp.down_proj"},
                               {"ffn_gate_inp", "mlp.gate"},
                               {"exp_probs_b.bias", "mlp.gate.e_score_correction_bias"},
                               {"ffn_gate_up_exps.weight", "mlp.experts.gate_up_proj"},
                               {"ffn_down_exps.weight", "mlp.experts.down_proj"},
                               {"ffn_gate_shexp", "mlp.shared_experts.gate_proj"},
                               {"ffn_up_shexp", "mlp.shared_experts.up_proj"},
                               {"ffn_down_shexp", "mlp.shared_experts.down_proj"}};

[[noreturn]] void refuse(const LazyTensor& tensor, const std::string& reason, const char* hint) {
  throw InputError(fmt::format("{} holds the tensor {}, {}", tensor.file, excerpt(tensor.name, 255), reason), hint);
}

// attn_q.bias gives self_attn.q_proj.bias. Empty for a tensor that `names` lacks.
std::string renamed(const std::string& tensor, const GgufNames& names) {
  if (!tensor.ends_with(".weight") && !tensor.ends_with(".bias")) return {};
  if (names.contains(tensor)) return names.at(tensor);
  const size_t dot = tensor.rfind('.');
  const auto module = names.find(tensor.substr(0, dot));
  return module == names.end() ? "" : module->second + tensor.substr(dot);
}

// blk.3.attn_q.bias gives 3 and attn_q.bias.
std::optional<std::pair<int, std::string>> in_layer(const std::string& tensor) {
  if (!tensor.starts_with("blk.")) return std::nullopt;
  int layer = 0;
  const auto [end, error] = std::from_chars(tensor.data() + 4, tensor.data() + tensor.size(), layer);
  if (error != std::errc() || *end != '.') return std::nullopt;
  return std::pair(layer, tensor.substr(end + 1 - tensor.data()));
}

// `transformers` pairs row i of a head with row i + head_dim / 2, and the file has each pair side by side.
void separate_rope_pairs(LazyTensor& tensor, int64_t head_dim) {
  if (tensor.extents.size() > 2 || tensor.extents.front() % head_dim != 0)
    refuse(tensor, "whose rows are not whole heads", kConvertAgain);
  const int64_t columns = tensor.extents.size() == 2 ? tensor.extents.back() : 1, pairs = head_dim / 2;
  tensor.read = [=, read = tensor.read](int64_t first, std::span<float> out) {
    while (!out.empty()) {
      const int64_t row = first / columns, column = first % columns, in_head = row % head_dim;
      const int64_t stored_row = row - in_head + 2 * (in_head % pairs) + in_head / pairs;
      const int64_t count = std::min(columns - column, std::ssize(out));
      read(stored_row * columns + column, out.first(count));
      first += count;
      out = out.subspan(count);
    }
  };
}

void subtract_one(LazyTensor& tensor) {
  tensor.read = [read = tensor.read](int64_t first, std::span<float> out) {
    read(first, out);
    for (float& value : out) value -= 1;
  };
}

// Replaces two tensors that the converter made of one, if the layer has both, by what `join` makes of them.
template <typename Join>
void rejoin(LazyTensors& layer, const std::string& first, const std::string& second, const std::string& whole,
            const Join& join) {
  if (!layer.contains(first) || !layer.contains(second) || layer.contains(whole)) return;
  layer.emplace(whole, join(layer.at(first), layer.at(second)));
  layer.erase(first);
  layer.erase(second);
}

void require_match(bool matches, const LazyTensor& first, const LazyTensor& second) {
  if (matches) return;
  refuse(second,
         fmt::format("whose shape {} does not go with the shape {} of {}", describe_extents(second.extents),
                     describe_extents(first.extents), first.name),
         kConvertAgain);
}

// Both halves are experts x outputs, and a weight's then have the inputs.
void rejoin_gate_and_up(LazyTensors& layer, const std::string& ending, bool alternate) {
  rejoin(layer, "ffn_gate_exps" + ending, "ffn_up_exps" + ending, "ffn_gate_up_exps" + ending,
         [&](const LazyTensor& gate, const LazyTensor& up) {
           Extents extents = gate.extents;
           require_match(extents == up.extents && extents.size() == (ending == ".bias" ? 2 : 3), gate, up);
           const int64_t run = (alternate ? 1 : extents[1]) * (extents.size() == 3 ? extents[2] : 1);
           extents[1] *= 2;
           return alternated(gate, run, up, run, extents);
         });
}

// kv_b_proj has each head's rows for keys and then for values. The file has the two apart, and the keys' transposed.
LazyTensor join_latent_expansion(const LazyTensor& keys, const LazyTensor& values) {
  const Extents &k = keys.extents, &v = values.extents;
  require_match(k.size() == 3 && v.size() == 3 && k[0] == v[0] && k[1] == v[2], keys, values);
  return alternated(transposed(keys), k[1] * k[2], values, v[1] * v[2], {k[0] * (k[2] + v[1]), v[2]});
}

void restore_layout(const GgufArchitecture& architecture, int head_dim, LazyTensors& layer) {
  if (architecture.alternates_gate_and_up && layer.contains("ffn_gate_up_exps.weight"))
    refuse(layer.at("ffn_gate_up_exps.weight"), "which is not supported in this architecture", kUseSafetensors);
  for (const char* ending : {".weight", ".bias"})
    rejoin_gate_and_up(layer, ending, architecture.alternates_gate_and_up);
  rejoin(layer, "attn_k_b.weight", "attn_v_b.weight", "attn_kv_b.weight", join_latent_expansion);
  for (auto& [name, tensor] : layer) {
    if (architecture.interleaves_rope_pairs && (name.starts_with("attn_q.") || name.starts_with("attn_k.")))
      separate_rope_pairs(tensor, head_dim);
    if (architecture.alternates_gate_and_up && name.ends_with("_exps.weight") && tensor.extents.size() == 3)
      tensor = transposed(tensor);
  }
}

LazyTensor stored_tensor(const GgufFile& part, const std::string& name, const GgufTensor& stored) {
  return {part.name(), name, stored.extents, [&part, name] { part.check_readable(name); },
          [&part, &stored](int64_t first, std::span<float> out) { part.read(stored, first, out); }};
}

}  // namespace

LazyTensors gguf_tensors(const GgufParts& parts, const Json& config) {
  const GgufArchitecture& architecture = gguf_architecture(*parts.front());
  LazyTensors tensors;
  const auto add = [&](const std::string& prefix, const std::string& name, LazyTensor tensor) {
    if (name.empty()) refuse(tensor, "which is not supported", kUseSafetensors);
    if (architecture.adds_one_to_norms && name.ends_with("norm.weight")) subtract_one(tensor);
    if (!tensors.emplace(prefix + name, tensor).second) refuse(tensor, "and another in its place", kConvertAgain);
  };

  std::map<int, LazyTensors> layers;
  for (const auto& part : parts) {
    for (const auto& [name, stored] : part->tensors()) {
      const LazyTensor tensor = stored_tensor(*part, name, stored);
      if (part_with(parts, name) != part.get())
        refuse(tensor, "and so does another part", "download the parts again, from one revision");
      if (const auto place = in_layer(name)) {
        layers[place->first].emplace(place->second, tensor);
      } else if (name != kGgufRopeTensor &&
                 !(architecture.name == "phi3" && (name == kGgufLongRopeTensor || name == kGgufShortRopeTensor))) {
        add("", renamed(name, kModelNames), tensor);
      }
    }
  }

  GgufNames names = architecture.names;
  names.insert(kLayerNames.begin(), kLayerNames.end());
  const int64_t text_layers = config["num_hidden_layers"],
                prediction_layers = config.value("num_nextn_predict_layers", 0);
  for (auto& [index, layer] : layers) {
    if (index >= text_layers && index < text_layers + prediction_layers) continue;
    restore_layout(architecture, config["head_dim"], layer);
    for (const auto& [name, tensor] : layer) add(fmt::format("model.layers.{}.", index), renamed(name, names), tensor);
  }
  return tensors;
}

}  // namespace hardwire
