// How a mixture's router turns its logits into a choice of experts, and their weights.
#pragma once

namespace hardwire {

struct Router {
  bool sigmoid = false;    // An expert's score is the sigmoid of its logit, and not its share of a softmax.
  bool normalize = false;  // The chosen experts' weights sum to 1.
  // The experts form equal groups, and only those of the best groups can be chosen.
  int groups = 1, kept_groups = 1;

  bool operator==(const Router&) const = default;
};

}  // namespace hardwire
