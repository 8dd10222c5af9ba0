// For the files that declare settings.
#pragma once

#include <type_traits>
#include <vector>

#include "models/settings/settings.h"

namespace hardwire {

// A setting's key is the path of its field.
#define SETTING(path) #path, field_at([](auto& arch) -> auto& { return arch.path; })

template <typename Path>
Setting::Field field_at(Path /*path*/) {
  using Value = std::remove_reference_t<std::invoke_result_t<Path, Architecture&>>;
  return {[](const Architecture& arch) { return static_cast<double>(Path()(arch)); },
          [](Architecture& arch, double value) { Path()(arch) = static_cast<Value>(value); },
          !std::is_floating_point_v<Value>};
}

std::vector<Setting> design_settings();
std::vector<Setting> technology_settings();

}  // namespace hardwire
