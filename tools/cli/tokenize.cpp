// hardwire tokenize
#include <nlohmann/json.hpp>

#include "models/checkpoint/model.h"
#include "models/support/error.h"
#include "models/support/text.h"
#include "models/tokenizer/tokenizer.h"
#include "tools/cli/command.h"

namespace hardwire {
namespace {

// A folder needs only its tokenizer: its network may be absent, or one that Hardwire cannot compile.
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

class TokenizeCommand : public Command {
 public:
  std::vector<Option> options() override {
    return {argument("MODEL", model_, "A checkpoint folder, a hub id (owner/name[@revision]), or a chip image"),
            text("--text", "TEXT", text_, "The text").required(),
            flag("--no-special", no_special_, "Leave out the tokens that the tokenizer adds, such as BOS")};
  }

  Result run(bool /*json*/) override {
    const Tokenizer tokenizer(tokenizer_folder(model_));
    const std::vector<int32_t> ids = tokenizer.encode(*text_, no_special_ ? SpecialTokens::kOmit : SpecialTokens::kAdd);
    std::vector<std::string> numbers;
    numbers.reserve(ids.size());
    for (const int32_t id : ids) numbers.push_back(std::to_string(id));
    Result result;
    result.json()["token_ids"] = ids;
    result.say_only(join(numbers, ",") + "\n");
    return result;
  }

 private:
  std::string model_;
  std::optional<std::string> text_;
  bool no_special_ = false;
};

}  // namespace

std::unique_ptr<Command> tokenize_command() { return std::make_unique<TokenizeCommand>(); }

}  // namespace hardwire
