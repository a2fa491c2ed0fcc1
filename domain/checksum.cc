#include "domain/checksum.h"

#include <openssl/evp.h>

#include <array>
#include <cstdint>

#include "absl/strings/escaping.h"

namespace nudge {

Checksum::Checksum() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr);
}

Checksum& Checksum::Add(std::string_view part) {
  const std::uint64_t length = part.size();
  EVP_DigestUpdate(context_.get(), &length, sizeof(length));
  EVP_DigestUpdate(context_.get(), part.data(), part.size());
  return *this;
}

Checksum& Checksum::Add(std::span<const float> part) {
  return Add(std::string_view(reinterpret_cast<const char*>(part.data()), part.size_bytes()));
}

std::string Checksum::Finish() {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned length = 0;
  EVP_DigestFinal_ex(context_.get(), digest.data(), &length);
  return absl::BytesToHexString({reinterpret_cast<const char*>(digest.data()), length});
}

}  // namespace nudge
