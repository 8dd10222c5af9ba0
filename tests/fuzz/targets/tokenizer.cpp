// An input is a tokenizer.json, a line of three dashes, and a text. The text's bytes also stand for ids to decode.
#include "models/tokenizer/tokenizer.h"

#include <algorithm>
#include <optional>

#include "models/support/error.h"
#include "models/support/file.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/utf8.h"
#include "tests/support/files.h"
#include "tests/support/tokenizer.h"

namespace hardwire::testing {
namespace {

using Ids = std::vector<int32_t>;

template <typename Action>
auto unless_refused(const Action& action) -> std::optional<decltype(action())> {
  try {
    return action();
  } catch (const Error&) {
    return std::nullopt;
  }
}

void check_stream(const Tokenizer& tokenizer, const Ids& ids) {
  TextStream stream(tokenizer);
  std::string joined;
  for (size_t i = 0; i < ids.size(); ++i) {
    const std::string chunk = stream.push(ids[i]);
    expect(is_utf8(chunk), "a chunk is valid UTF-8");
    joined += chunk;
    if (i != ids.size() / 2) continue;
    const std::span all(ids);
    TextStream resumed(tokenizer, all.first(i + 1));
    std::string whole = joined;
    for (const int32_t id : all.subspan(i + 1)) whole += resumed.push(id);
    expect(whole + resumed.finish() == tokenizer.decode(ids), "a reply continues its prompt's text");
  }
  expect(joined + stream.finish() == tokenizer.decode(ids), "the chunks join to the whole");
}

void check_text(const Tokenizer& tokenizer, std::string_view text) {
  const auto ids = unless_refused([&] { return tokenizer.encode(text); });
  if (!ids) return;
  expect(is_utf8(text), "only valid UTF-8 is encoded");
  expect(std::ranges::all_of(*ids, [&](int32_t id) { return id >= 0 && id < tokenizer.id_count(); }),
         "ids are in the vocabulary");
  expect(!tokenizer.bos_id() || ids->front() == tokenizer.bos_id(), "the ids start with BOS");
  check_stream(tokenizer, *ids);
}

// A tokenizer that has every byte gives back any text that spells no special token.
void check_round_trip(std::string_view text) {
  static const Tokenizer tokenizer = [] {
    const TempFolder folder;
    write_tiny_tokenizer(folder.path(), 400);
    return Tokenizer(folder.path());
  }();
  const auto ids = unless_refused([&] { return tokenizer.encode(text); });
  expect(ids.has_value() == is_utf8(text), "all valid UTF-8 is encoded");
  if (ids && text.find("<|") == std::string_view::npos) expect(tokenizer.decode(*ids) == text, "the text comes back");
}

void check(std::string_view input) {
  constexpr std::string_view kDivider = "\n---\n";
  const std::string_view json = input.substr(0, input.find(kDivider));
  const std::string_view text = input.substr(std::min(json.size() + kDivider.size(), input.size()));
  check_round_trip(text);

  static const TempFolder folder;
  std::filesystem::remove(folder / "tokenizer.json");  // Renaming over a file would wait for the disk.
  write_file(folder / "tokenizer.json", json);
  const auto tokenizer = unless_refused([&] { return Tokenizer(folder.path()); });
  if (!tokenizer) return;
  check_text(*tokenizer, text);
  check_text(*tokenizer, " aab e\u0301\u0323 12<s>\n");
  Ids ids(text.size());
  std::ranges::transform(text, ids.begin(), [&](uint8_t byte) { return byte % (tokenizer->id_count() + 2) - 1; });
  check_stream(*tokenizer, ids);
}

}  // namespace
}  // namespace hardwire::testing

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  hardwire::testing::check({reinterpret_cast<const char*>(data), size});
  return 0;
}
