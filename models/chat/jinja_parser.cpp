#include "models/chat/jinja_parser.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <initializer_list>
#include <utility>

namespace hardwire::jinja {
namespace {

using enum Node::Kind;
using Words = std::initializer_list<std::string_view>;

// Recursive descent, with Jinja's order of precedence.
class Parser {
 public:
  explicit Parser(const std::vector<Token>& tokens) : next_(tokens.data()) {}

  // Parses up to a closing keyword such as `endif`, and leaves that keyword unread. With no closers, parses to the end.
  Node statements(Words closers) {
    const Level level(*this);
    Node result = node(kSequence);
    while (next_->kind != Token::Kind::kEnd) {
      if (next_->kind == Token::Kind::kText) {
        add(result, node(kPrint, "", literal(next_++->text)));
      } else if (accept("{{")) {
        add(result, node(kPrint, "", expression()));
        expect("}}");
      } else {
        expect("{%");
        if (at(closers)) return result;
        add(result, statement());
        expect("%}");
      }
    }
    if (closers.size() > 0) fail_before(fmt::format("`{}`", *std::rbegin(closers)));
    return result;
  }

 private:
  // Bounds the parser's own recursion.
  struct Level {
    explicit Level(Parser& parser) : depth(parser.depth_) { parser.check_nesting(depth += 2); }
    ~Level() { depth -= 2; }
    int& depth;
  };

  void check_nesting(int depth) const {
    if (depth > kMaxNesting) {
      throw Failure(fmt::format("the template nests more than about {} levels deep", kMaxNesting / 2), next_->line);
    }
  }

  [[noreturn]] void fail_before(std::string_view expected) const {
    throw Failure(fmt::format("expected {} before `{}`", expected, next_->text), next_->line);
  }

  bool at(Words words, int ahead = 0) const {
    const Token& token = next_[ahead];
    return (token.kind == Token::Kind::kName || token.kind == Token::Kind::kSymbol) &&
           std::ranges::find(words, token.text) != words.end();
  }

  bool accept(std::string_view word) {
    if (!at({word})) return false;
    ++next_;
    return true;
  }

  void expect(std::string_view word) {
    if (!accept(word)) fail_before(fmt::format("`{}`", word));
  }

  std::string name() {
    if (next_->kind != Token::Kind::kName) fail_before("a name");
    return next_++->text;
  }

  void add(Node& parent, Node child) const {
    check_nesting(parent.nesting = std::max(parent.nesting, child.nesting + 1));
    parent.children.push_back(std::move(child));
  }

  // A node with children takes the line of its first child.
  template <typename... Children>
  Node node(Node::Kind kind, std::string label = "", Children... children) const {
    Node result{kind, next_->line, std::move(label)};
    (add(result, std::move(children)), ...);
    if (!result.children.empty()) result.line = result.children[0].line;
    return result;
  }

  Node literal(Value value) const { return {.kind = kLiteral, .line = next_->line, .literal = std::move(value)}; }

  // Leaves the `%}` of the statement's last tag unread.
  Node statement() {
    const int line = next_->line;
    const std::string word = name();
    if (word == "if") return if_statement();
    if (word == "for") return for_statement();
    if (word == "set") return set_statement();
    if (word == "generation") return generation_statement();
    if ((word == "break" || word == "continue") && loops_ > 0) return node(word == "break" ? kBreak : kContinue);
    if (word.starts_with("end") || word == "else" || word == "elif" || word == "break" || word == "continue") {
      throw Failure(fmt::format("`{}` is out of place", word), line);
    }
    unsupported(fmt::format("the statement `{}`", word), line);
  }

  Node body(Words closers) {
    expect("%}");
    return statements(closers);
  }

  Node if_statement() {
    Node result = node(kIf);
    do {
      add(result, disjunction());
      add(result, body({"elif", "else", "endif"}));
    } while (accept("elif"));
    if (accept("else")) {
      add(result, literal(true));
      add(result, body({"endif"}));
    }
    expect("endif");
    return result;
  }

  Node target() {
    Node names = node(kList);
    do {
      add(names, node(kVariable, name()));
    } while (accept(","));
    return names.children.size() == 1 ? names.children[0] : names;
  }

  Node for_statement() {
    Node result = node(kFor, "", target());
    expect("in");
    add(result, disjunction());
    add(result, accept("if") ? expression() : literal(true));
    if (at({"recursive"})) unsupported("a recursive loop", next_->line);
    ++loops_;
    add(result, body({"else", "endfor"}));
    --loops_;
    add(result, accept("else") ? body({"endfor"}) : node(kSequence));
    expect("endfor");
    return result;
  }

  Node set_statement() {
    Node place = target();
    if (accept(".")) place = node(kAttribute, name(), std::move(place));
    if (at({"%}", "|"})) unsupported("`set` with a body up to `endset`", place.line);
    expect("=");
    return node(kSet, "", std::move(place), expression());
  }

  // `transformers` uses this tag to mark the assistant's text for training. Its body has its own scope, like a macro's.
  Node generation_statement() {
    const int outer_loops = std::exchange(loops_, 0);
    Node result = node(kScope, "", body({"endgeneration"}));
    loops_ = outer_loops;
    expect("endgeneration");
    return result;
  }

