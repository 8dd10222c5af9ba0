#include "models/support/yaml.h"

#include <fmt/core.h>
#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>
#include <utility>

#include "models/support/error.h"
#include "models/support/excerpt.h"
#include "models/support/progress.h"
#include "models/support/text.h"

namespace hardwire {
namespace {

// These limits apply after aliases are expanded, because aliases let a small file describe a huge or endless tree.
constexpr int kMaxDepth = 32;
constexpr int kMaxValues = 100'000;
constexpr size_t kMaxExpandedBytes = 16 * kMiB;

std::string place(const std::string& source, const YAML::Mark& mark) {
  return fmt::format("{}:{}", source, mark.line + 1);
}

[[noreturn]] void refuse_depth(const std::string& where) {
  throw InputError(fmt::format("{}: nests more than {} levels deep", where, kMaxDepth));
}

class Flattener {
 public:
  Flattener(const std::string& text, const std::string& source) : text_(text), source_(source) {}

  std::vector<YamlEntry> flatten(const YAML::Node& map) && {
    visit(map, {.mark = map.Mark()});
    return std::move(entries_);
  }

 private:
  struct Position {
    std::string key;
    YAML::Mark mark;
    int depth = 0;
    int merges = 0;  // The number of `<<` keys on the path to this node.

    std::string key_of(const std::string& name) const { return key.empty() ? name : key + "." + name; }
  };
  struct Seen {
    size_t index;
    int merges;
  };

  std::string where(const YAML::Mark& mark) const { return place(source_, mark); }

  bool follows_bare_comma(const YAML::Node& node) const {
    const int at = node.Mark().pos;
    const auto is_digit = [&](int place) { return text_[place] >= '0' && text_[place] <= '9'; };
    return at >= 2 && at < std::ssize(text_) && is_digit(at - 2) && text_[at - 1] == ',' && is_digit(at);
  }

  void spend(const Position& at, int values, size_t bytes) {
    if (at.depth > kMaxDepth) refuse_depth(where(at.mark));
    values_ += values;
    bytes_ += bytes;
    if (values_ <= kMaxValues && bytes_ <= kMaxExpandedBytes) return;
    const std::string limit =
        values_ > kMaxValues ? with_commas(kMaxValues) + " values" : fmt::format("{} MiB", kMaxExpandedBytes / kMiB);
    throw InputError(fmt::format("{}: holds more than {}, with its aliases written out", where(at.mark), limit));
  }

  void visit(const YAML::Node& node, const Position& at) {
    spend(at, 0, at.key.size() + (node.IsScalar() ? node.Scalar().size() : 0));
    if (node.IsMap() && (node.size() > 0 || at.depth == 0)) {
      std::set<std::string> given;
      visit_map(node, at, given);
    } else if (node.IsSequence() && node.size() > 0) {
      for (size_t i = 0; i < node.size(); ++i) {
        spend(at, 1, 0);
        visit(node[i], {at.key_of(std::to_string(i)), at.mark, at.depth + 1, at.merges});
      }
    } else {
      add({at.key, node.IsScalar() ? node.Scalar() : "", where(at.mark), follows_bare_comma(node)}, at.merges);
    }
  }

  // Skips each key that is already in `given`, with its subtree: a mapping's own keys win, and then its earlier merges.
  void visit_map(const YAML::Node& map, const Position& at, std::set<std::string>& given) {
    std::map<std::string, YAML::Mark> marks;
    std::vector<std::pair<YAML::Node, YAML::Node>> wanted;
    for (const auto& item : map) {
      const YAML::Mark mark = item.first.Mark();
      if (!item.first.IsScalar()) throw InputError(where(mark) + ": a key must be a plain name");
      const std::string& name = item.first.Scalar();
      spend(at, 1, name.size());
      const auto [first, fresh] = marks.emplace(name, mark);
      if (!fresh) refuse_repeat(at.key_of(name), where(mark), where(first->second));
      if (name == "<<" || given.insert(name).second) wanted.emplace_back(item.first, item.second);
    }
    for (const auto& [name, value] : wanted) {
      if (name.Scalar() == "<<") {
        merge(value, {at.key, name.Mark(), at.depth + 1, at.merges + 1}, given);
      } else {
        visit(value, {at.key_of(name.Scalar()), name.Mark(), at.depth + 1, at.merges});
      }
    }
  }

  void merge(const YAML::Node& maps, const Position& at, std::set<std::string>& given) {
    for (size_t i = 0; i < (maps.IsSequence() ? maps.size() : 1); ++i) {
      const YAML::Node map = maps.IsSequence() ? maps[i] : maps;
      spend(at, 1, at.key.size());
      if (!map.IsMap()) throw InputError(where(at.mark) + ": << takes a mapping, or a list of them");
      visit_map(map, at, given);
    }
  }

