#include "transport/tokens.h"

#include <openssl/crypto.h>
#include <openssl/rand.h>

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"
#include "domain/checksum.h"
#include "domain/file.h"
#include "domain/status_macros.h"

namespace nudge {
namespace {

constexpr std::size_t kHashDigits = 64;
constexpr std::size_t kMaxNameLength = 64;

std::string HashOf(std::string_view token) { return Checksum().Add("stored").Add(token).Finish(); }

std::optional<Role> RoleNamed(const std::string& name) {
  for (const Role role : {Role::kRobot, Role::kOperator, Role::kServer, Role::kMonitor}) {
    if (name == NameOf(role)) return role;
  }
  return std::nullopt;
}

bool IsName(const std::string& name) {
  return !name.empty() && name.size() <= kMaxNameLength && absl::ascii_isalnum(name[0]) &&
         std::ranges::all_of(name, [](char c) {
           return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.';
         });
}

}  // namespace

const char* NameOf(Role role) {
  constexpr std::array kNames = {"robot", "operator", "server", "monitor"};
  return kNames.at(static_cast<std::size_t>(role));
}

absl::StatusOr<std::string> NewToken() {
  std::array<char, 32> bytes{};
  if (RAND_priv_bytes(reinterpret_cast<unsigned char*>(bytes.data()), bytes.size()) != 1) {
    return absl::InternalError("OpenSSL has no random numbers to make a token from");
  }
  return std::string(kTokenPrefix) + absl::BytesToHexString({bytes.data(), bytes.size()});
}

std::string TokenForWorkers(std::string_view token) {
  return std::string(kTokenPrefix) + Checksum().Add("for workers").Add(token).Finish();
}

absl::StatusOr<TokenList> TokenList::Read(const std::filesystem::path& file) {
  NUDGE_ASSIGN_OR_RETURN(const std::string text, ReadTextFile(file));
  TokenList list;
  int number = 0;
  for (const auto line : absl::StrSplit(text, '\n')) {
    ++number;
    const std::vector<std::string> words =
        absl::StrSplit(line, absl::ByAnyChar(" \t\r"), absl::SkipEmpty());
    if (words.empty() || words[0].starts_with('#')) continue;
    const std::optional<Role> role = words.size() == 3 ? RoleNamed(words[1]) : std::nullopt;
    if (!role || words[2].size() != kHashDigits) {
      return Invalid(file.string(), ":", number, ": this is not NAME ROLE HASH; delete the line");
    }
    list.entries_.push_back({{words[0], *role}, words[2]});
  }
  return list;
}

absl::Status TokenList::Write(const std::filesystem::path& file) const {
  std::string text = "# NAME ROLE HASH. Change it with `nudge-server access`.\n";
  for (const auto& [holder, hash] : entries_) {
    absl::StrAppend(&text, holder.name, " ", NameOf(holder.role), " ", hash, "\n");
  }
  return WriteFile(file, text);
}

std::optional<Holder> TokenList::Find(std::string_view token) const {
  const std::string hash = HashOf(token);
  std::optional<Holder> found;
  for (const Entry& entry : entries_) {
    if (CRYPTO_memcmp(entry.hash.data(), hash.data(), kHashDigits) == 0) found = entry.holder;
  }
  return found;
}

std::vector<Holder> TokenList::holders() const {
  std::vector<Holder> holders(entries_.size());
  std::ranges::transform(entries_, holders.begin(), &Entry::holder);
  return holders;
}

absl::Status TokenList::Add(const Holder& holder, std::string_view token) {
  if (!IsName(holder.name)) {
    return Invalid("cannot name a token '", absl::CEscape(holder.name), "': use up to ",
                   kMaxNameLength, " letters and digits, with '-', '_' or '.' among them");
  }
  if (std::ranges::any_of(entries_, [&](const Entry& e) { return e.holder.name == holder.name; })) {
    return Invalid("the name '", holder.name,
                   "' has a token already; revoke it or choose another name");
  }
  entries_.push_back({holder, HashOf(token)});
  return absl::OkStatus();
}

bool TokenList::Remove(const std::string& name) {
  return std::erase_if(entries_, [&](const Entry& e) { return e.holder.name == name; }) > 0;
}

}  // namespace nudge
