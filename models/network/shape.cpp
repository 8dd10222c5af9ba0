#include "models/network/shape.h"

#include <fmt/core.h>

#include "models/support/error.h"

namespace hardwire {

void require_values(const NetworkShape& shape, const std::string& model) {
  if (shape.is_dense()) return;
  throw InputError(
      fmt::format("{} is a mixture of experts ({}), whose values are not implemented", model, shape.family),
      "time the model from its shape: `hardwire sim`, or `hardwire compile --weights none`");
}

}  // namespace hardwire
