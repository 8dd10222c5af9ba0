// Undoes what llama.cpp's converter did to a checkpoint's tensors.
#pragma once

#include "models/checkpoint/gguf_architectures.h"
#include "models/checkpoint/lazy_tensor.h"

namespace hardwire {

// The weights under their names in `transformers` 5, and in its layouts. `config` is from gguf_config, and `parts` must
// outlive the result. A tensor that is not known is refused by name.
LazyTensors gguf_tensors(const GgufParts& parts, const Json& config);

}  // namespace hardwire
