#include "transport/certificate.h"

#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "domain/status_macros.h"

namespace nudge {
namespace {

// Long, because an expired certificate would disconnect every robot at once without warning.
constexpr int kValidDays = 20 * 365;

template <typename T, auto kFree>
using Owned = std::unique_ptr<T, std::integral_constant<decltype(kFree), kFree>>;
using Bio = Owned<BIO, BIO_free>;
using Certificate = Owned<X509, X509_free>;
using Key = Owned<EVP_PKEY, EVP_PKEY_free>;

Bio Reading(const std::string& text) {
  return Bio(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
}

std::string TextOf(const Bio& bio) {
  char* text = nullptr;
  const auto size = BIO_get_mem_data(bio.get(), &text);
  return {text, static_cast<std::size_t>(size)};
}

Certificate ParseCertificate(const std::string& pem) {
  return Certificate(PEM_read_bio_X509(Reading(pem).get(), nullptr, nullptr, nullptr));
}

absl::StatusOr<std::string> AlternativeNames(const std::vector<std::string>& hosts) {
  std::string names = absl::StrCat("DNS:", kPinnedName, ",DNS:localhost,IP:127.0.0.1,IP:::1");
  for (const std::string& host : hosts) {
    in6_addr ignored{};
    const bool numeric = inet_pton(AF_INET, host.c_str(), &ignored) == 1 ||
                         inet_pton(AF_INET6, host.c_str(), &ignored) == 1;
    const bool named = !host.empty() && std::ranges::all_of(host, [](char c) {
      return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.';
    });
    if (!numeric && !named) {
      return Invalid("'", absl::CEscape(host), "' is not a host name or IP address; give no port");
    }
    absl::StrAppend(&names, numeric ? ",IP:" : ",DNS:", host);
  }
  return names;
}

bool Extend(X509* certificate, int kind, const std::string& value) {
  const Owned<X509_EXTENSION, X509_EXTENSION_free> extension(
      X509V3_EXT_conf_nid(nullptr, nullptr, kind, value.c_str()));
  return extension && X509_add_ext(certificate, extension.get(), -1);
}

bool Describe(X509* certificate, const std::string& subject, const std::string& names) {
  const Owned<BIGNUM, BN_free> serial(BN_new());
  X509_NAME* name = X509_get_subject_name(certificate);
  return X509_set_version(certificate, X509_VERSION_3) && serial &&
         BN_rand(serial.get(), 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
         BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(certificate)) &&
         ASN1_TIME_set(X509_getm_notBefore(certificate), 0) &&  // a robot's clock may say 1970
         X509_time_adj_ex(X509_getm_notAfter(certificate), kValidDays, 0, nullptr) &&
         X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_UTF8,
                                    reinterpret_cast<const unsigned char*>(subject.c_str()), -1, -1,
                                    0) &&
         X509_set_issuer_name(certificate, name) &&
         Extend(certificate, NID_basic_constraints, "critical,CA:FALSE") &&
         Extend(certificate, NID_ext_key_usage, "serverAuth") &&
         Extend(certificate, NID_subject_alt_name, names);
}

}  // namespace

absl::StatusOr<KeyPair> KeyPair::Make(const std::string& subject,
                                      const std::vector<std::string>& hosts) {
  NUDGE_ASSIGN_OR_RETURN(const std::string names, AlternativeNames(hosts));
  const Key key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"));
  const Certificate certificate(X509_new());
  const Bio certificate_pem(BIO_new(BIO_s_mem()));
  const Bio key_pem(BIO_new(BIO_s_mem()));
  if (key && certificate && Describe(certificate.get(), subject, names) &&
      X509_set_pubkey(certificate.get(), key.get()) &&
      X509_sign(certificate.get(), key.get(), EVP_sha256()) &&
      PEM_write_bio_X509(certificate_pem.get(), certificate.get()) &&
      PEM_write_bio_PrivateKey(key_pem.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr)) {
    return KeyPair{TextOf(certificate_pem), TextOf(key_pem)};
  }
  const char* cause = ERR_reason_error_string(ERR_get_error());
  return absl::InternalError(
      absl::StrCat("cannot make a certificate: ", cause ? cause : "OpenSSL"));
}

bool KeyPair::Matches() const {
  const Certificate parsed = ParseCertificate(certificate);
  const auto no_password = [](char*, int, int, void*) { return -1; };
  const Key secret(PEM_read_bio_PrivateKey(Reading(key).get(), nullptr, no_password, nullptr));
  return parsed && secret && X509_check_private_key(parsed.get(), secret.get());
}

bool IsCertificate(const std::string& pem) { return ParseCertificate(pem) != nullptr; }

}  // namespace nudge
