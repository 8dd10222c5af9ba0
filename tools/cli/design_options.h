// The options that turn a MODEL into a design.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/image/image.h"
#include "tools/cli/command.h"

namespace hardwire {

Option model_argument(std::string& value);
Option design_argument(std::string& value);

// Where only a MODEL will do.
void refuse_image(const std::string& model);

class DesignOptions {
 public:
  Option arch_option();
  Option set_option();

  Architecture architecture() const;

  // A DESIGN argument: a chip image, or a model that is compiled from its shape into an image with no folder.
  Image open(const std::string& design) const;

 private:
  std::optional<std::string> arch_;
  std::vector<std::string> overrides_;
};

}  // namespace hardwire
