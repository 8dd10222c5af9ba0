// The operators of a template's expressions.
#pragma once

#include <string>
#include <string_view>

#include "models/chat/jinja_value.h"

namespace hardwire::jinja {

// Any operator but `and` and `or`.
Value apply_operator(std::string_view symbol, const Value& left, const Value& right);

// Both are undefined where the object has no such part.
Value attribute(const Value& object, const std::string& name);
Value element(const Value& object, const Value& index);

// A bound that is left out is none.
Value slice(const Value& object, const Value& start, const Value& stop, const Value& step);

}  // namespace hardwire::jinja
