#include "models/checkpoint/blob_checksum.h"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <memory>
#include <stdexcept>
#include <vector>

#include "models/support/error.h"
#include "models/support/file.h"

namespace hardwire {
namespace {

constexpr size_t kSha1Digits = 40, kSha256Digits = 64;

void require(bool done) {
  if (!done) throw std::runtime_error("OpenSSL cannot compute a checksum");
}

}  // namespace

bool is_checksum(std::string_view text) {
  return (text.size() == kSha1Digits || text.size() == kSha256Digits) &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::string blob_checksum(const std::filesystem::path& file, std::string_view etag) {
  const bool in_git = etag.size() == kSha1Digits;
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> state(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  require(state && EVP_DigestInit(state.get(), in_git ? EVP_sha1() : EVP_sha256()) == 1);
  const auto add = [&](const char* bytes, size_t size) { require(EVP_DigestUpdate(state.get(), bytes, size) == 1); };
  if (in_git) {
    const std::string header = fmt::format("blob {}", std::filesystem::file_size(file));
    add(header.c_str(), header.size() + 1);
  }
  std::vector<char> piece(kMiB);
  std::ifstream in(file, std::ios::binary);
  while (in) add(piece.data(), in.read(piece.data(), std::ssize(piece)).gcount());
  if (!in.eof()) throw InputError(fmt::format("cannot read {}: {}", file.string(), std::strerror(errno)));
  std::vector<unsigned char> digest(EVP_MD_CTX_size(state.get()));
  require(EVP_DigestFinal(state.get(), digest.data(), nullptr) == 1);
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace hardwire
