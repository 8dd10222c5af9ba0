#include "models/network/quantization_config.h"

namespace hardwire {

std::optional<Fields> quantization_section(const Fields& config) {
  for (const char* key : {"quantization_config", "compression_config", "quantization"}) {
    if (config.find(key)) return config.section(key);
  }
  if (config.find("text_config")) return quantization_section(config.section("text_config"));
  return std::nullopt;
}

std::string quantization_name(const Fields& config) {
  const std::optional<Fields> section = quantization_section(config);
  if (!section) return {};
  std::string name = section->is_set("quant_method") ? section->text("quant_method") : "unnamed";
  if (const Json* types = name == "gguf" ? section->find("tensor_types") : nullptr) {
    for (const Json& type : *types) {
      if (type.is_string()) name += (name == "gguf" ? ":" : "+") + type.get<std::string>();
    }
  }
  return excerpt(name, 200);
}

// The chip runs without its config, so one that cannot be read is no error.
std::string stored_quantization_name(std::string_view text) try {
  if (text.empty()) return {};
  const Json config = parse_object(text, "the image's model.json");
  return quantization_name(Fields(config, ""));
} catch (const InputError&) {
  return {};
}

}  // namespace hardwire
