#include "models/chat/jinja_value.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "models/support/unicode.h"

namespace hardwire::jinja {
namespace {

using enum Value::Type;

constexpr size_t kBuildCost = 2;  // Building a byte is charged as reading two, which bounds a template's memory.

struct Meter {
  size_t max_steps = SIZE_MAX, charged_bytes = 0;
};
thread_local Meter meter;

// A search compares the size of every name, and the bytes of some.
void charge_search(const Fields& fields, std::string_view name) { charge((fields.size() + 1) * (name.size() + 4)); }

const std::string& name_of(const Fields::value_type& field) { return field.first.bytes(); }

std::string_view type_name(Value::Type type) {
  constexpr std::array kNames = {"undefined", "none",        "a boolean", "an integer",  "a string",
                                 "a list",    "a generator", "a mapping", "a namespace", "a function"};
  return kNames.at(static_cast<size_t>(type));
}

void refuse_to_hold_namespace(const Value& item) {
  if (item.is(kNamespace)) unsupported("a namespace inside another value");
}

}  // namespace

void unsupported(std::string_view construct, int line) {
  throw Failure(fmt::format("{} is not supported", construct), line);
}

void check_size(size_t bytes) {
  if (bytes > kMaxBytes) throw Failure(fmt::format("a text or value grows beyond {} MiB", kMaxBytes >> 20));
}

StepLimit::StepLimit(size_t steps) { meter = {.max_steps = steps}; }
StepLimit::~StepLimit() { meter = {}; }

void charge(size_t bytes) {
  meter.charged_bytes += bytes;
  if (meter.charged_bytes / kItemBytes <= meter.max_steps) return;
  throw Failure(fmt::format("the template takes more than {} steps", meter.max_steps));
}

const Value* find(const Fields& fields, std::string_view name) {
  charge_search(fields, name);
  const auto found = std::ranges::find(fields, name, name_of);
  return found == fields.end() ? nullptr : &found->second;
}

void assign(Fields& fields, const TaintedText& name, Value value) {
  charge_search(fields, name.bytes());
  const auto found = std::ranges::find(fields, name.bytes(), name_of);
  if (found == fields.end()) {
    fields.emplace_back(name, std::move(value));
  } else {
    found->second = std::move(value);
  }
}

Value::Value(TaintedText text, Type type) : type_(type), bytes_(text.size()) {
  check_size(bytes_);
  charge(kBuildCost * (kItemBytes + bytes_));
  contents_ = std::make_shared<TaintedText>(std::move(text));
}

Value::Value(List items, Type type) : type_(type) {
  for (const Value& item : items) hold(item);
  contents_ = std::make_shared<List>(std::move(items));
}

Value::Value(Fields fields, Type type) : type_(type) {
  for (const auto& [name, item] : fields) {
    bytes_ += name.size();
    charge(kBuildCost * name.size());
    hold(item);
  }
  contents_ = std::make_shared<Fields>(std::move(fields));
}

void Value::hold(const Value& item) {
  charge(kBuildCost * kItemBytes);
  refuse_to_hold_namespace(item);
  check_size(bytes_ += kItemBytes + item.bytes_);
  nesting_ = std::max(nesting_, item.nesting_ + 1);
  if (nesting_ > kMaxNesting) throw Failure(fmt::format("a value nests more than {} levels deep", kMaxNesting));
}

void Value::fail_as(std::string_view expected) const {
  if (is(kUndefined)) throw Failure(fmt::format("`{}` is undefined", shared<TaintedText>().bytes()));
  throw Failure(fmt::format("expected {}, but found {}", expected, type_name(type_)));
}

int64_t Value::integer() const {
  if (!is_number()) fail_as("an integer");
  return std::get<int64_t>(contents_);
}

const TaintedText& Value::text() const {
  if (!is(kString)) fail_as("a string");
  charge(bytes_);
  return shared<TaintedText>();
}

const List& Value::list() const {
  if (!is(kList)) fail_as("a list");
  return shared<List>();
}

const Fields& Value::fields() const {
  if (!has_fields()) fail_as("a mapping");
  return shared<Fields>();
}

const std::string& Value::function() const {
  if (is(kUndefined)) unsupported(fmt::format("the function `{}`", shared<TaintedText>().bytes()));
  if (!is(kFunction)) fail_as("a function");
  return shared<TaintedText>().bytes();
}

void Value::set_field(const std::string& name, Value value) const {
  if (!is(kNamespace)) fail_as("a namespace");
  refuse_to_hold_namespace(value);
  assign(shared<Fields>(), name, std::move(value));
}

bool Value::truthy() const {
  if (is_number()) return integer() != 0;
  if (is(kString) || is(kList) || is(kMapping)) return bytes_ > 0;
  return !is(kUndefined) && !is(kNone);
}

TaintedText Value::printed() const {
  switch (type_) {
    case kUndefined: return "";
    case kNone: return "None";
    case kBoolean: return truthy() ? "True" : "False";
    case kInteger: return std::to_string(integer());
    case kString: return text();
    default: unsupported(fmt::format("printing {}", type_name(type_)));
  }
}

List Value::items() const {
  if (is(kList) || is(kGenerator)) {
    charge(kItemBytes * shared<List>().size());
    return shared<List>();
  }
  List items;
  if (is(kString)) {
    for_each_character(string(), [&](std::string_view character) {
      check_size(items.size() * kItemBytes);
      items.emplace_back(shared<TaintedText>().slice(character));
    });
  } else if (is(kMapping)) {
    for (const auto& field : fields()) items.emplace_back(field.first);
  } else if (!is(kUndefined)) {
    fail_as("a list, a mapping or a string");
  }
  return items;
}

bool Value::operator==(const Value& other) const {
  charge();
  if (is_number() && other.is_number()) return integer() == other.integer();
  if (type_ != other.type_) return false;
  switch (type_) {
    case kUndefined:
    case kNone: return true;
    case kString: return bytes_ == other.bytes_ && string() == other.string();
    case kFunction: return shared<TaintedText>().bytes() == other.shared<TaintedText>().bytes();
    case kList: return list() == other.list();
    case kMapping:
      return fields().size() == other.fields().size() && std::ranges::all_of(fields(), [&](const auto& field) {
               const Value* counterpart = find(other.fields(), name_of(field));
               return counterpart && *counterpart == field.second;
             });
    default: return contents_ == other.contents_;
  }
}

}  // namespace hardwire::jinja
