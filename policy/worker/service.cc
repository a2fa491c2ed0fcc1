#include "policy/worker/service.h"

#include <algorithm>
#include <optional>

#include "domain/status_macros.h"
#include "domain/validation.h"
#include "inversion/sampler.h"
#include "nudge/v1/worker.grpc.pb.h"
#include "policy/policy.h"
#include "policy/runtime.h"
#include "policy/worker/context_cache.h"
#include "policy/worker/queue.h"
#include "proto/convert.h"
#include "transport/listener.h"
#include "transport/settings.h"

namespace nudge {
namespace {

using Context = HostedPolicy::Context;

class HostedField : public VelocityField {
 public:
  HostedField(HostedPolicy& policy, std::vector<Context> contexts)
      : policy_(policy), contexts_(std::move(contexts)) {}

  absl::StatusOr<Matrix> Velocity(std::span<const int> contexts, const Matrix& x,
                                  float t) override {
    std::vector<Context> chosen;
    for (const int context : contexts) chosen.push_back(contexts_[context]);
    return policy_.Velocity(chosen, x, t);
  }

 private:
  HostedPolicy& policy_;
  std::vector<Context> contexts_;
};

absl::StatusOr<HostedPolicy::Encoded> EncodeOne(HostedPolicy& policy, const PolicySpec& spec,
                                                const Observation& observation,
                                                const std::string& instruction) {
  NUDGE_RETURN_IF_ERROR(CheckObservation(observation, spec));
  NUDGE_ASSIGN_OR_RETURN(auto encoded, policy.Encode(observation, instruction));
  NUDGE_RETURN_IF_ERROR(CheckValues("the adapter's features", encoded.features, spec.feature_size));
  return encoded;
}

// Lets CheckHosted run the hosted policy directly, without gRPC.
class HostedRuntime : public Runtime {
 public:
  HostedRuntime(HostedPolicy& policy, PolicySpec spec) : policy_(policy), spec_(std::move(spec)) {}

  absl::StatusOr<Encoding> Encode(std::span<const Observation> observations,
                                  const std::string& instruction) const override {
    Matrix features(observations.size(), spec_.feature_size);
    std::vector<Context> contexts;
    for (const Observation& observation : observations) {
      NUDGE_ASSIGN_OR_RETURN(auto encoded, EncodeOne(policy_, spec_, observation, instruction));
      std::ranges::copy(encoded.features, features.row(std::ssize(contexts)).data());
      contexts.push_back(std::move(encoded.context));
    }
    return Encoding{features, std::make_unique<HostedField>(policy_, std::move(contexts))};
  }

 private:
  HostedPolicy& policy_;
  PolicySpec spec_;
};

class Handlers : public v1::WorkerService::CallbackService {
 public:
  using Call = grpc::CallbackServerContext;
  using Reactor = grpc::ServerUnaryReactor;

  Handlers(Bundle bundle, HostedPolicy& policy, const WorkerServiceOptions& options)
      : bundle_(std::move(bundle)),
        policy_(policy),
        options_(options),
        cache_(options.cache_size) {}

  Reactor* Describe(Call* call, const v1::DescribeRequest* /*request*/,
                    v1::WorkerDescription* response) override {
    response->set_protocol(kProtocolVersion);
    response->set_policy(bundle_.spec.name);
    response->set_fingerprint(bundle_.spec.fingerprint);
    response->set_instance(instance_);
    response->set_cache_size(options_.cache_size);
    Reactor* reactor = call->DefaultReactor();
    reactor->Finish(grpc::Status::OK);
    return reactor;
  }

  Reactor* Encode(Call* call, const v1::EncodeRequest* request,
                  v1::EncodeResponse* response) override {
    return Queue(call, request->caller(), [=, this] { return EncodeNext(*request, *response); });
  }

  Reactor* Velocity(Call* call, const v1::FlowRequest* request,
                    v1::FlowResponse* response) override {
    return Queue(call, request->caller(),
                 [=, this] { return FlowNext(*request, request->t(), *response); });
  }

  Reactor* Decode(Call* call, const v1::FlowRequest* request, v1::FlowResponse* response) override {
    return Queue(call, request->caller(),
                 [=, this] { return FlowNext(*request, std::nullopt, *response); });
  }

  WorkerQueue queue;

 private:
  Reactor* Queue(Call* call, const v1::Caller& caller,
                 std::function<absl::StatusOr<bool>()> piece) {
    Reactor* reactor = call->DefaultReactor();
    if (caller.instance() != instance_) {
      reactor->Finish({grpc::StatusCode::ABORTED, "the worker has restarted"});
      return reactor;
    }
    queue.Push({[call, piece = std::move(piece)]() -> absl::StatusOr<bool> {
                  if (call->IsCancelled()) return absl::CancelledError("the caller has gone");
                  return piece();
                },
                [reactor](const absl::Status& status) { reactor->Finish(ToGrpc(status)); }},
               caller.urgent());
    return reactor;
  }

