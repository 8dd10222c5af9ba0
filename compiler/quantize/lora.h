// Turns a PEFT adapter into what a chip's LoRA units load. The ROM does not change.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "compiler/interpret/balance.h"
#include "models/checkpoint/checkpoint.h"
#include "models/image/image.h"

namespace hardwire {

// An update needs the factors that were folded into its matrix. This saves those that the design does not give.
void write_folded_gains(const Design& design, const Checkpoint& checkpoint, const Balance& balance,
                        const std::filesystem::path& path);

// The adapter_words() of the adapter that `model` has been given. Throws InputError if the chip cannot hold it.
std::vector<uint32_t> compile_adapter(const Image& image, const Model& model);

}  // namespace hardwire
