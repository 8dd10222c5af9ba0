#include "models/chat/jinja.h"

#include <fmt/core.h>

#include "models/chat/jinja_evaluate.h"
#include "models/support/error.h"
#include "models/support/unicode.h"

namespace hardwire::jinja {
namespace {

[[noreturn]] void report(const std::string& source, const Failure& failure) {
  throw InputError(fmt::format("{}, line {}: {}", source, failure.line, shortened(failure.what())),
                   "write the conversation out yourself and give it as a plain prompt");
}

}  // namespace

Template::Template(std::string_view text, std::string source) : source_(std::move(source)) {
  require_utf8(text, source_);
  try {
    root_ = std::make_shared<Node>(parse(lex(text)));
  } catch (const Failure& failure) {
    report(source_, failure);
  }
}

TaintedText Template::render(const Fields& variables, size_t max_steps) const {
  try {
    return evaluate(*root_, variables, max_steps);
  } catch (const Failure& failure) {
    report(source_, failure);
  }
}

}  // namespace hardwire::jinja
