#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "domain/mutex.h"
#include "server/tasks/catalog.h"
#include "server/tasks/task.h"
#include "storage/database.h"

namespace nudge {

// What a task's robots should be doing now.
struct Directive {
  bool session_running = false;
  std::int64_t version = 0;
  std::string checksum;
  std::string actor_file;
  bool newest = false;  // whether `version` is the newest learned one
  float exploration = 0;
};

// A connected robot.
class Subscriber {
 public:
  virtual ~Subscriber() = default;

  // Both are called under the registry's lock, so they must neither block nor call back.
  virtual void Follow(std::shared_ptr<const Directive> directive) = 0;
  virtual void Warn(const std::string& problem) = 0;
};

// Every task, its directive and its robots, in memory, so that a robot joins without a query.
// Any thread may call it, and only Load and Refresh block.
class TaskRegistry {
 public:
  TaskRegistry(storage::Database& database, const Catalog& catalog)
      : database_(database), catalog_(catalog) {}

  // Loads the stored tasks that it does not have yet. A task that cannot be read is not served.
  absl::Status Load();

  // Frees a deleted task's name. Its robots are refused at their next upload.
  void Remove(const Task& task);
  bool IsRemoved(const Task& task) const;

  // Recomputes the directive from the database, and sends it to the robots if it has changed. This
  // blocks no other call, except another refresh of the same task.
  absl::Status Refresh(const Task& task);

  // Sends the problem in the task's status to its robots, if it has changed.
  void AnnounceProblem(const Task& task, const std::string& problem);

  // The task with exactly this name, or else the only one whose name has the same normal form.
  // Tasks made by version 0.1.0 may share one.
  absl::StatusOr<const Task*> Find(const std::string& name) const;
  std::vector<const Task*> Tasks() const;

  // The robot is given the directive at once, and each new one until it leaves.
  void Join(const Task& task, const std::string& name, Subscriber& robot);
  void Leave(const Task& task, Subscriber& robot);

  std::vector<std::string> Robots(const Task& task) const;
  std::shared_ptr<const Directive> DirectiveOf(const Task& task) const;

 private:
  struct Member {
    std::string name;
    std::shared_ptr<const Directive> told;
  };

  struct Entry {
    Task task;
    std::shared_ptr<const Directive> directive;
    std::map<Subscriber*, Member> robots;
    std::string problem;
    std::string normal_name;
    std::mutex refreshing;  // keeps an older snapshot from overwriting a newer one
  };

  absl::StatusOr<std::shared_ptr<const Directive>> Derive(
      const Task& task, const std::shared_ptr<const Directive>& current);

  absl::StatusOr<std::shared_ptr<const Directive>> DeriveOnce(
      const Task& task, const std::shared_ptr<const Directive>& current, std::int64_t& version);

  // Sends the directive to the next batch of robots. Once all have it, makes it the task's current
  // directive and returns true.
  bool TellSome(const Task& task, const std::shared_ptr<const Directive>& directive);

  storage::Database& database_;
  const Catalog& catalog_;

  std::mutex load_mutex_;
  mutable Mutex mutex_;
  std::map<storage::TaskId, Entry> entries_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, const Task*> named_ ABSL_GUARDED_BY(mutex_);  // those that are not removed
};

}  // namespace nudge
