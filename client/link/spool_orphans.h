#pragma once

#include <deque>
#include <filesystem>
#include <list>
#include <vector>

#include "client/link/spool_folder.h"
#include "domain/tick.h"

namespace nudge {

// The spools that earlier robots left behind. Each stays locked until it has been sent or this
// object is destroyed. A file is deleted only once it is acknowledged, so nothing is lost if this
// process crashes too. Every call except `empty` and `bytes` waits for the disk.
class Orphans {
 public:
  struct Found {
    int adopted = 0;
    std::vector<std::filesystem::path> foreign;  // spools for another server's task of this name
  };

  // Takes the spools under `root` that no robot is using and that were made for `server`. They must
  // have the same address, task and policy, and the same origin if their label has one.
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
