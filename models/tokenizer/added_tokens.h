// Tokens that are cut out of a text whole, before BPE sees it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hardwire {

struct AddedToken {
  std::string content;
  int32_t id = 0;
  bool single_word = false;  // Not inside a word.
  bool lstrip = false;       // Swallows the white space before it.
  bool rstrip = false;       // Swallows the white space after it.
};

class AddedTokens {
 public:
  // An added token if it has an id, and otherwise the text between two of them.
  struct Segment {
    std::string_view text;
    std::optional<int32_t> id;
  };

  void add(AddedToken token);

  // The leftmost token wins, and of those the longest.
  std::vector<Segment> split(std::string_view text) const;

 private:
  const AddedToken* longest_opening(std::string_view text) const;

  std::array<std::vector<AddedToken>, 256> by_first_byte_;
};

}  // namespace hardwire
