// The text model inside a multimodal model's config.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/support/fields.h"

namespace hardwire {

// The nested `text_config`, with what it inherits from the whole. Nothing if the config is not of a multimodal type
// whose text runs as in the text model alone.
std::optional<Json> text_config_of(const Fields& config);

// How the names of the tensors start that only images and sound pass through.
std::vector<std::string> other_modalities();

}  // namespace hardwire
