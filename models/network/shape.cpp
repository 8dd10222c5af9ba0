#include "models/network/shape.h"

#include <fmt/core.h>

#include "models/support/error.h"

namespace hardwire {

void require_values(const NetworkShape& shape, const std::string& model) {
  if (shape.has_values()) return;
  throw InputError(
      fmt::format("{} ({}) has {}, whose values are not implemented", model, shape.family, shape.timed_only),
      "time the model from its shape: `hardwire sim`, or `hardwire compile --weights none`");
}

}  // namespace hardwire
