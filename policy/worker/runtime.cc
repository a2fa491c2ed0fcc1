#include "policy/runtime.h"

#include <algorithm>
#include <limits>

#include "domain/status_macros.h"
#include "inversion/sampler.h"
#include "policy/worker/field.h"
#include "policy/worker_runtime.h"

namespace nudge {
namespace {

// A source of one worker, on which the bundle's check is run before the pool uses it.
class Candidate : public WorkerSource {
 public:
  explicit Candidate(Link link) : link_(std::move(link)) {}

  absl::StatusOr<std::vector<Link>> Usable() override {
    NUDGE_RETURN_IF_ERROR(down_);
    return std::vector{link_};
  }

  void Drop(const Link& /*link*/, const absl::Status& cause) override { down_ = cause; }

 private:
  Link link_;
  absl::Status down_;
};

class WorkerRuntime : public Runtime {
 public:
  WorkerRuntime(std::unique_ptr<WorkerSource> workers, PolicySpec policy,
                std::function<bool()> give_up)
      : workers_(std::move(workers)), policy_(std::move(policy)), give_up_(std::move(give_up)) {}

  // Half of the smallest cache on each worker, which leaves room for robots.
  absl::StatusOr<int> BatchLimit() const override {
    NUDGE_ASSIGN_OR_RETURN(const auto links, workers_->Usable());
    int smallest = std::numeric_limits<std::int16_t>::max();
    for (const auto& link : links) smallest = std::min(smallest, link->description.cache_size());
    return std::max(1, smallest / 2) * static_cast<int>(links.size());
  }

  absl::StatusOr<Encoding> Encode(std::span<const Observation> observations,
                                  const std::string& instruction) const override {
    return EncodeAs(observations, instruction, /*urgent=*/false);
  }

  absl::StatusOr<Encoding> EncodeUrgently(std::span<const Observation> observations,
                                          const std::string& instruction) const override {
    return EncodeAs(observations, instruction, /*urgent=*/true);
  }

 private:
  absl::StatusOr<Encoding> EncodeAs(std::span<const Observation> observations,
                                    const std::string& instruction, bool urgent) const {
    auto field = std::make_unique<WorkerField>(*workers_, policy_, give_up_, observations,
                                               instruction, urgent);
    NUDGE_ASSIGN_OR_RETURN(Matrix features, field->Encode());
    const auto decode = [field = field.get()](const Matrix& noise) {
      return field->Flow(AllRows(noise.rows()), noise, std::nullopt);
    };
    return Encoding{std::move(features), std::move(field), decode};
  }

  std::unique_ptr<WorkerSource> workers_;
  PolicySpec policy_;
  std::function<bool()> give_up_;
};

}  // namespace

absl::StatusOr<Policy> LoadWorkerPolicy(Bundle bundle, const WorkerOptions& options) {
  const std::string folder = bundle.folder.string();
  if (bundle.runtime != "worker") {
    return Invalid(folder, ": the runtime is '", bundle.runtime, "', not 'worker'");
  }
  if (options.addresses.empty()) {
    return Invalid(folder, ": this policy runs in `nudge-worker`; give its address (--worker)");
  }
  if (!(options.timeout.count() > 0 && options.timeout <= std::chrono::hours(24))) {
    return Invalid("a worker's timeout must be above zero and at most a day");
  }
  NUDGE_ASSIGN_OR_RETURN(WorkerDirectory directory, WorkerDirectory::Create(options));

  const auto check = [bundle, give_up = options.give_up](const WorkerSource::Link& link) {
    const auto alone =
        std::make_shared<WorkerRuntime>(std::make_unique<Candidate>(link), bundle.spec, give_up);
    return Policy::Create(bundle, alone).status();
  };
  auto runtime = std::make_shared<WorkerRuntime>(
      std::make_unique<WorkerPool>(bundle.spec.fingerprint, options, std::move(directory), check),
      bundle.spec, options.give_up);
  return Policy::CreateUnchecked(std::move(bundle), std::move(runtime));
}

}  // namespace nudge
