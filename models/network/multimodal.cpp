#include "models/network/multimodal.h"

#include <algorithm>
#include <string_view>

namespace hardwire {
namespace {

struct Wrapper {
  std::string_view model_type, text_type;
  bool tied_head = false;  // Where neither config says. Mistral Small 3 says nothing, and stores a head of its own.
};

constexpr Wrapper kWrappers[] = {{"gemma3", "gemma3_text", true},    {"gemma4", "gemma4_text", true},
                                 {"kimi_k25", "deepseek_v3"},        {"llama4", "llama4_text"},
                                 {"ministral3", "ministral3", true}, {"mistral3", "mistral"},
                                 {"qwen3_5", "qwen3_5_text"},        {"qwen3_5_moe", "qwen3_5_moe_text"},
                                 {"qwen3_vl", "qwen3_vl_text"},      {"qwen3_vl_moe", "qwen3_vl_moe_text"}};

}  // namespace

std::optional<Json> text_config_of(const Fields& config) {
  const auto* wrapper = std::ranges::find(kWrappers, config.text("model_type"), &Wrapper::model_type);
  if (wrapper == std::end(kWrappers) || !config.find("text_config")) return std::nullopt;
  const Fields nested = config.section("text_config");
  Json text = nested.object();
  text.erase("architectures");
  text["model_type"] = nested.text("model_type", std::string(wrapper->text_type));
  if (text["model_type"] == "kimi_k2") text["model_type"] = "deepseek_v3";
  text["tie_word_embeddings"] =
      config.flag("tie_word_embeddings", nested.flag("tie_word_embeddings", wrapper->tied_head));
  for (const char* key : {"bos_token_id", "eos_token_id"}) {
    if (config.find(key)) text[key] = *config.find(key);
  }
  return text;
}

std::vector<std::string> other_modalities() {
  std::vector<std::string> prefixes;
  for (const char* part : {"visual.", "vision_tower.", "vision_model.", "multi_modal_projector.", "mm_projector."}) {
    prefixes.emplace_back(part);
    prefixes.push_back(std::string("model.") + part);
  }
  return prefixes;
}

}  // namespace hardwire
