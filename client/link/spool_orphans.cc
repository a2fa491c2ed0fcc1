#include "client/link/spool_orphans.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "client/link/spool_file.h"
#include "domain/status_macros.h"

namespace nudge {
namespace {

absl::StatusOr<std::vector<std::filesystem::path>> ListFolder(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> paths;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    paths.push_back(entry->path());
  }
  if (error) return absl::UnavailableError(error.message());
  std::ranges::sort(paths);
  return paths;
}

bool IsSpoolName(const std::string& name) {
  return name.size() == kEpisodeIdLength &&
         name.find_first_not_of("0123456789abcdef") == std::string::npos;
}

// A robot that is killed while it makes its folder leaves at most the draft of a label.
void RemoveIfUnfinished(const std::filesystem::path& path) {
  std::error_code error;
  const auto changed = std::filesystem::last_write_time(path, error);
  if (error || decltype(changed)::clock::now() - changed < std::chrono::minutes(1)) return;
  const std::optional<SpoolFolder> folder = SpoolFolder::Claim(path);
  const auto paths = ListFolder(path);
  const auto is_draft = [](const std::filesystem::path& file) {
    return file.filename().string().starts_with("label.");
  };
  if (folder && paths.ok() && std::ranges::all_of(*paths, is_draft)) folder->Remove();
}

// The server treats several spellings of a name as one task, with one origin. Spellings can differ
// only in spaces and in non-ASCII characters.
bool NamesTask(const SpoolLabel& label, const SpoolLabel& server) {
  if (label.task == server.task) return true;
  const bool plain = std::ranges::all_of(label.task + server.task, absl::ascii_isgraph);
  return !plain && !label.origin.empty() && label.origin == server.origin &&
         label.address == server.address;
}

bool IsFor(const SpoolLabel& label, const SpoolLabel& server) {
  return label.address == server.address && label.fingerprint == server.fingerprint &&
         (label.origin.empty() || label.origin == server.origin);
}

}  // namespace

// Leaves out trailing files with no intact record, so that the last file shows the open episode.
absl::StatusOr<std::deque<Orphans::File>> Orphans::FilesIn(const SpoolFolder& folder) {
  NUDGE_ASSIGN_OR_RETURN(const auto paths, ListFolder(folder.path()));
  std::deque<File> files;
  for (const std::filesystem::path& path : paths) {
    if (path.extension() != kSpoolExtension) continue;
    std::error_code error;
    files.push_back({path, static_cast<std::size_t>(std::filesystem::file_size(path, error))});
    if (error) return absl::UnavailableError(error.message());
  }
  for (; !files.empty(); files.pop_back()) {
    NUDGE_ASSIGN_OR_RETURN(const auto bytes, ReadAt(files.back().path, 0, files.back().size));
    if (!DecodeSpooled(bytes).empty()) break;
  }
  return files;
}

Orphans::Found Orphans::Adopt(const std::filesystem::path& root, const SpoolLabel& server) {
  Found found;
  const auto paths = ListFolder(root);
  if (!paths.ok()) return found;
  for (const std::filesystem::path& path : *paths) {
    if (!IsSpoolName(path.filename().string())) continue;
    const std::optional<SpoolLabel> label = SpoolLabel::Read(path);
    if (!label) RemoveIfUnfinished(path);
    if (!label || !NamesTask(*label, server)) continue;
    std::optional<SpoolFolder> folder = SpoolFolder::Claim(path);
    if (!folder) continue;
    absl::StatusOr<std::deque<File>> files = FilesIn(*folder);
    if (!files.ok()) continue;
    if (files->empty()) {
      folder->Remove();
    } else if (IsFor(*label, server)) {
      spools_.push_back({*std::move(folder), *std::move(files)});
      ++found.adopted;
    } else {
      found.foreign.push_back(path);
    }
  }
  return found;
}

absl::StatusOr<std::vector<Record>> Orphans::Peek() const {
  const std::deque<File>& files = spools_.front().files;
  NUDGE_ASSIGN_OR_RETURN(const auto bytes, ReadAt(files.front().path, 0, files.front().size));
  std::vector<Record> records = DecodeSpooled(bytes);
  if (files.size() > 1 || records.empty()) return records;
  if (const Tick* last = std::get_if<Tick>(&records.back())) {
    records.emplace_back(EpisodeEnd{
        .episode = last->episode, .length = last->index + 1, .outcome = Outcome::kAborted});
  }
  return records;
}

void Orphans::Acknowledge() {
  auto& [folder, files] = spools_.front();
  std::error_code ignored;
  std::filesystem::remove(files.front().path, ignored);
  files.pop_front();
  if (!files.empty()) return;
  folder.Remove();
  spools_.pop_front();
}

std::size_t Orphans::bytes() const {
  std::size_t bytes = 0;
  for (const Orphan& orphan : spools_) {
    for (const File& file : orphan.files) bytes += file.size;
  }
  return bytes;
}

}  // namespace nudge
