#include "models/chat/jinja_lexer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "models/chat/jinja_value.h"
#include "models/support/unicode.h"

namespace hardwire::jinja {
namespace {

using enum Token::Kind;
constexpr size_t kNowhere = std::string_view::npos;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_name_character(char c) { return c == '_' || std::isalnum(static_cast<unsigned char>(c)); }

class Lexer {
 public:
  explicit Lexer(std::string_view text) : rest_(text) {}

  std::vector<Token> run() {
    while (!rest_.empty()) {
      read_text();
      if (accept("{#")) {
        skip_comment();
      } else if (accept("{%")) {
        read_tag("{%", "%}");
      } else if (accept("{{")) {
        read_tag("{{", "}}");
      }
    }
    emit(kEnd, "the end of the template");
    return std::move(tokens_);
  }

 private:
  [[noreturn]] void fail(const std::string& message) const { throw Failure(message, line_); }
  void emit(Token::Kind kind, std::string_view text) { tokens_.push_back({kind, std::string(text), line_}); }

  std::string_view take(size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    line_ += static_cast<int>(std::ranges::count(taken, '\n'));
    if (!taken.empty()) at_line_start_ = taken.ends_with('\n');
    return taken;
  }

  bool accept(std::string_view text) { return rest_.starts_with(text) && !take(text.size()).empty(); }
  void skip_space() { take(rest_.size() - strip_front(rest_, is_python_space).size()); }

  void read_text() {
    size_t size = 0;
    const auto opens_tag = [&] { return rest_[size] == '{' && rest_.substr(size + 1, 1).find_first_of("{%#") == 0; };
    while (size < rest_.size() && !opens_tag()) ++size;
    std::string_view text = rest_.substr(0, size);
    const std::string_view tag = rest_.substr(size, 3);
    if (tag.ends_with('-')) {
      text = strip_back(text, is_python_space);
    } else if (!tag.empty() && !tag.ends_with('+') && tag[1] != '{') {  // lstrip_blocks
      const size_t line_start = text.rfind('\n') + 1;
      const bool is_indent = strip_front(text.substr(line_start), is_python_space).empty();
      if (is_indent && (line_start > 0 || at_line_start_)) text = text.substr(0, line_start);
    }
    if (!text.empty()) emit(kText, text);
    take(size);
  }

  void skip_opening_sign() {
    if (!accept("-")) accept("+");
  }

  bool accept_close(const std::string& close) {
    const bool is_statement = close != "}}";
    if (accept("-" + close)) {
      skip_space();
    } else if (accept(close)) {
      if (is_statement) accept("\n");  // trim_blocks
    } else {
      return is_statement && accept("+" + close);
    }
    return true;
  }

  void skip_comment() {
    skip_opening_sign();
    const size_t end = rest_.find("#}");
    if (end == kNowhere) fail("the comment has no end");
    take(end == 0 ? 0 : end - 1);  // The last character may be a sign.
    while (!accept_close("#}")) take(1);
  }

  void read_tag(std::string_view open, const std::string& close) {
    const int first_line = line_;
    emit(kSymbol, open);
    skip_opening_sign();
    int open_braces = 0;
    for (skip_space(); open_braces > 0 || !accept_close(close); skip_space()) {
      if (rest_.empty()) throw Failure(fmt::format("`{}` has no `{}`", open, close), first_line);
      if (rest_[0] == '{') ++open_braces;
      if (rest_[0] == '}') --open_braces;
      read_token();
    }
    emit(kSymbol, close);
  }

  void read_token() {
    if (rest_[0] == '"' || rest_[0] == '\'') return read_string();
    if (is_name_character(rest_[0])) {
      const std::string_view word = take(std::ranges::find_if_not(rest_, is_name_character) - rest_.begin());
      if (!is_digit(word[0])) return emit(kName, word);
      if (rest_.size() > 1 && rest_[0] == '.' && is_digit(rest_[1])) unsupported("a floating-point number", line_);
      return emit(kInteger, word);
    }
    for (const std::string_view pair : {"==", "!=", "<=", ">=", "//", "**"}) {
      if (accept(pair)) return emit(kSymbol, pair);
    }
    emit(kSymbol, take(first_character(rest_).size()));
  }

  void read_string() {
    const int first_line = line_;
    const std::string_view quote = take(1);
    std::string text;
    while (!accept(quote)) {
      if (rest_.empty()) throw Failure("the string has no end", first_line);
      text += accept("\\") ? read_escape() : std::string(take(1));
    }
    emit(kString, text);
  }

  std::string read_escape() {
    constexpr std::string_view kLetters = "abfnrtv\\'\"", kMeanings = "\a\b\f\n\r\t\v\\'\"";
    if (rest_.empty() || accept("\n")) return "";
    const char letter = take(1)[0];
    if (const size_t known = kLetters.find(letter); known != kNowhere) return {kMeanings[known]};
    if (is_digit(letter) || letter == 'N' || letter & 0x80) unsupported("an octal, named or non-ASCII escape", line_);
    const size_t size = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
    if (size == 0) return {'\\', letter};
    const std::string_view digits = take(size);
    uint32_t code = 0;
    const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), code, 16).ptr;
    if (static_cast<size_t>(end - digits.data()) != size || code > 0x10ffff || (code >= 0xd800 && code < 0xe000)) {
      fail(fmt::format("the escape \\{} names no character", letter));
    }
    return to_utf8(code);
  }

  std::string_view rest_;
  int line_ = 1;
  bool at_line_start_ = true;
  std::vector<Token> tokens_;
};

}  // namespace

std::vector<Token> lex(std::string_view text) {
  if (text.size() > kMaxTemplateBytes) unsupported(fmt::format("a template of over {} bytes", kMaxTemplateBytes), 1);
  std::string lines = replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n");
  if (lines.ends_with('\n')) lines.pop_back();
  return Lexer(lines).run();
}

bool is_python_space(std::string_view character) {
  return is_white_space(character) || (character[0] >= '\x1c' && character[0] <= '\x1f');
}

}  // namespace hardwire::jinja
