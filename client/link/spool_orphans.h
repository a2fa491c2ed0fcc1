#pragma once

#include <deque>
#include <filesystem>
#include <list>
#include <vector>

#include "client/link/spool_folder.h"
#include "domain/tick.h"

namespace nudge {

// The spools that earlier robots left behind, locked until they are sent or this object goes.
// A file is deleted only when it is acknowledged, so an adopter may crash too. Every call but
// `empty` and `bytes` waits for the disk.
class Orphans {
 public:
  struct Found {
    int adopted = 0;
    std::vector<std::filesystem::path> foreign;  // of this task's name, but not for this server
  };

  // Takes the spools under `root` that have no robot and were made for `server`: the same address,
  // task and policy, and the same origin if they ever learned one.
  Found Adopt(const std::filesystem::path& root, const SpoolLabel& server);

  // The oldest file's records. An episode that its spool leaves open ends as aborted.
  absl::StatusOr<std::vector<Record>> Peek() const;
  void Acknowledge();

  bool empty() const { return spools_.empty(); }
  std::size_t bytes() const;

 private:
  struct File {
    std::filesystem::path path;
    std::size_t size = 0;
  };

  struct Orphan {
    SpoolFolder folder;
    std::deque<File> files;  // never empty
  };

  static absl::StatusOr<std::deque<File>> FilesIn(const SpoolFolder& folder);

  std::list<Orphan> spools_;
};

}  // namespace nudge