  // A key can appear both nested and dotted (`a: {b: 1}` and `a.b: 2`). The one reached through fewer merges wins.
  void add(const YamlEntry& entry, int merges) {
    const auto [found, fresh] = seen_.try_emplace(entry.key, Seen{entries_.size(), merges});
    Seen& earlier = found->second;
    if (fresh) {
      entries_.push_back(entry);
    } else if (merges < earlier.merges) {
      entries_[earlier.index] = entry;
      earlier.merges = merges;
    } else if (merges == 0) {
      refuse_repeat(entry.key, entry.where, entries_[earlier.index].where);
    }
  }

  [[noreturn]] static void refuse_repeat(const std::string& key, const std::string& at, const std::string& first_at) {
    throw InputError(fmt::format("{}: {} is repeated; it was first given at {}", at, key, first_at),
                     "keep one of them");
  }

  const std::string& text_;
  const std::string& source_;
  std::vector<YamlEntry> entries_;
  std::map<std::string, Seen> seen_;
  int values_ = 0;
  size_t bytes_ = 0;
};

// At a stray comma yaml-cpp stops advancing, and LoadAll would make empty documents until memory ran out.
class StallDetector final : public YAML::EventHandler {
 public:
  void OnDocumentStart(const YAML::Mark& mark) override {
    if (std::exchange(last_start_, mark.pos) == mark.pos) throw YAML::ParserException(mark, "a stray comma");
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark&, YAML::anchor_t) override {}
  void OnAlias(const YAML::Mark&, YAML::anchor_t) override {}
  void OnScalar(const YAML::Mark&, const std::string&, YAML::anchor_t, const std::string&) override {}
  void OnSequenceStart(const YAML::Mark&, const std::string&, YAML::anchor_t, YAML::EmitterStyle::value) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(const YAML::Mark&, const std::string&, YAML::anchor_t, YAML::EmitterStyle::value) override {}
  void OnMapEnd() override {}

 private:
  int last_start_ = -1;
};

// Returns the documents that are not empty.
std::vector<YAML::Node> load_documents(const std::string& text) {
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  for (StallDetector detector; parser.HandleNextDocument(detector);) {
  }
  std::vector<YAML::Node> documents;
  for (const YAML::Node& document : YAML::LoadAll(text)) {
    if (!document.IsNull()) documents.push_back(document);
  }
  return documents;
}

// YAML allows a lone CR as a line end, and yaml-cpp does not.
std::string with_line_feeds(std::string text) {
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\r' && text[i + 1] != '\n') text[i] = '\n';
  }
  return text;
}

// A hint about a tab or a no-break space, which look like spaces and which the parser's messages do not mention.
std::string advice_on_spaces(const std::string& text) {
  const auto line_of = [&](size_t at) {
    return 1 + std::ranges::count(std::string_view(text).substr(0, at + 1), '\n');
  };
  if (const size_t at = text.find("\n\t"); at != std::string::npos) {
    return fmt::format("spaces in place of the tab that indents line {}", line_of(at));
  }
  if (const size_t at = text.find("\xc2\xa0"); at != std::string::npos) {
    return fmt::format("an ordinary space in place of the no-break space on line {}", line_of(at));
  }
  return "";
}

}  // namespace

std::vector<YamlEntry> parse_yaml(const std::string& text, const std::string& source) {
  const std::string lines = with_line_feeds(text);
  try {
    const std::vector<YAML::Node> documents = load_documents(lines);
    if (documents.empty()) return {};
    if (documents.size() > 1) {
      throw InputError(place(source, documents[1].Mark()) + ": a second YAML document", "remove the `---` above it");
    }
    if (!documents[0].IsMap()) throw InputError(source + " must hold `key: value` lines", advice_on_spaces(lines));
    return Flattener(lines, source).flatten(documents[0]);
  } catch (const YAML::DeepRecursion& error) {
    refuse_depth(place(source, error.mark));
  } catch (const YAML::Exception& error) {
    throw InputError(fmt::format("{}: not valid YAML: {}", place(source, error.mark), excerpt(error.msg, 200)),
                     advice_on_spaces(lines));
  }
}

std::vector<YamlEntry> read_yaml(const std::filesystem::path& path) {
  const std::string text = read_text(path, kMaxYamlBytes);
  if (trimmed(text).empty()) warn(path.string() + " is empty");
  return parse_yaml(text, path.string());
}

}  // namespace hardwire
