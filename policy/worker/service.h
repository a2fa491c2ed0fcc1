#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "domain/tick.h"
#include "inversion/velocity_field.h"
#include "policy/bundle.h"

namespace nudge {

// The policy that a worker hosts. One thread makes all the calls.
class HostedPolicy {
 public:
  // Whatever the policy keeps of an observation, such as an attention cache.
  using Context = std::shared_ptr<void>;

  struct Encoded {
    Context context;
    std::vector<float> features;
  };

  virtual ~HostedPolicy() = default;

  virtual absl::StatusOr<Encoded> Encode(const Observation& observation,
                                         const std::string& instruction) = 0;

  // Row i is v(x.row(i), t) under `contexts[i]`.
  virtual absl::StatusOr<Matrix> Velocity(std::span<const Context> contexts, const Matrix& x,
                                          float t) = 0;
};

// Refuses a policy that does not reproduce the bundle's check file, which it decodes on this
// thread.
absl::Status CheckHosted(const Bundle& bundle, HostedPolicy& policy);

struct WorkerServiceOptions {
  std::string listen = "127.0.0.1:7471";

  // Contexts kept. One of π0's is 18 MB, so these take about a gigabyte.
  int cache_size = 64;

  // The most rows in one velocity call. A replan waits for at most one such call at a time.
  int batch = 8;

  // The folder of the workers' certificate and tokens. Any address but loopback needs it.
  std::filesystem::path access;
};

// Serves a hosted policy by proto/nudge/v1/worker.proto. gRPC's threads only queue the calls.
class WorkerService {
 public:
  // Begins with CheckHosted. The policy must outlive the service.
  static absl::StatusOr<std::unique_ptr<WorkerService>> Start(Bundle bundle, HostedPolicy& policy,
                                                              const WorkerServiceOptions& options);

  // Fails the waiting calls with kUnavailable, so that their callers try another worker.
  ~WorkerService();

  // Runs the policy on this thread until `stop` says so. It is asked between pieces of work, and
  // ten times a second while there is none. What it or the policy throws passes through.
  void Run(const std::function<bool()>& stop);

  // With the port that was really bound.
  const std::string& address() const;

  // The calls that are queued or under way. Any thread may ask.
  int waiting() const;

 private:
  struct Parts;

  explicit WorkerService(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace nudge
