#include "models/chat/jinja_evaluate.h"

#include <fmt/core.h>

#include <ranges>

#include "models/chat/jinja_builtins.h"
#include "models/chat/jinja_operators.h"

namespace hardwire::jinja {
namespace {

using enum Node::Kind;
using Type = Value::Type;

Value loop_state(const List& items, size_t index) {
  const bool last = index + 1 == items.size();
  return Fields{{"index", index + 1},
                {"index0", index},
                {"revindex", items.size() - index},
                {"revindex0", items.size() - index - 1},
                {"first", index == 0},
                {"last", last},
                {"length", items.size()},
                {"depth", 1},
                {"depth0", 0},
                {"previtem", index == 0 ? undefined("previtem") : items[index - 1]},
                {"nextitem", last ? undefined("nextitem") : items[index + 1]}};
}

class Evaluator {
 public:
  explicit Evaluator(const Fields& variables) : scopes_(1, variables) {}

  TaintedText run(const Node& root) {
    try {
      execute(root);
    } catch (const Failure& failure) {
      throw Failure(failure.what(), line_);
    }
    return std::move(output_);
  }

 private:
  enum class Control { kNext, kBreakLoop, kContinueLoop };

  Control execute(const Node& node) {
    charge();
    const std::vector<Node>& parts = node.children;
    switch (node.kind) {
      case kSequence:
        for (const Node& statement : parts) {
          if (const Control control = execute(statement); control != Control::kNext) return control;
        }
        break;
      case kPrint: check_size((output_ += value_of(parts[0]).printed()).size()); break;
      case kIf:
        for (size_t i = 0; i < parts.size(); i += 2) {
          if (value_of(parts[i]).truthy()) return execute(parts[i + 1]);
        }
        break;
      case kFor: return loop(node);
      case kScope:
        scopes_.emplace_back();
        execute(parts[0]);
        scopes_.pop_back();
        break;
      case kSet: bind(parts[0], value_of(parts[1])); break;
      default: return node.kind == kBreak ? Control::kBreakLoop : Control::kContinueLoop;
    }
    return Control::kNext;
  }

  // Each iteration has its own scope, as in Jinja, so a variable set in the body does not reach the next iteration.
  Control loop(const Node& node) {
    const std::vector<Node>& parts = node.children;
    List items;
    for (const Value& item : value_of(parts[1]).items()) {
      scopes_.emplace_back();
      bind(parts[0], item);
      if (value_of(parts[2]).truthy()) items.push_back(item);
      scopes_.pop_back();
    }
    Control control = Control::kNext;
    for (size_t i = 0; i < items.size() && control != Control::kBreakLoop; ++i) {
      scopes_.emplace_back().emplace_back("loop", loop_state(items, i));
      bind(parts[0], items[i]);
      control = execute(parts[3]);
      scopes_.pop_back();
    }
    scopes_.emplace_back();
    control = items.empty() ? execute(parts[4]) : Control::kNext;
    scopes_.pop_back();
    return control;
  }

  void bind(const Node& target, const Value& value) {
    if (target.kind == kVariable) return assign(scopes_.back(), target.name, value);
    if (target.kind == kAttribute) return value_of(target.children[0]).set_field(target.name, value);
    const List items = value.items();
    if (items.size() != target.children.size()) {
      throw Failure(fmt::format("cannot unpack {} values into {} names", items.size(), target.children.size()));
    }
    for (size_t i = 0; i < items.size(); ++i) bind(target.children[i], items[i]);
  }

  Value variable(const std::string& name) const {
    for (const Fields& scope : std::views::reverse(scopes_)) {
      if (const Value* value = find(scope, name)) return *value;
    }
    return is_function(name) ? Value(name, Type::kFunction) : undefined(name);
  }

  Value value_of(const Node& node) {
    charge();
    line_ = node.line;
    const std::vector<Node>& parts = node.children;
    switch (node.kind) {
      case kLiteral: return node.literal;
      case kVariable: return variable(node.name);
      case kNot: return !value_of(parts[0]).truthy();
      case kConditional: return value_of(parts[value_of(parts[1]).truthy() ? 0 : 2]);
      case kLogic: {
        const Value left = value_of(parts[0]);
        return left.truthy() == (node.name == "or") ? left : value_of(parts[1]);
      }
      case kCall:
      case kMethod:
      case kFilter:
      case kTest: return call(node);
      default: return combine(node);
    }
  }

  // An expression that needs the values of all its children.
  Value combine(const Node& node) {
    List values;
    values.reserve(node.children.size());
    for (const Node& child : node.children) values.push_back(value_of(child));
    line_ = node.line;
    switch (node.kind) {
      case kList: return values;
      case kMapping: {
        Fields fields;
        for (size_t i = 0; i < values.size(); i += 2) assign(fields, values[i].text(), values[i + 1]);
        return fields;
      }
      case kAttribute: return attribute(values[0], node.name);
      case kIndex: return element(values[0], values[1]);
      case kSlice: return slice(values[0], values[1], values[2], values[3]);
      default: return apply_operator(node.name, values[0], values[1]);
    }
  }

  Value call(const Node& node) {
    const Value subject = value_of(node.children[0]);
    Call call{node.kind == kCall ? subject.function() : node.name};
    for (size_t i = 1; i < node.children.size(); ++i) {
      const Node& argument = node.children[i];
      if (argument.kind == kKeyword) {
        assign(call.keywords, argument.name, value_of(argument.children[0]));
      } else {
        call.positional.push_back(value_of(argument));
      }
    }
    line_ = node.line;
    if (node.kind == kCall) return call_function(call);
    if (node.kind == kTest) return apply_test(subject, call);
    return node.kind == kMethod ? call_method(subject, call) : apply_filter(subject, call);
  }

  std::vector<Fields> scopes_;
  TaintedText output_;
  int line_ = 1;
};

}  // namespace

TaintedText evaluate(const Node& root, const Fields& variables, size_t max_steps) {
  const StepLimit limit(max_steps);
  return Evaluator(variables).run(root);
}

}  // namespace hardwire::jinja
