// Reads a tokenizer in the Hugging Face format: tokenizer.json and the files beside it.
#pragma once

#include <filesystem>

#include "models/tokenizer/description.h"

namespace hardwire {

// Throws an InputError for a missing or damaged file, and for any unimplemented option that would change ids or text.
TokenizerDescription read_tokenizer(const std::filesystem::path& folder);

}  // namespace hardwire
