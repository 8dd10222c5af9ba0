// Reads a Hugging Face config.json as `transformers` does. What would change the result and is not implemented is
// refused by name.
#pragma once

#include <string>
#include <string_view>

#include "models/network/shape.h"

namespace hardwire {

struct Config {
  NetworkShape shape;
  std::string quantization;  // The method, such as "gptq", if the weights are already quantised.
  std::string weights_file;  // The file or index of weights, if the config names one.
  std::string description;   // A preset's one line about itself.
};

// Errors name `source`.
Config parse_config(std::string_view text, const std::string& source);

// The sizes in a chip image's copy of its config. The image's program has already settled the windows and RoPE, and
// was compiled without any key that parse_config refuses, so those keys are not read.
NetworkShape parse_stored_config(std::string_view text, const std::string& source);

// The text of the same config, but for a head that is a matrix of its own.
std::string with_untied_head(std::string_view text);

// Adds the stop ids of a generation_config.json.
void add_stop_ids(NetworkShape& shape, std::string_view text, const std::string& source);

}  // namespace hardwire
