// The checksums that the hub gives as a file's ETag, and that name the file in the cache.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace hardwire {

// 40 or 64 hexadecimal digits, which is also the form of a commit.
bool is_checksum(std::string_view text);

// Of the same kind as `etag`: the SHA-256 of a file in Git LFS, or the SHA-1 that Git gives any other file.
std::string blob_checksum(const std::filesystem::path& file, std::string_view etag);

}  // namespace hardwire
