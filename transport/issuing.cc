#include "transport/issuing.h"

#include <dirent.h>
#include <sys/file.h>

#include <cerrno>
#include <memory>

#include "domain/file.h"
#include "domain/status_macros.h"
#include "transport/certificate.h"
#include "transport/credentials.h"
#include "transport/secret_file.h"

namespace nudge {
namespace {

namespace fs = std::filesystem;

// Reads the server's and the workers' token lists, applies `change` and writes them back. The
// folder is locked meanwhile, since a concurrent addition could otherwise undo a revocation.
template <typename Change>
absl::Status ChangeTokens(const AccessFolder& folder, Change change) {
  const std::unique_ptr<DIR, int (*)(DIR*)> lock(opendir(folder.path.c_str()), closedir);
  if (!lock || flock(dirfd(lock.get()), LOCK_EX) != 0) {
    return Invalid("cannot open the access folder ", folder.path.string(), ": ",
                   std::generic_category().message(errno));
  }
  NUDGE_ASSIGN_OR_RETURN(TokenList server, TokenList::Read(folder.tokens()));
  NUDGE_ASSIGN_OR_RETURN(TokenList worker, TokenList::Read(folder.worker().tokens()));
  NUDGE_RETURN_IF_ERROR(change(server, worker));
  NUDGE_RETURN_IF_ERROR(server.Write(folder.tokens()));
  return worker.Write(folder.worker().tokens());
}

absl::Status CreateFolder(const AccessFolder& folder, const std::string& subject,
                          const std::vector<std::string>& hosts) {
  NUDGE_ASSIGN_OR_RETURN(const KeyPair keys, KeyPair::Make(subject, hosts));
  NUDGE_RETURN_IF_ERROR(CreatePrivateFolder(folder.path));
  NUDGE_RETURN_IF_ERROR(CreateSecretFile(folder.key(), keys.key));
  NUDGE_RETURN_IF_ERROR(WriteFile(folder.certificate(), keys.certificate));
  return TokenList().Write(folder.tokens());
}

}  // namespace

absl::Status CreateAccess(const AccessFolder& folder, const std::vector<std::string>& hosts,
                          const std::vector<Holder>& holders, const fs::path& output) {
  NUDGE_RETURN_IF_ERROR(CreatePrivateFolder(folder.path));
  std::error_code error;
  if (!fs::is_empty(folder.path, error)) {
    return Invalid(folder.path.string(), " is not empty, and new certificates would lock every",
                   " client out; use `nudge-server access add` for more tokens, or a new folder");
  }
  absl::Status status = CreateFolder(folder, "nudge server", hosts);
  if (status.ok()) status = CreateFolder(folder.worker(), "nudge worker", {});
  if (status.ok()) status = IssueTokens(folder, {{"server", Role::kServer}}, folder.path);
  if (status.ok()) status = IssueTokens(folder, holders, output);
  if (!status.ok()) {
    for (const fs::path& made : {folder.certificate(), folder.key(), folder.tokens(),
                                 folder.own_credentials(), folder.worker().path}) {
      fs::remove_all(made, error);
    }
  }
  return status;
}

absl::Status IssueTokens(const AccessFolder& folder, const std::vector<Holder>& holders,
                         const fs::path& output) {
  std::vector<fs::path> written;
  absl::Status status = ChangeTokens(folder, [&](TokenList& server, TokenList& worker) {
    Credentials credentials;
    NUDGE_ASSIGN_OR_RETURN(credentials.server_certificate, ReadTextFile(folder.certificate()));
    NUDGE_ASSIGN_OR_RETURN(credentials.worker_certificate,
                           ReadTextFile(folder.worker().certificate()));
    for (const Holder& holder : holders) {
      NUDGE_ASSIGN_OR_RETURN(credentials.token, NewToken());
      NUDGE_RETURN_IF_ERROR(server.Add(holder, credentials.token));
      if (holder.role != Role::kMonitor) {
        NUDGE_RETURN_IF_ERROR(worker.Add(holder, TokenForWorkers(credentials.token)));
      }
      NUDGE_RETURN_IF_ERROR(CreatePrivateFolder(output));
      NUDGE_RETURN_IF_ERROR(credentials.Create(CredentialsFile(output, holder)));
      written.push_back(CredentialsFile(output, holder));
    }
    return absl::OkStatus();
  });
  if (std::error_code ignored; !status.ok()) {
    for (const fs::path& file : written) fs::remove(file, ignored);
  }
  return status;
}

fs::path CredentialsFile(const fs::path& output, const Holder& holder) {
  return output / (holder.name + ".credentials");
}

absl::Status RevokeToken(const AccessFolder& folder, const std::string& name) {
  return ChangeTokens(folder, [&](TokenList& server, TokenList& worker) {
    const bool on_server = server.Remove(name);
    if (worker.Remove(name) || on_server) return absl::OkStatus();
    return absl::NotFoundError("no token has that name; `nudge-server access list` shows them");
  });
}

}  // namespace nudge
