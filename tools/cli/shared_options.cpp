#include "tools/cli/shared_options.h"

#include "tools/api/load.h"
#include "tools/api/presets.h"

namespace hardwire {
namespace {

Words setting_assignments() {
  Words all;
  for (const auto& [key, values] : api::setting_names()) {
    const std::string start = key + "=";
    all.push_back(start);
    for (const std::string& value : values) all.push_back(start + value);
  }
  return all;
}

}  // namespace

Words with_equals_signs(Words keys) {
  for (std::string& key : keys) key += '=';
  return keys;
}

Option model_argument(std::string& value) {
  return argument("MODEL", value,
                  "A preset, a checkpoint folder, a config.json, a GGUF file, or a hub id (owner/name[@revision])")
      .suggesting(api::model_preset_names());
}

Option design_argument(std::string& value) {
  return argument("DESIGN", value, "A chip image, or a model to compile from its shape")
      .suggesting(api::model_preset_names());
}

Option arch_option(api::ArchitectureOptions& architecture) {
  return text("--arch", "NAME|FILE", architecture.arch, "An architecture preset or YAML file (default: hc1)")
      .suggesting(api::architecture_preset_names());
}

Option set_option(api::ArchitectureOptions& architecture) {
  return assignments("--set", architecture.set,
                     "Change a setting; may be repeated. `hardwire presets hc1` lists the settings")
      .suggesting(setting_assignments());
}

Option draft_option(api::ArchitectureOptions& architecture) {
  return text("--draft", "MODEL", architecture.draft,
              "A draft model to etch beside the model, for speculative decoding")
      .suggesting(api::model_preset_names());
}

Option threads_option(std::optional<int>& value) {
  return count(api::kThreads, value, "Threads to compute with; the count never changes a result (default: all cores)");
}

Option faults_option(std::optional<std::string>& value) {
  return text("--faults", "KIND=CHANCE,...", value, "Inject faults on each card's link, such as hang=1e-4,seed=7")
      .suggesting(with_equals_signs(api::fault_kinds()));
}

Option timeline_option(std::optional<std::string>& value) {
  return text("--timeline", "FILE", value, "Write a trace for ui.perfetto.dev");
}

}  // namespace hardwire
