#include "tools/cli/design_options.h"

#include "compiler/emit/compile.h"
#include "models/presets/presets.h"
#include "models/settings/settings.h"
#include "models/support/error.h"

namespace hardwire {
namespace {

Words assignments() {
  Words all;
  const auto add = [&](const std::string& key, const Words& values) {
    const std::string start = key + "=";
    all.push_back(start);
    for (const std::string& value : values) all.push_back(start + value);
  };
  add(kNodeKey, preset_names("technology"));
  add(kLinkKindKey, preset_names("link"));
  for (const Setting& setting : settings()) add(setting.key, setting.names);
  return all;
}

}  // namespace

Option model_argument(std::string& value) {
  return argument("MODEL", value, "A preset, a checkpoint folder, a config.json, or a hub id (owner/name[@revision])")
      .suggesting(preset_names("models"));
}

Option design_argument(std::string& value) {
  return argument("DESIGN", value, "A chip image, or a model to compile from its shape")
      .suggesting(preset_names("models"));
}

void refuse_image(const std::string& model) {
  if (is_image(model))
    throw InputError(model + " is a chip image, not a model", "the checkpoint that it was compiled from");
}

Option DesignOptions::arch_option() {
  return text("--arch", "NAME|FILE", arch_, "An architecture preset or YAML file (default: hc1)")
      .suggesting(preset_names("arch"))
      .input();
}

Option DesignOptions::set_option() {
  return Option{"--set", "KEY=VALUE", "Change a setting; may be repeated. `hardwire presets hc1` lists them",
                Option::Takes::kMany, [this](const std::string& given) { overrides_.push_back(given); }}
      .suggesting(assignments());
}

Architecture DesignOptions::architecture() const {
  return arch_ ? load_architecture(*arch_, overrides_) : default_architecture(overrides_);
}

Image DesignOptions::open(const std::string& design) const {
  if (!is_image(design)) {
    const Architecture arch = architecture();
    const Model model = open_model(design);
    return {.design = lower(model, arch), .provenance = provenance_of(model), .model_config = model.config};
  }
  if (arch_ || !overrides_.empty()) {
    throw InputError(design + " is already compiled, so --arch and --set cannot change it", "the model in its place");
  }
  return open_image(design);
}

}  // namespace hardwire