  absl::StatusOr<bool> EncodeNext(const v1::EncodeRequest& request, v1::EncodeResponse& response) {
    if (response.handles_size() == request.observations_size()) return true;
    NUDGE_RETURN_IF_ERROR(bundle_.CheckInstruction(request.instruction()));
    const Observation observation = FromProto(request.observations(response.handles_size()));
    // A robot's observation is always new, and a check must really run the policy.
    const std::string key =
        request.caller().urgent() ? "" : KeyOf(observation, request.instruction());
    std::optional<std::uint64_t> handle = cache_.HandleOf(key);
    if (!handle) {
      NUDGE_ASSIGN_OR_RETURN(auto encoded,
                             EncodeOne(policy_, bundle_.spec, observation, request.instruction()));
      handle = cache_.Add(key, std::move(encoded));
    }
    NUDGE_ASSIGN_OR_RETURN(const HostedPolicy::Encoded* encoded, cache_.Find(*handle));
    response.add_handles(*handle);
    response.mutable_features()->Add(encoded->features.begin(), encoded->features.end());
    return response.handles_size() == request.observations_size();
  }

  absl::StatusOr<bool> FlowNext(const v1::FlowRequest& request, std::optional<float> t,
                                v1::FlowResponse& response) {
    const int size = bundle_.spec.noise_size();
    if (request.handles().empty() ||
        request.x_size() != std::int64_t{request.handles_size()} * size) {
      return Invalid("x needs ", size, " values for each of at least one handle");
    }
    const int first = response.chunks_size() / size;
    const int count = std::min(options_.batch, request.handles_size() - first);
    std::vector<Context> contexts(count);
    for (int i = 0; i < count; ++i) {
      NUDGE_ASSIGN_OR_RETURN(const auto* encoded, cache_.Find(request.handles(first + i)));
      contexts[i] = encoded->context;
    }
    HostedField field(policy_, std::move(contexts));
    const Matrix x =
        Eigen::Map<const Matrix>(request.x().data() + response.chunks_size(), count, size);
    const absl::StatusOr<Matrix> chunks =
        t ? field.Velocity(AllRows(count), x, *t)
          : nudge::Decode(bundle_.sampler, field, AllRows(count), x);
    for (int i = 0; i < count; ++i) {
      if (!chunks.ok() || !chunks->row(i).allFinite()) cache_.Distrust(request.handles(first + i));
    }
    NUDGE_RETURN_IF_ERROR(chunks.status());
    response.mutable_chunks()->Add(chunks->data(), chunks->data() + chunks->size());
    return first + count == request.handles_size();
  }

  const Bundle bundle_;
  HostedPolicy& policy_;
  const WorkerServiceOptions options_;
  const std::string instance_ = RandomEpisodeId();
  ContextCache cache_;  // used by the policy's thread alone
};

}  // namespace

absl::Status CheckHosted(const Bundle& bundle, HostedPolicy& policy) {
  if (bundle.runtime != "worker") {
    return Invalid(bundle.folder.string(), ": the runtime is '", bundle.runtime, "', not 'worker'");
  }
  return Policy::Create(bundle, std::make_shared<HostedRuntime>(policy, bundle.spec)).status();
}

struct WorkerService::Parts {
  std::optional<Handlers> handlers;
  Listener listener;
};

absl::StatusOr<std::unique_ptr<WorkerService>> WorkerService::Start(
    Bundle bundle, HostedPolicy& policy, const WorkerServiceOptions& options) {
  NUDGE_ASSIGN_OR_RETURN(const auto entrance, Entrance::Open(options.listen, options.access));
  if (options.cache_size < 2 || options.batch < 1) {
    return Invalid("the cache size must be at least 2, and the batch size at least 1");
  }
  NUDGE_RETURN_IF_ERROR(CheckHosted(bundle, policy));
  auto parts = std::make_unique<Parts>();
  Handlers& handlers = parts->handlers.emplace(std::move(bundle), policy, options);
  NUDGE_ASSIGN_OR_RETURN(parts->listener, Listener::Start(entrance, {&handlers}));
  return std::unique_ptr<WorkerService>(new WorkerService(std::move(parts)));
}

WorkerService::WorkerService(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}

WorkerService::~WorkerService() {
  parts_->handlers->queue.Close();
  parts_->listener.Stop();
}

void WorkerService::Run(const std::function<bool()>& stop) {
  while (!stop()) parts_->handlers->queue.Work(std::chrono::milliseconds(100));
}

const std::string& WorkerService::address() const { return parts_->listener.address; }

int WorkerService::waiting() const { return parts_->handlers->queue.size(); }

}  // namespace nudge
