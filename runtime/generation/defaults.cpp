#include "runtime/generation/defaults.h"

namespace hardwire {

void apply_generation_defaults(const Design& design, const GenerationConfig& config, bool ignore_eos,
                               Request& request) {
  if (!ignore_eos) request.stop_ids = config.stop_ids(design.model.stop_ids, design.program.vocabulary);
  stop_at_context(design, request);
}

}  // namespace hardwire
