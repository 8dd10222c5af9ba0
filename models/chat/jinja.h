// An interpreter for the part of Jinja that chat templates use, set up as `transformers` sets up Jinja:
// trim_blocks, lstrip_blocks, loop controls and no escaping. docs/text.md lists the subset.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "models/chat/jinja_value.h"

namespace hardwire::jinja {

struct Node;

// The text keeps the taint of the variables, whatever the template does with them.
// Both steps throw an InputError that names `source`, the line, and the mistake or the unsupported construct.
class Template {
 public:
  Template(std::string_view text, std::string source);
  TaintedText render(const Fields& variables, size_t max_steps = kMaxSteps) const;

 private:
  std::string source_;
  std::shared_ptr<const Node> root_;
};

}  // namespace hardwire::jinja
