#include "tools/api/tokenize.h"

#include <cstdint>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "compiler/import/model.h"
#include "models/support/error.h"
#include "models/support/text.h"
#include "models/tokenizer/tokenizer.h"
#include "tools/api/internal.h"

namespace hardwire::api {
namespace {

// A local folder needs only tokenizer files: its config.json may be absent, or name a network that is not supported.
std::filesystem::path tokenizer_folder(const std::string& model) {
  if (is_image(model)) {
    const Image image{.folder = model};
    if (!image.has_tokenizer())
      throw InputError(model + " was compiled without a tokenizer", "its checkpoint in its place");
    return image.tokenizer_folder();
  }
  if (std::filesystem::is_directory(model)) return model;
  std::filesystem::path folder = open_model(model, Need::kTokenizer).folder;
  if (folder.empty())
    throw InputError(model + " is a shape alone, with no tokenizer", "a checkpoint folder or a hub id");
  return folder;
}

}  // namespace

CommandResult tokenize(const TokenizeOptions& options, const Observer& observer) {
  return guarded(observer, [&] {
    const Tokenizer tokenizer(tokenizer_folder(options.model));
    const std::vector<int32_t> ids =
        tokenizer.encode(options.text, options.no_special ? SpecialTokens::kOmit : SpecialTokens::kAdd);
    std::vector<std::string> numbers;
    numbers.reserve(ids.size());
    for (const int32_t id : ids) numbers.push_back(std::to_string(id));
    Result result;
    result.json()["token_ids"] = ids;
    result.say_only(join(numbers, ",") + "\n");
    return succeeded(std::move(result));
  });
}

}  // namespace hardwire::api
