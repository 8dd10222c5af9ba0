// The functions, methods, filters and tests that a template can call. Any other name fails when rendering reaches it.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "models/chat/jinja_value.h"

namespace hardwire::jinja {

struct Call {
  std::string name;
  List positional;
  Fields keywords;

  // The arguments in the order of `parameters`, with None for an omitted argument. An extra argument is a Failure.
  List bind(std::initializer_list<std::string_view> parameters) const;
};

bool is_function(std::string_view name);
Value call_function(const Call& call);
Value call_method(const Value& object, const Call& call);
Value apply_filter(const Value& subject, const Call& call);
bool apply_test(const Value& subject, const Call& call);

}  // namespace hardwire::jinja
