#include "models/chat/jinja_operators.h"

#include <fmt/core.h>

#include <algorithm>
#include <compare>
#include <limits>

#include "models/support/unicode.h"

namespace hardwire::jinja {
namespace {

using enum Value::Type;

bool contains(const Value& whole, const Value& part) {
  if (whole.is(kString)) return find_text(whole.string(), part.string()) != std::string::npos;
  const List items = whole.items();
  return std::find(items.begin(), items.end(), part) != items.end();
}

std::strong_ordering order(const Value& left, const Value& right) {
  return left.is(kString) ? left.string() <=> right.string() : left.integer() <=> right.integer();
}

int64_t arithmetic(std::string_view symbol, int64_t left, int64_t right) {
  int64_t result = 0;
  bool overflows = false;
  if (symbol == "+") {
    overflows = __builtin_add_overflow(left, right, &result);
  } else if (symbol == "-") {
    overflows = __builtin_sub_overflow(left, right, &result);
  } else if (symbol == "*") {
    overflows = __builtin_mul_overflow(left, right, &result);
  } else {
    if (right == 0) throw Failure("division by zero");
    const int64_t rounds_down = left % right != 0 && (left < 0) != (right < 0);
    result = symbol == "%" ? left % right + rounds_down * right : left / right - rounds_down;
  }
  // INT64_MIN is excluded too, so that negation and division can never overflow.
  if (overflows || result == std::numeric_limits<int64_t>::min()) unsupported("an integer beyond 64 bits");
  return result;
}

TaintedText repeat(const TaintedText& text, int64_t times) {
  const size_t bytes = text.size() * std::clamp<int64_t>(times, 0, kMaxBytes + 1);
  check_size(bytes);
  TaintedText result = bytes > 0 ? text : TaintedText();
  while (result.size() < bytes)
    result += result.slice(std::string_view(result.bytes()).substr(0, bytes - result.size()));
  return result;
}

// The positions that a Python slice takes from a sequence of `size`.
template <typename Visitor>
void for_each_position(int64_t size, const Value& start, const Value& stop, const Value& step, const Visitor& visit) {
  const int64_t stride = step.is(kNone) ? 1 : std::clamp(step.integer(), -size - 1, size + 1);
  if (stride == 0) throw Failure("the step of a slice is zero");
  const int64_t low = stride > 0 ? 0 : -1, high = size + low;
  const auto position = [&](const Value& bound, int64_t otherwise) {
    return bound.is(kNone) ? otherwise : std::clamp(bound.integer() + (bound.integer() < 0 ? size : 0), low, high);
  };
  const int64_t end = position(stop, stride > 0 ? high : low);
  for (int64_t at = position(start, stride > 0 ? low : high); stride > 0 ? at < end : at > end; at += stride) visit(at);
}

std::vector<std::string_view> characters_of(std::string_view text) {
  charge(kCharacterCost * text.size());
  std::vector<std::string_view> characters;
  characters.reserve(text.size());
  for_each_character(text, [&](std::string_view character) { characters.push_back(character); });
  return characters;
}

template <typename Item>
const Item* item_at(const std::vector<Item>& items, int64_t index) {
  if (index < 0) index += std::ssize(items);
  return index >= 0 && index < std::ssize(items) ? &items[index] : nullptr;
}

}  // namespace

Value apply_operator(std::string_view symbol, const Value& left, const Value& right) {
  if (symbol == "==") return left == right;
  if (symbol == "!=") return left != right;
  if (symbol == "<") return std::is_lt(order(left, right));
  if (symbol == "<=") return std::is_lteq(order(left, right));
  if (symbol == ">") return std::is_gt(order(left, right));
  if (symbol == ">=") return std::is_gteq(order(left, right));
  if (symbol == "in") return contains(right, left);
  if (symbol == "~") return left.printed() + right.printed();
  if (symbol == "/" || symbol == "**") unsupported(fmt::format("the operator `{}`", symbol));
  if (symbol == "+" && left.is(kString)) return left.text() + right.text();
  if (symbol == "*" && left.is(kString)) return repeat(left.text(), right.integer());
  if (symbol == "%" && left.is(kString)) unsupported("formatting with `%`");
  if (symbol == "+" && left.is(kList)) {
    List items = left.list();
    items.insert(items.end(), right.list().begin(), right.list().end());
    return items;
  }
  return arithmetic(symbol, left.integer(), right.integer());
}

Value attribute(const Value& object, const std::string& name) {
  if (object.is(kUndefined)) object.fail_as("a mapping");
  const Value* field = object.has_fields() ? find(object.fields(), name) : nullptr;
  return field ? *field : undefined(name);
}

Value element(const Value& object, const Value& index) {
  if (index.is(kString)) return attribute(object, index.string());
  if (object.is(kUndefined)) object.fail_as("a list");
  if (object.is(kList) && index.is_number()) {
    if (const Value* item = item_at(object.list(), index.integer())) return *item;
  } else if (object.is(kString) && index.is_number()) {
    const TaintedText& text = object.text();
    const auto characters = characters_of(text.bytes());
    if (const std::string_view* character = item_at(characters, index.integer())) return text.slice(*character);
  }
  return undefined(fmt::format("item {}", index.printed().bytes()));
}

Value slice(const Value& object, const Value& start, const Value& stop, const Value& step) {
  if (object.is(kString)) {
    const TaintedText& whole = object.text();
    const auto characters = characters_of(whole.bytes());
    TaintedText text;
    for_each_position(std::ssize(characters), start, stop, step,
                      [&](int64_t at) { text += whole.slice(characters[at]); });
    return text;
  }
  List items;
  for_each_position(std::ssize(object.list()), start, stop, step,
                    [&](int64_t at) { items.push_back(object.list()[at]); });
  return items;
}

}  // namespace hardwire::jinja
