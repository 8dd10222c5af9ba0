// A GGUF file's keys as a config.json. A key of the architecture that is set and not implemented is refused by name.
#pragma once

#include "models/checkpoint/gguf_architectures.h"

namespace hardwire {

Json gguf_config(const GgufParts& parts);

}  // namespace hardwire
