// The short check against the float model with which compile ends.
#pragma once

#include "models/checkpoint/model.h"
#include "models/image/image.h"

namespace hardwire {

// Runs a built-in passage that no quantiser has seen. 0 threads takes all cores.
AccuracyCheck check_accuracy(const Image& image, const Model& model, int threads = 0);

}  // namespace hardwire
