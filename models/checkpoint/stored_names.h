// The other names and layouts under which `transformers` saves a network's tensors.
#pragma once

#include <string>
#include <vector>

#include "models/checkpoint/lazy_tensor.h"
#include "models/network/shape.h"

namespace hardwire {

// The name in a language model that stands alone. A base model is saved without "model.", and a multimodal model has
// its text model one level down.
std::string text_model_name(const std::string& stored);

// Whether the tensor has no part in the text model, like a vision encoder's.
bool is_unread(const NetworkShape& shape, const std::string& stored);

// Puts each expected tensor that is stored in another known way under its own name. The rest stay as they are.
void restore_names(const NetworkShape& shape, const std::vector<TensorShape>& expected, LazyTensors& tensors);

}  // namespace hardwire
