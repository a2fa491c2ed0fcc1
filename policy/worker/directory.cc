#include "policy/worker/directory.h"

#include <algorithm>
#include <thread>

#include "domain/status_macros.h"

namespace nudge {
namespace {

constexpr std::chrono::seconds kLookUpPeriod(2);
constexpr std::chrono::seconds kLookUpPatience(3);

absl::StatusOr<std::vector<std::string>> AskTheSystem(const std::string& name) {
  NUDGE_ASSIGN_OR_RETURN(const auto found, ListenAddress{name}.Resolve());
  std::vector<std::string> hosts(found.size());
  std::ranges::transform(found, hosts.begin(), &ListenAddress::host);
  return hosts;
}

}  // namespace

absl::StatusOr<WorkerDirectory> WorkerDirectory::Create(const WorkerOptions& options) {
  WorkerDirectory directory;
  directory.resolve_ = options.resolve ? options.resolve : AskTheSystem;
  for (const std::string& text : options.addresses) {
    NUDGE_ASSIGN_OR_RETURN(const auto address, ListenAddress::Parse(text, "use a worker at"));
    if (address.IsNumeric()) {
      directory.numeric_.insert(address.ToString());
    } else {
      directory.names_.push_back({.given = address});
    }
  }
  return directory;
}

std::set<std::string> WorkerDirectory::Addresses(bool wait) {
  const Clock::time_point now = Clock::now();
  std::set<std::string> addresses = numeric_;
  for (Name& name : names_) {
    const auto take_in = [&](Clock::time_point until) {
      if (!name.look_up.valid()) return;
      if (name.look_up.wait_until(until) != std::future_status::ready) return;
      const Hosts hosts = name.look_up.get();
      name.problem = hosts.status();
      if (hosts.ok()) name.hosts = *hosts;
    };
    take_in(now);
    if (!name.look_up.valid() && (wait || now >= name.due)) {
      // Detached, because a look-up cannot be cancelled and must not delay a stop.
      std::packaged_task<Hosts(const std::string&)> task(resolve_);
      name.look_up = task.get_future();
      name.due = now + kLookUpPeriod;
      std::thread(std::move(task), name.given.host).detach();
    }
    if (wait) take_in(now + kLookUpPatience);
    for (const std::string& host : name.hosts) {
      addresses.insert(ListenAddress{host, name.given.port}.ToString());
    }
  }
  return addresses;
}

std::vector<std::string> WorkerDirectory::problems() const {
  std::vector<std::string> problems;
  for (const Name& name : names_) {
    if (!name.problem.ok()) {
      problems.emplace_back(name.problem.message());
    } else if (name.hosts.empty()) {
      problems.push_back(absl::StrCat("'", name.given.host, "' has no address yet"));
    }
  }
  return problems;
}

}  // namespace nudge
