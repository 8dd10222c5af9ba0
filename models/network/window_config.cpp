#include "models/network/window_config.h"

#include <algorithm>

#include "models/network/config.h"
#include "models/network/rope_config.h"

namespace hardwire {

int read_window(const Fields& config, int default_window) {
  return config.integer("sliding_window", 1, kMaxPositions, config.mentions("sliding_window") ? 0 : default_window);
}

void read_layer_windows(const Fields& config, int window, const std::function<bool(int layer)>& slides,
                        NetworkShape& shape) {
  const auto types = read_layer_names(config, "layer_types", shape.layers, {"full_attention", "sliding_attention"});
  shape.windows.resize(shape.layers);
  for (int layer = 0; layer < shape.layers; ++layer) {
    shape.windows[layer] = (types.empty() ? slides(layer) : types[layer] == "sliding_attention") ? window : 0;
  }
}

void read_uniform_window(const Fields& config, int window, NetworkShape& shape) {
  read_layer_windows(config, window, [](int) { return true; }, shape);
  if (std::ranges::min(shape.windows) != window) {
    config.refuse("layer_types", shape.family + " has its sliding window in every layer");
  }
}

// Given a window all the same, `transformers` attends to the whole prompt, and then its cache keeps only the window.
void read_no_window(const Fields& config, NetworkShape& shape) {
  if (config.is_set("sliding_window") && config.flag("use_sliding_window", true) &&
      read_window(config, 0) < shape.max_positions) {
    config.refuse("sliding_window", shape.family + " has no window, and transformers applies this one to replies only",
                  "set sliding_window to null, or set model_type to mistral to have the window throughout");
  }
  read_uniform_window(config, 0, shape);
}

}  // namespace hardwire
