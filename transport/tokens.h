#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace nudge {

enum class Role {
  kRobot,     // streams ticks, reads a task's status and uses workers
  kOperator,  // may do everything
  kServer,    // only uses workers
  kMonitor,   // only reads the metrics
};

const char* NameOf(Role role);

// The owner of a token.
struct Holder {
  std::string name;
  Role role = Role::kRobot;
};

// Starts every token, so that one can be told from a path or a name.
inline constexpr std::string_view kTokenPrefix = "nudge-token-";

// A token has 256 random bits, which is why an unsalted hash is enough to store it.
absl::StatusOr<std::string> NewToken();

// Derives the token that is sent to workers. The original cannot be recovered from it, so a worker
// learns nothing that the server would accept.
std::string TokenForWorkers(std::string_view token);

// The file `tokens`: a line for each token, with its holder and its hash.
class TokenList {
 public:
  static absl::StatusOr<TokenList> Read(const std::filesystem::path& file);

  // Replaces the file atomically, so that a running server never reads half of it.
  absl::Status Write(const std::filesystem::path& file) const;

  // Compares with every hash, in a time that does not depend on their bytes.
  std::optional<Holder> Find(std::string_view token) const;

  std::vector<Holder> holders() const;

  // Refuses a name that is already used, or that is not safe as a file name.
  absl::Status Add(const Holder& holder, std::string_view token);

  // False if there was no such name.
  bool Remove(const std::string& name);

 private:
  struct Entry {
    Holder holder;
    std::string hash;
  };

  std::vector<Entry> entries_;
};

}  // namespace nudge