  Node expression() {
    const Level level(*this);
    Node result = disjunction();
    while (accept("if")) {
      result = node(kConditional, "", std::move(result), disjunction());
      add(result, accept("else") ? expression() : literal(undefined("the missing else")));
    }
    return result;
  }

  Node chain(Node::Kind kind, Words operators, Node (Parser::*operand)()) {
    Node result = (this->*operand)();
    while (at(operators)) {
      const std::string& symbol = next_++->text;
      result = node(kind, symbol, std::move(result), (this->*operand)());
    }
    return result;
  }

  Node disjunction() { return chain(kLogic, {"or"}, &Parser::conjunction); }
  Node conjunction() { return chain(kLogic, {"and"}, &Parser::negation); }
  Node sum() { return chain(kOperator, {"+", "-"}, &Parser::concatenation); }
  Node concatenation() { return chain(kOperator, {"~"}, &Parser::product); }
  Node product() { return chain(kOperator, {"*", "//", "%", "/", "**"}, &Parser::filtered); }

  Node negation() {
    if (!accept("not")) return comparison();
    const Level level(*this);
    return node(kNot, "", negation());
  }

  bool at_comparison() const { return at({"==", "!=", "<", "<=", ">", ">=", "in"}) || (at({"not"}) && at({"in"}, 1)); }

  Node comparison() {
    Node result = sum();
    if (!at_comparison()) return result;
    const bool negated = accept("not");
    const std::string& symbol = next_++->text;
    result = node(kOperator, symbol, std::move(result), sum());
    if (at_comparison()) unsupported("a chained comparison", next_->line);
    if (negated) result = node(kNot, "", std::move(result));
    return result;
  }

  Node filtered() {
    Node result = signed_operand();
    while (at({"|", "is"})) {
      const Node::Kind kind = next_++->text == "|" ? kFilter : kTest;
      const bool negated = kind == kTest && accept("not");
      result = node(kind, name(), std::move(result));
      if (accept("(")) {
        arguments(result);
      } else if (kind == kTest && (next_->kind == Token::Kind::kSymbol ? at({"[", "{"}) : !at({"else", "or", "and"}))) {
        add(result, postfixed());
      }
      if (negated) result = node(kNot, "", std::move(result));
    }
    return result;
  }

  Node signed_operand() {
    if (!at({"-", "+"})) return postfixed();
    const Level level(*this);
    const std::string& sign = next_++->text;
    return node(kOperator, sign, literal(0), signed_operand());
  }

  template <typename Item>
  void comma_separated(std::string_view close, const Item& item) {
    while (!accept(close)) {
      item();
      if (!at({close})) expect(",");
    }
  }

  void arguments(Node& call) {
    comma_separated(")", [&] {
      if (next_->kind != Token::Kind::kName || !at({"="}, 1)) return add(call, expression());
      const std::string keyword = name();
      expect("=");
      add(call, node(kKeyword, keyword, expression()));
    });
  }

  Node postfixed() {
    Node result = primary();
    while (true) {
      if (accept(".")) {
        result = node(kAttribute, name(), std::move(result));
      } else if (accept("[")) {
        result = subscript(std::move(result));
      } else if (accept("(")) {
        if (result.kind == kAttribute) {
          result.kind = kMethod;
        } else {
          result = node(kCall, "", std::move(result));
        }
        arguments(result);
      } else {
        return result;
      }
    }
  }

  Node subscript(Node object) {
    const auto bound = [&] { return at({":", "]"}) ? literal({}) : expression(); };
    Node result = node(kIndex, "", std::move(object), at({":"}) ? literal({}) : expression());
    if (accept(":")) {
      result.kind = kSlice;
      add(result, bound());
      add(result, accept(":") ? bound() : literal({}));
    }
    expect("]");
    return result;
  }

  Node primary() {
    if (next_->kind == Token::Kind::kInteger) return integer();
    if (next_->kind == Token::Kind::kString) {
      std::string text;
      while (next_->kind == Token::Kind::kString) text += next_++->text;
      return literal(text);
    }
    if (accept("true") || accept("True")) return literal(true);
    if (accept("false") || accept("False")) return literal(false);
    if (accept("none") || accept("None")) return literal({});
    if (next_->kind == Token::Kind::kName) return node(kVariable, name());

    Node result = node(kList);
    if (accept("{")) {
      result.kind = kMapping;
      comma_separated("}", [&] {
        add(result, expression());
        expect(":");
        add(result, expression());
      });
    } else if (at({"[", "("})) {  // A tuple is read as a list.
      const bool is_round = next_++->text == "(";
      comma_separated(is_round ? ")" : "]", [&] { add(result, expression()); });
      if (is_round && result.children.size() == 1 && !at({","}, -2)) return std::move(result.children[0]);
    } else {
      fail_before("a value");
    }
    return result;
  }

  Node integer() {
    const Token& token = *next_++;
    const char* end = token.text.data() + token.text.size();
    int64_t value = 0;
    if (std::from_chars(token.text.data(), end, value) != std::from_chars_result{end, {}}) {
      unsupported(fmt::format("the number `{}`", token.text), token.line);
    }
    return literal(value);
  }

  const Token* next_;
  int depth_ = 0;
  int loops_ = 0;
};

}  // namespace

Node parse(const std::vector<Token>& tokens) { return Parser(tokens).statements({}); }

}  // namespace hardwire::jinja
