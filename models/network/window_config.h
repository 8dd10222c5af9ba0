// Each layer's sliding window, from a config's sliding_window and layer_types.
#pragma once

#include <functional>

#include "models/network/shape.h"
#include "models/support/fields.h"

namespace hardwire {

// The key sliding_window: `default_window` if the key is absent, and 0 if it is null.
int read_window(const Fields& config, int default_window);

// Gives `window` to the layers that layer_types marks as sliding. Without layer_types, `slides` chooses the layers.
void read_layer_windows(const Fields& config, int window, const std::function<bool(int layer)>& slides,
                        NetworkShape& shape);

// For a family whose layers all have the same window, whatever layer_types says. Other layer_types are refused.
void read_uniform_window(const Fields& config, int window, NetworkShape& shape);

// For a family with full attention only. Call it after read_rope, since YaRN lengthens the context.
void read_no_window(const Fields& config, NetworkShape& shape);

}  // namespace hardwire
