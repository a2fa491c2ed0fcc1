#include "actor/learning/learner.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/Parallel.h>
#include <c10/core/InferenceMode.h>

#include <algorithm>

#include "absl/strings/numbers.h"
#include "actor/learning/q_learning.h"
#include "domain/status_macros.h"

namespace nudge {
namespace {

// Turns LibTorch's exceptions into a status, and spares its autograd bookkeeping.
template <typename Work>
std::invoke_result_t<Work> WithTorch(Work work) {
  try {
    const c10::InferenceMode no_autograd;
    return work();
  } catch (const c10::Error& error) {
    const std::string message = error.what_without_backtrace();
    return absl::InternalError("LibTorch: " + message.substr(0, message.find('\n')));
  }
}

class TorchLearner : public Learner {
 public:
  TorchLearner(const PolicySpec& policy, const LearnerOptions& options)
      : policy_(policy),
        options_(options),
        random_(at::detail::createCPUGenerator(options.seed)),
        actor_(policy.feature_size, options.width, policy.chunk_size(), compute_, random_),
        critics_(policy.feature_size, policy.chunk_size(), options, compute_, random_) {}

  absl::Status Restore(const std::string& state) {
    NUDGE_ASSIGN_OR_RETURN(TensorFile file, TensorFile::Parse(state));
    if (!absl::SimpleAtoi(file.metadata["imitated"], &imitated_) ||
        !absl::SimpleAtoi(file.metadata["reinforced"], &reinforced_)) {
      return Invalid("it does not say what it has learned from");
    }
    NUDGE_RETURN_IF_ERROR(actor_.Restore("actor.", file));
    return critics_.Restore(file);
  }

  std::string Save() const override {
    TensorFile file;
    file.metadata = {{"imitated", absl::StrCat(imitated_)},
                     {"reinforced", absl::StrCat(reinforced_)}};
    actor_.Save("actor.", file);
    critics_.Save(file);
    return file.Serialize();
  }

  absl::StatusOr<bool> Imitate(const Experience& experience, const std::stop_token& stop) override {
    const std::int64_t fresh = experience.corrections().count - imitated_;
    if (fresh <= 0) return false;
    imitated_ += fresh;
    return WithTorch([&] {
      scaling_ = InputScaling::Fit(experience);
      Regress(actor_, ExamplesOf(experience), Updates(fresh * options_.sft_updates_per_correction),
              options_, random_, stop);
      return Finish(stop);
    });
  }

  absl::StatusOr<bool> Reinforce(const Experience& experience,
                                 const std::stop_token& stop) override {
    const Experience::Replay& replay = experience.replay();
    const std::int64_t fresh = replay.count - reinforced_;
    if (fresh <= 0 || replay.count < options_.min_transitions ||
        replay.highest_return == replay.lowest_return) {
      return false;
    }
    reinforced_ += fresh;
    return WithTorch([&] {
      scaling_ = InputScaling::Fit(experience);
      const ScaledReplay scaled = Scale(replay);
      critics_.Fit(scaled, actor_, Updates(fresh * options_.q_updates_per_transition), random_,
                   stop);
      // The corrections stay in every batch, so reward cannot make the actor forget them.
      std::vector<ExampleSet> sets = ExamplesOf(experience);
      sets.push_back(critics_.Improve(scaled, actor_, random_));
      Regress(actor_, sets, options_.min_updates, options_, random_, stop);
      return Finish(stop);
    });
  }

  TensorFile ActorTensors() const override {
    TensorFile file;
    actor_.Save("", file);
    PutTensor("input.mean", scaling_.mean, file);
    PutTensor("input.gain", scaling_.gain, file);
    std::vector<float> spread(policy_.noise_size());
    for (std::size_t i = 0; i < spread.size(); ++i) {
      if (static_cast<int>(i) % policy_.noise_width < policy_.action_size()) {
        spread[i] = options_.spread;
      }
    }
    file.Put("spread", {policy_.horizon, policy_.noise_width}, spread);
    return file;
  }

 private:
  int Updates(float wanted) const {
    return static_cast<int>(std::clamp<float>(wanted, options_.min_updates, options_.max_updates));
  }

  at::Tensor OnDevice(const std::vector<float>& values, std::int64_t rows) const {
    return Borrow(values, rows).to(device_);
  }

  // Only what SFT has been asked to learn: a session on reward alone imitates nothing.
  std::vector<ExampleSet> ExamplesOf(const Experience& experience) const {
    const Experience::Examples& set = experience.corrections();
    if (imitated_ == 0) return {};
    return {{scaling_.Apply(set.features, set.count, device_), OnDevice(set.noise, set.count),
             OnDevice(set.weight, set.count)}};
  }

  ScaledReplay Scale(const Experience::Replay& replay) const {
    const float range = replay.highest_return - replay.lowest_return;
    return {.inputs = scaling_.Apply(replay.features, replay.count, device_),
            .noise = OnDevice(replay.noise, replay.count),
            .reward = OnDevice(replay.reward, replay.count).div(range),
            .discount = OnDevice(replay.discount, replay.count),
            .next_inputs = scaling_.Apply(replay.next_features, replay.count, device_),
            .lowest_value = replay.lowest_return / range,
            .highest_value = replay.highest_return / range};
  }

  absl::StatusOr<bool> Finish(const std::stop_token& stop) const {
    if (stop.stop_requested()) return absl::CancelledError("the server is stopping");
    if (!actor_.IsFinite() || !critics_.IsFinite()) {
      return absl::InternalError("training diverged, so nothing was published");
    }
    return true;
  }

  const PolicySpec policy_;
  const LearnerOptions options_;
  const at::TensorOptions compute_ = ComputeOn(options_.device, options_.mixed_precision);
  const at::Device device_ = compute_.device();
  at::Generator random_;
  Network actor_;
  Critics critics_;
  InputScaling scaling_;
  std::int64_t imitated_ = 0;    // corrections that SFT has seen
  std::int64_t reinforced_ = 0;  // transitions that Q-learning has seen
};

}  // namespace

void UseOneTorchThread() {
  at::set_num_threads(1);
  at::init_num_threads();
}

absl::StatusOr<std::unique_ptr<Learner>> Learner::Create(const PolicySpec& policy,
                                                         const LearnerOptions& options,
                                                         const std::string& state) {
  return WithTorch([&]() -> absl::StatusOr<std::unique_ptr<Learner>> {
    auto learner = std::make_unique<TorchLearner>(policy, options);
    if (!state.empty()) NUDGE_RETURN_IF_ERROR(At("the learner's state", learner->Restore(state)));
    return learner;
  });
}

}  // namespace nudge
