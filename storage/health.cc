#include "storage/health.h"

#include <spdlog/spdlog.h>

#include <utility>

#include "absl/strings/str_cat.h"

namespace nudge::storage {
namespace {

// Limits the log rate. On a nearly full disk, small commits succeed between the large ones that
// fail, so the state changes constantly.
constexpr std::chrono::seconds kBetweenComplaints(10);

constexpr std::size_t kMaxDamageNotes = 1000;

}  // namespace

void Health::NoteCommit(const absl::Status& status) {
  const Lock lock(mutex_);
  write_failure_ = status;
  if (status.ok()) {
    if (std::exchange(failure_logged_, false)) spdlog::info("the database can be written again");
  } else if (const auto now = std::chrono::steady_clock::now(); now >= quiet_until_) {
    spdlog::error("nothing is acknowledged until the database can be written: {}",
                  status.message());
    quiet_until_ = now + kBetweenComplaints;
    failure_logged_ = true;
  }
}

absl::Status Health::write_failure() const {
  const Lock lock(mutex_);
  return write_failure_;
}

void Health::NoteDamage(std::int64_t task, const std::string& what) {
  const Lock lock(mutex_);
  std::set<std::string>& notes = damage_[task];
  if (notes.size() < kMaxDamageNotes && notes.insert(what).second) {
    spdlog::error("skipping damaged data: {}", what);
  }
}

void Health::SetAside(std::int64_t task, std::int64_t version) {
  const Lock lock(mutex_);
  set_aside_.emplace(task, version);
}

bool Health::IsSetAside(std::int64_t task, std::int64_t version) const {
  const Lock lock(mutex_);
  return set_aside_.contains({task, version});
}

std::string Health::Damage(std::int64_t task) const {
  const Lock lock(mutex_);
  const auto found = damage_.find(task);
  if (found == damage_.end()) return {};
  const std::size_t more = found->second.size() - 1;
  return absl::StrCat("damaged data was skipped: ", *found->second.begin(),
                      more > 0 ? absl::StrCat(" (and ", more, " more in the log)") : "");
}

}  // namespace nudge::storage
