// Runs a parsed template.
#pragma once

#include "models/chat/jinja_parser.h"

namespace hardwire::jinja {

TaintedText evaluate(const Node& root, const Fields& variables, size_t max_steps);

}  // namespace hardwire::jinja
