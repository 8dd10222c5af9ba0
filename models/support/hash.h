// Checksums that detect damage: 64-bit XXH3, as 16 hexadecimal digits. They are no defence against forgery.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace hardwire {

std::string hash_bytes(std::span<const std::byte> bytes);
inline std::string hash_text(std::string_view text) { return hash_bytes(std::as_bytes(std::span(text))); }

// The same checksum as a number, for a key or a seed.
uint64_t hash_number(std::string_view text);

// Streams the file, so its size does not matter.
std::string hash_file(const std::filesystem::path& path);

}  // namespace hardwire
