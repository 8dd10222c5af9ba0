// The filters of jinja_builtins.h.
#include <fmt/core.h>

#include <algorithm>

#include "models/chat/jinja_builtins.h"
#include "models/chat/jinja_operators.h"
#include "models/support/unicode.h"

namespace hardwire::jinja {
namespace {

using enum Value::Type;

std::string json_escaped(std::string_view text) {
  constexpr std::string_view kEscaped = "\"\\\b\f\n\r\t", kLetters = "\"\\bfnrt";
  std::string out;
  for (const char c : text) {
    if (const size_t known = kEscaped.find(c); known != std::string_view::npos) {
      out += {'\\', kLetters[known]};
    } else if (static_cast<unsigned char>(c) < ' ') {
      out += fmt::format("\\u{:04x}", static_cast<int>(c));
    } else {
      out += c;
    }
  }
  return out;
}

void write_json_string(const TaintedText& text, TaintedText& out) {
  charge(kCharacterCost * text.size());
  out += "\"";
  for (std::string_view rest = text.bytes(); !rest.empty();) {
    const std::string_view run = text.opening_run(rest);
    out += {json_escaped(run), text.is_tainted(run)};
    rest.remove_prefix(run.size());
  }
  out += "\"";
}

// As Python's json.dumps writes it, with ensure_ascii off.
void write_json(const Value& value, const Value& indent, size_t depth, TaintedText& out) {
  charge();
  if (value.is(kString)) return write_json_string(value.text(), out);
  if (value.is(kNone) || value.is_number()) {
    out += value.is(kInteger) ? value.printed() : value.is(kNone) ? "null" : value.truthy() ? "true" : "false";
    return;
  }
  const auto new_line = [&](size_t level) {
    if (indent.is(kNone)) return;
    const size_t spaces = level * std::clamp<int64_t>(indent.integer(), 0, kMaxBytes);
    check_size(out.size() + spaces);
    out += "\n" + std::string(spaces, ' ');
  };
  const bool is_mapping = value.is(kMapping);
  const size_t size = is_mapping ? value.fields().size() : value.list().size();
  out += is_mapping ? "{" : "[";
  for (size_t i = 0; i < size; ++i) {
    if (i > 0) out += indent.is(kNone) ? ", " : ",";
    new_line(depth + 1);
    if (is_mapping) {
      write_json_string(value.fields()[i].first, out);
      out += ": ";
    }
    write_json(is_mapping ? value.fields()[i].second : value.list()[i], indent, depth + 1, out);
  }
  if (size > 0) new_line(depth);
  out += is_mapping ? "}" : "]";
}

size_t length(const Value& value) {
  if (value.is(kUndefined)) return 0;
  if (value.is(kMapping)) return value.fields().size();
  if (!value.is(kString)) return value.list().size();
  charge(kCharacterCost * value.bytes());
  size_t characters = 0;
  for_each_character(value.string(), [&](std::string_view) { ++characters; });
  return characters;
}

// The part of `item` at a dotted path, such as "function.name".
Value part_at(Value item, const Value& path) {
  if (!path.is(kString)) return element(item, path);
  for (const Value& name : call_method(path, {"split", List(1, std::string("."))}).items()) item = element(item, name);
  return item;
}

// The nested call in a filter such as select('equalto', 1): its name is argument `first`, and its arguments follow.
Call inner_call(const Call& call, size_t first) {
  if (call.positional.size() <= first) throw Failure(fmt::format("`{}` needs more arguments", call.name));
  charge(kItemBytes * call.positional.size());
  for (const auto& keyword : call.keywords) charge(kItemBytes + keyword.first.size());
  return {call.positional[first].string(), List(call.positional.begin() + first + 1, call.positional.end()),
          call.keywords};
}

// select, reject, selectattr and rejectattr.
Value select(const Value& subject, const Call& call) {
  const size_t paths = call.name.ends_with("attr") ? 1 : 0;
  if (call.positional.size() < paths) throw Failure(fmt::format("`{}` needs an attribute", call.name));
  List kept;
  for (const Value& item : subject.truthy() ? subject.items() : List()) {
    const Value tested = paths == 1 ? part_at(item, call.positional[0]) : item;
    const bool passes = call.positional.size() == paths ? tested.truthy() : apply_test(tested, inner_call(call, paths));
    if (passes == call.name.starts_with("select")) kept.push_back(item);
  }
  return {kept, kGenerator};
}

Value map(const Value& subject, const Call& call) {
  List results;
  size_t bytes = 0;
  for (const Value& item : subject.truthy() ? subject.items() : List()) {
    if (call.positional.empty()) {
      results.push_back(part_at(item, call.bind({"attribute"})[0]));
    } else {
      const Call filter = inner_call(call, 0);
      if (filter.name == call.name) unsupported("`map` of `map`");
      results.push_back(apply_filter(item, filter));
    }
    check_size(bytes += results.back().bytes());
  }
  return {results, kGenerator};
}

Value apply_plain_filter(const Value& subject, const std::string& name) {
  if (name == "length" || name == "count") return length(subject);
  if (name == "string") return subject.printed();
  if (name == "list") return subject.items();
  if (name == "items") return {subject.is(kUndefined) ? List() : call_method(subject, {name}).list(), kGenerator};
  if (name == "first" || name == "last") {
    return element(subject.is(kList) ? subject : Value(subject.items()), name == "first" ? 0 : -1);
  }
  if (name == "reverse") {
    if (subject.is(kString)) return slice(subject, {}, {}, -1);
    return {slice(subject.items(), {}, {}, -1).list(), kGenerator};
  }
  unsupported(fmt::format("the filter `{}`", name));
}

}  // namespace

Value apply_filter(const Value& subject, const Call& call) {
  const std::string& name = call.name;
  if (name == "select" || name == "reject" || name == "selectattr" || name == "rejectattr") {
    return select(subject, call);
  }
  if (name == "map") return map(subject, call);
  if (name == "trim") return call_method(subject.printed(), {"strip", call.bind({"chars"})});
  if (name == "upper" || name == "lower" || name == "capitalize" || name == "replace") {
    return call_method(subject.printed(), call);
  }
  if (name == "join") {
    const Value separator = call.bind({"d"})[0];
    return call_method(separator.is(kNone) ? "" : separator.printed(), {name, List(1, subject)});
  }
  if (name == "default" || name == "d") {
    const List arguments = call.bind({"default_value", "boolean"});
    if (!subject.is(kUndefined) && (subject.truthy() || !arguments[1].truthy())) return subject;
    return call.positional.empty() && !find(call.keywords, "default_value") ? Value(std::string()) : arguments[0];
  }
  if (name == "tojson") {
    const List arguments = call.bind({"ensure_ascii", "indent"});
    if (arguments[0].truthy()) unsupported("`tojson` with ensure_ascii");
    TaintedText text;
    write_json(subject, arguments[1], 0, text);
    return text;
  }
  Value result = apply_plain_filter(subject, name);
  call.bind({});
  return result;
}

}  // namespace hardwire::jinja
