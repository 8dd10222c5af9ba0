#include "models/support/json.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <limits>
#include <nlohmann/json.hpp>
#include <numeric>
#include <tuple>
#include <utility>
#include <vector>

#include "models/support/error.h"
#include "models/support/excerpt.h"
#include "models/support/file.h"
#include "models/support/json_rules.h"
#include "models/support/text.h"

namespace hardwire {
namespace {

// The meaning of each null that the parser meets, in order: 0 for a real null, or else the non-finite number it hides.
using Nulls = std::deque<double>;

// The parser rejects Python's NaN, Infinity and -Infinity, so each is replaced by null and recorded in `nulls`.
std::string hide_non_finite(std::string_view text, Nulls& nulls) {
  using Limits = std::numeric_limits<double>;
  using Word = std::pair<std::string_view, double>;
  static constexpr Word kWords[] = {
      {"null", 0}, {"NaN", Limits::quiet_NaN()}, {"Infinity", Limits::infinity()}, {"-Infinity", -Limits::infinity()}};
  std::string plain;
  for (bool in_string = false; !text.empty();) {
    const Word* word =
        std::ranges::find_if(kWords, [&](const Word& w) { return !in_string && text.starts_with(w.first); });
    std::string_view piece = text.substr(0, text.front() == '\\' ? 2 : 1);
    if (word == std::end(kWords)) {
      plain += piece;
      in_string = in_string != (piece == "\"");
    } else {
      piece = word->first;
      plain += fmt::format("{:<{}}", "null", piece.size());
      nulls.push_back(word->second);
    }
    text.remove_prefix(piece.size());
  }
  return plain;
}

// Builds a value from the parser's SAX events. Both of the library's builders take quadratic time: the plain builder
// searches an ordered object for each new key, and the callback builder searches a container after each object in it.
class Builder final : public Json::json_sax_t {
 public:
  Builder(const std::string& source, const JsonRules& rules, Nulls nulls)
      : source_(source), rules_(rules), nulls_(std::move(nulls)) {}

  Json result() && { return std::move(open_.front().values.front()); }

  bool null() override {
    if (nulls_.empty()) return add(nullptr);
    const double number = nulls_.front();
    nulls_.pop_front();
    return add(number == 0 ? Json() : Json(number));
  }

  bool boolean(bool value) override { return add(value); }
  bool number_integer(int64_t value) override { return add(value); }
  bool number_unsigned(uint64_t value) override { return add(value); }
  bool number_float(double value, const std::string& /*text*/) override { return add(value); }
  bool string(std::string& value) override { return add(value); }
  bool binary(Json::binary_t& value) override { return add(value); }
  bool start_array(size_t /*size*/) override { return open(); }
  bool end_array() override { return add(close().values); }
  bool start_object(size_t /*size*/) override { return open(); }

  bool key(std::string& name) override {
    open_.back().keys.push_back(name);
    return true;
  }

  bool end_object() override {
    Container members = close();
    const std::vector<bool> repeated = merge_repeats(members);
    Json::object_t object;
    object.reserve(members.keys.size());
    for (size_t i = 0; i < members.keys.size(); ++i) {
      if (!repeated[i]) object.emplace_back(std::move(members.keys[i]), std::move(members.values[i]));
    }
    return add(std::move(object));
  }

  bool parse_error(size_t /*position*/, const std::string& /*token*/, const Json::exception& error) override {
    const std::string_view what = error.what();
    throw InputError(fmt::format("{} is not valid JSON: {}", source_, excerpt(what.substr(what.find("] ") + 2), 200)));
  }

 private:
  struct Container {
    std::vector<std::string> keys;
    Json::array_t values;
  };

  bool add(Json value) {
    if (++values_ > rules_.max_values) {
      throw InputError(fmt::format("{} holds more than {} values", source_, with_commas(rules_.max_values)));
    }
    open_.back().values.push_back(std::move(value));
    return true;
  }

  bool open() {
    if (std::ssize(open_) > rules_.max_depth) {
      throw InputError(fmt::format("{} nests more than {} levels deep", source_, rules_.max_depth));
    }
    open_.emplace_back();
    return true;
  }

  Container close() {
    Container last = std::move(open_.back());
    open_.pop_back();
    return last;
  }

  // For a repeated key, moves the last value to the first position, as Python does. Returns the positions to drop.
  std::vector<bool> merge_repeats(Container& members) const {
    const std::vector<std::string>& keys = members.keys;
    std::vector<size_t> order(keys.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, [&](size_t a, size_t b) { return std::tie(keys[a], a) < std::tie(keys[b], b); });
    std::vector<bool> repeated(keys.size());
    for (size_t i = order.size(); i > 1; --i) {
      const size_t earlier = order[i - 2], later = order[i - 1];
      if (keys[earlier] != keys[later]) continue;
      if (rules_.unique_keys) throw InputError(fmt::format("{} names {} twice", source_, excerpt(keys[later], 200)));
      members.values[earlier] = std::move(members.values[later]);
      repeated[later] = true;
    }
    return repeated;
  }

  const std::string& source_;
  JsonRules rules_;
  Nulls nulls_;
  std::vector<Container> open_ = std::vector<Container>(1);  // Entry 0 receives the top-level value.
  int64_t values_ = 0;
};

}  // namespace

Json parse_json(std::string_view text, const std::string& source, const JsonRules& rules) {
  if (trimmed(text).empty()) throw InputError(source + " is not valid JSON: it is empty");
  // The parser would treat a zero byte as the end of the text, and ignore whatever follows.
  if (const size_t at = text.find('\0'); at != std::string_view::npos) {
    throw InputError(fmt::format("{} is not valid JSON: byte {} is zero", source, at));
  }
  Nulls nulls;
  const std::string plain = rules.non_finite ? hide_non_finite(text, nulls) : "";
  Builder builder(source, rules, std::move(nulls));
  Json::sax_parse(rules.non_finite ? std::string_view(plain) : text, &builder);
  return std::move(builder).result();
}

Json parse_json(std::string_view text, const std::string& source) { return parse_json(text, source, JsonRules()); }

Json read_json(const std::filesystem::path& path) { return parse_json(read_text(path), path.string()); }

std::string to_text(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"; }

}  // namespace hardwire
