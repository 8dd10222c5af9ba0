// What a reader must implement to run an image. The manifest lists it, so that an older reader refuses by name an image
// that it would misread, and still opens every image that needs nothing new.
#pragma once

#include <set>
#include <string>

#include "models/isa/program.h"

namespace hardwire {

// Such as "op:rope", "state:key_value", "memory:rom" and "shared_constants".
std::set<std::string> required_features(const Program& program);

std::set<std::string> supported_features();

}  // namespace hardwire
