// Opens a model of any family, with no MLIR in sight.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "models/checkpoint/model.h"

namespace hardwire {

// What a MODEL argument names, as find_model looks it up.
Model open_model(const std::string& spec, Need need = Need::kShape);

// The model that the text of a config.json describes, without a name or files. Errors name `source`.
Model parse_config(std::string_view text, const std::string& source);

// The sizes in a chip image's copy of its config. An older release may have passed over keys that are refused now,
// so the windows and RoPE need not be the chip's: the image's program has those.
NetworkShape parse_stored_config(std::string_view text, const std::string& source);

struct WeightCounts {
  int64_t parameters = 0;      // A tied or shared tensor counts once.
  int64_t macs_per_token = 0;  // Of all matrices that a token meets, with the active experts only.
};

// Builds the network's IR, and counts what the IR holds.
WeightCounts count_weights(const NetworkShape& shape);

}  // namespace hardwire
