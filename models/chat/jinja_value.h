// The values of a template, which behave as Python's do.
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "models/tokenizer/tainted_text.h"

namespace hardwire::jinja {

// Templates are untrusted, so everything that a template can make grow has a limit.
inline constexpr size_t kMaxTemplateBytes = size_t{1} << 20;
inline constexpr size_t kMaxSteps = 20'000'000;
inline constexpr int kMaxNesting = 200;
inline constexpr size_t kMaxBytes = size_t{32} << 20;
inline constexpr size_t kItemBytes = 64;      // Each item of a list or mapping counts this much towards kMaxBytes.
inline constexpr size_t kCharacterCost = 16;  // Decoding a character is charged as reading this many bytes.

// An error in a template. If the thrower does not know the line, the evaluator fills it in.
struct Failure : std::runtime_error {
  explicit Failure(const std::string& message, int at_line = 0) : std::runtime_error(message), line(at_line) {}
  int line;
};

[[noreturn]] void unsupported(std::string_view construct, int line = 0);
void check_size(size_t bytes);

// While a StepLimit lives, it bounds the calling thread's work. A step is one node of the tree, or kItemBytes of data.
// Values charge steps when they are built, read, listed, searched and compared, so every filter and method is covered.
class StepLimit {
 public:
  explicit StepLimit(size_t steps);
  ~StepLimit();
  StepLimit(const StepLimit&) = delete;
  StepLimit& operator=(const StepLimit&) = delete;
};

// Charges the thread's StepLimit, if it has one.
void charge(size_t bytes = kItemBytes);

class Value;
using List = std::vector<Value>;
using Fields = std::vector<std::pair<TaintedText, Value>>;  // In the order written.

// Null if there is no such field.
const Value* find(const Fields& fields, std::string_view name);
void assign(Fields& fields, const TaintedText& name, Value value);

// Copies share their contents. Only a namespace is mutable, and no value may contain a namespace, so there are no
// cycles.
class Value {
 public:
  // Filters such as `select` return a generator: a list that has no length and is true even when empty.
  enum class Type {
    kUndefined,
    kNone,
    kBoolean,
    kInteger,
    kString,
    kList,
    kGenerator,
    kMapping,
    kNamespace,
    kFunction
  };

  Value() = default;  // None.
  template <std::integral Number>
  Value(Number number)
      : type_(std::same_as<Number, bool> ? Type::kBoolean : Type::kInteger), contents_(static_cast<int64_t>(number)) {}
  Value(TaintedText text, Type type = Type::kString);  // For kFunction and kUndefined, `text` is the name.
  Value(std::string text, Type type = Type::kString) : Value(TaintedText(std::move(text)), type) {}
  Value(List items, Type type = Type::kList);
  Value(Fields fields, Type type = Type::kMapping);

  Type type() const { return type_; }
  bool is(Type type) const { return type_ == type; }
  bool is_number() const { return is(Type::kInteger) || is(Type::kBoolean); }
  bool has_fields() const { return is(Type::kMapping) || is(Type::kNamespace); }

  // Each accessor throws a Failure for a value of another type.
  int64_t integer() const;
  const TaintedText& text() const;                              // Charges for one pass over the text.
  const std::string& string() const { return text().bytes(); }  // Drops the taint: never build output from it.
  const List& list() const;
  const Fields& fields() const;
  const std::string& function() const;
  void set_field(const std::string& name, Value value) const;
  [[noreturn]] void fail_as(std::string_view expected) const;

  bool truthy() const;
  TaintedText printed() const;
  List items() const;  // What a loop visits.
  bool operator==(const Value& other) const;

  size_t bytes() const { return bytes_; }  // Including nested values.

 private:
  void hold(const Value& item);
  template <typename Contents>
  Contents& shared() const {
    return *std::get<std::shared_ptr<Contents>>(contents_);
  }

  Type type_ = Type::kNone;
  int nesting_ = 0;
  size_t bytes_ = 0;
  std::variant<int64_t, std::shared_ptr<TaintedText>, std::shared_ptr<List>, std::shared_ptr<Fields>> contents_;
};

inline Value undefined(std::string name) { return {std::move(name), Value::Type::kUndefined}; }

}  // namespace hardwire::jinja
