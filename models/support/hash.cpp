#include "models/support/hash.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <memory>
#include <new>
#include <vector>

#include "models/support/error.h"

namespace hardwire {
namespace {

std::string to_hex(XXH64_hash_t hash) { return fmt::format("{:016x}", hash); }

}  // namespace

std::string hash_bytes(std::span<const std::byte> bytes) { return to_hex(XXH3_64bits(bytes.data(), bytes.size())); }

uint64_t hash_number(std::string_view text) { return XXH3_64bits(text.data(), text.size()); }

std::string hash_file(const std::filesystem::path& path) {
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(), XXH3_freeState);
  if (!state) throw std::bad_alloc();
  XXH3_64bits_reset(state.get());
  std::vector<char> piece(size_t{256} << 10);
  std::ifstream in(path, std::ios::binary);
  while (in) {
    in.read(piece.data(), std::ssize(piece));
    XXH3_64bits_update(state.get(), piece.data(), in.gcount());
  }
  if (!in.eof()) throw InputError(fmt::format("cannot read {}: {}", path.string(), std::strerror(errno)));
  return to_hex(XXH3_64bits_digest(state.get()));
}

}  // namespace hardwire
