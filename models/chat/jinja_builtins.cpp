// Functions, methods and tests.
#include "models/chat/jinja_builtins.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <ctime>

#include "models/chat/jinja_lexer.h"
#include "models/chat/jinja_operators.h"
#include "models/support/unicode.h"

namespace hardwire::jinja {
namespace {

using enum Value::Type;

constexpr size_t kMaxDateBytes = 1024;

Value range(const Call& call) {
  const List bounds = call.bind({"start", "stop", "step"});
  const bool has_start = !bounds[1].is(kNone);
  const int64_t stop = bounds[has_start ? 1 : 0].integer();
  const int64_t step = bounds[2].is(kNone) ? 1 : bounds[2].integer();
  if (step == 0) throw Failure("the step of a range is zero");
  List numbers;
  for (int64_t at = has_start ? bounds[0].integer() : 0; step > 0 ? at < stop : at > stop;) {
    charge();
    numbers.emplace_back(at);
    check_size(numbers.size() * kItemBytes);
    if (__builtin_add_overflow(at, step, &at)) break;
  }
  return numbers;
}

TaintedText strftime_now(const TaintedText& source) {
  const std::string& format = source.bytes();
  charge(kMaxDateBytes);
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  localtime_r(&now, &local);
  std::array<char, kMaxDateBytes> text{};
  const size_t size = std::strftime(text.data(), text.size(), format.c_str(), &local);
  if (size == 0 && !format.empty()) unsupported(fmt::format("a date of over {} bytes", text.size()));
  return {std::string(text.data(), size), source.is_tainted(format)};
}

TaintedText strip(const TaintedText& whole, const Call& call) {
  std::string_view text = whole.bytes();
  const Value unwanted = call.bind({"chars"})[0];
  const auto is_unwanted = [&](std::string_view character) {
    charge(kCharacterCost);
    return unwanted.is(kNone) ? is_python_space(character) : unwanted.string().find(character) != std::string::npos;
  };
  if (call.name != "rstrip") text = strip_front(text, is_unwanted);
  if (call.name != "lstrip") text = strip_back(text, is_unwanted);
  return whole.slice(text);
}

// With no separator, runs of white space separate and no part is empty.
List split(const TaintedText& whole, const Value& separator, const Value& most_cuts) {
  std::string_view text = whole.bytes();
  const bool on_space = separator.is(kNone);
  if (!on_space && separator.string().empty()) throw Failure("the separator is empty");
  const auto is_solid = [](std::string_view character) { return !is_python_space(character); };
  if (on_space) charge(kCharacterCost * text.size());
  List parts;
  while (true) {
    if (on_space) text = strip_front(text, is_python_space);
    if (on_space && text.empty()) return parts;
    size_t end = on_space ? text.size() - strip_front(text, is_solid).size() : find_text(text, separator.string());
    if (most_cuts == Value(parts.size())) end = text.size();
    parts.emplace_back(whole.slice(text.substr(0, end)));
    check_size(parts.size() * kItemBytes);
    if (end >= text.size()) return parts;
    text.remove_prefix(end + (on_space ? 0 : separator.string().size()));
  }
}

TaintedText join_printed(const TaintedText& separator, const List& items) {
  TaintedText text;
  for (const Value& item : items) {
    if (&item != items.data()) text += separator;
    check_size((text += item.printed()).size());
  }
  return text;
}

TaintedText change_case(TaintedText text, const std::string& method) {
  charge(kCharacterCost * text.size());
  bool in_word = false, is_first = true;
  text.transform([&](char c) {
    if (c & 0x80) unsupported(fmt::format("`{}` beyond ASCII", method));
    const bool is_upper = method == "upper" || (method == "title" && !in_word) || (method == "capitalize" && is_first);
    in_word = std::isalpha(c) != 0;
    is_first = false;
    return static_cast<char>(is_upper ? std::toupper(c) : std::tolower(c));
  });
  return text;
}

Value call_string_method(const TaintedText& text, const Call& call) {
  const std::string& name = call.name;
  if (name == "strip" || name == "lstrip" || name == "rstrip") return strip(text, call);
  if (name == "join") return join_printed(text, call.bind({"iterable"})[0].items());
  if (name == "split") {
    const List arguments = call.bind({"sep", "maxsplit"});
    return split(text, arguments[0], arguments[1]);
  }
  if (name == "replace") {
    const List arguments = call.bind({"old", "new", "count"});
    return join_printed(arguments[1].text(), split(text, arguments[0].string(), arguments[2]));
  }
  if (name == "startswith" || name == "endswith") {
    const Value affix = call.bind({"affix"})[0];
    return std::ranges::any_of(affix.is(kList) ? affix.items() : List(1, affix), [&](const Value& each) {
      return name == "startswith" ? text.bytes().starts_with(each.string()) : text.bytes().ends_with(each.string());
    });
  }
  if (name == "upper" || name == "lower" || name == "title" || name == "capitalize") {
    call.bind({});
    return change_case(text, name);
  }
  unsupported(fmt::format("the method `{}`", name));
}

Value call_mapping_method(const Fields& fields, const Call& call) {
  const std::string& name = call.name;
  if (name == "get") {
    const List arguments = call.bind({"key", "default"});
    const Value* found = arguments[0].is(kString) ? find(fields, arguments[0].string()) : nullptr;
    return found ? *found : arguments[1];
  }
  if (name != "items" && name != "keys" && name != "values") unsupported(fmt::format("the method `{}`", name));
  call.bind({});
  List parts;
  parts.reserve(fields.size());
  for (const auto& [key, value] : fields) {
    parts.push_back(name == "keys" ? Value(key) : name == "values" ? value : Value(List{key, value}));
  }
  return parts;
}

}  // namespace

List Call::bind(std::initializer_list<std::string_view> parameters) const {
  if (positional.size() > parameters.size()) {
    unsupported(fmt::format("`{}` with {} arguments", name, positional.size()));
  }
  List arguments = positional;
  arguments.resize(parameters.size());
  for (const auto& [keyword, value] : keywords) {
    const auto* parameter = std::ranges::find(parameters, keyword.bytes());
    if (parameter == parameters.end()) unsupported(fmt::format("the argument `{}` of `{}`", keyword.bytes(), name));
    arguments[parameter - parameters.begin()] = value;
  }
  return arguments;
}

bool is_function(std::string_view name) {
  return name == "namespace" || name == "range" || name == "raise_exception" || name == "strftime_now";
}

Value call_function(const Call& call) {
  if (call.name == "range") return range(call);
  if (call.name == "strftime_now") return strftime_now(call.bind({"format"})[0].text());
  if (call.name == "raise_exception") {
    throw Failure("the template rejects this conversation: " + call.bind({"message"})[0].printed().bytes());
  }
  if (!call.positional.empty()) unsupported("`namespace` with an unnamed argument");
  return {call.keywords, kNamespace};
}

Value call_method(const Value& object, const Call& call) {
  if (object.is(kString)) return call_string_method(object.text(), call);
  if (object.is(kMapping)) return call_mapping_method(object.fields(), call);
  object.fail_as(fmt::format("a string or a mapping for the method `{}`", call.name));
}

bool apply_test(const Value& subject, const Call& call) {
  const std::string& name = call.name;
  const auto compare = [&](std::string_view symbol) {
    return apply_operator(symbol, subject, call.bind({"other"})[0]).truthy();
  };
  if (name == "equalto" || name == "eq" || name == "==") return compare("==");
  if (name == "ne" || name == "!=") return compare("!=");
  if (name == "in") return compare("in");

  const bool is_sequence = subject.is(kString) || subject.is(kList) || subject.is(kMapping) || subject.is(kUndefined);
  const std::initializer_list<std::pair<std::string_view, bool>> answers = {
      {"defined", !subject.is(kUndefined)},
      {"undefined", subject.is(kUndefined)},
      {"none", subject.is(kNone)},
      {"boolean", subject.is(kBoolean)},
      {"true", subject.is(kBoolean) && subject.truthy()},
      {"false", subject.is(kBoolean) && !subject.truthy()},
      {"integer", subject.is(kInteger)},
      {"number", subject.is_number()},
      {"string", subject.is(kString)},
      {"mapping", subject.is(kMapping)},
      {"sequence", is_sequence},
      {"iterable", is_sequence || subject.is(kGenerator)}};
  const auto* answer = std::ranges::find_if(answers, [&](const auto& each) { return each.first == name; });
  if (answer == answers.end() && name != "odd" && name != "even") unsupported(fmt::format("the test `{}`", name));
  call.bind({});
  return answer != answers.end() ? answer->second : (subject.integer() % 2 == 0) == (name == "even");
}

}  // namespace hardwire::jinja
