// RoPE's frequencies, from any of the ways in which a config spells them.
#pragma once

#include "models/network/shape.h"
#include "models/support/fields.h"

namespace hardwire {

inline constexpr int kMaxPositions = 1 << 30;

// What `transformers` assumes for a family where a key is absent.
struct RopeDefaults {
  double theta = 1e4;
  double partial_rotary_factor = 0;  // 0 for a family that always rotates whole heads.
  const char* scaling = "{}";        // As JSON.
  bool yarn_is_longrope = false;     // Phi 3's first configs named LongRoPE so.
};

// Sets the frequencies of a shape whose sizes have been read. A scaling may also set the score factor and the context.
void read_rope(const Fields& fields, const RopeDefaults& defaults, NetworkShape& shape);

// For a family whose sliding layers have a RoPE of their own.
void read_rope_by_layer_type(const Fields& fields, double theta, double local_theta, NetworkShape& shape);

// The RoPE's parameters, under whichever key the config has them.
Fields rope_section(const Fields& fields);

// The context that a model had before its RoPE was scaled.
int read_trained_positions(const Fields& fields, int max_positions);

// What DeepSeek multiplies whole scores by under a scaling.
double read_softmax_factor(const Fields& fields);

}  // namespace hardwire
