#include "actor/learning/learner.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/Parallel.h>
#include <c10/core/InferenceMode.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/numbers.h"
#include "actor/learning/q_learning.h"
#include "actor/learning/teacher.h"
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
  TorchLearner(const PolicySpec& policy, const LearnerOptions& options, Flow flow)
      : policy_(policy),
        options_(options),
        random_(at::detail::createCPUGenerator(options.seed)),
        actor_(policy.feature_size, options.width, policy.chunk_size(), compute_, random_),
        critics_(policy.feature_size, policy.chunk_size(), options, compute_, random_) {
    if (flow.field) {
      frozen_ =
          std::make_unique<StatePolicy>(std::move(flow), policy.horizon, policy.action_size());
    }
  }

  absl::Status Restore(const std::string& state) {
    NUDGE_ASSIGN_OR_RETURN(TensorFile file, TensorFile::Parse(state));
    if (!absl::SimpleAtoi(file.metadata["imitated"], &imitated_) ||
        !absl::SimpleAtoi(file.metadata["reinforced"], &reinforced_)) {
      return Invalid("it does not say what it has learned from");
    }
    NUDGE_RETURN_IF_ERROR(actor_.Restore("actor.", file));
    scaling_ = InputScaling::Restore(file, policy_.feature_size);
    return critics_.Restore(file);
  }

  std::string Save() const override {
    TensorFile file;
    file.metadata = {{"imitated", absl::StrCat(imitated_)},
                     {"reinforced", absl::StrCat(reinforced_)}};
    actor_.Save("actor.", file);
    critics_.Save(file);
    scaling_.Save(file);
    return file.Serialize();
  }

  absl::StatusOr<bool> Imitate(const Experience& experience, const std::stop_token& stop) override {
    if (experience.corrections().count == 0 || experience.corrections().added == imitated_) {
      return false;
    }
    return WithTorch([&] {
      scaling_ = InputScaling::Fit(experience);
      return Teach(experience, TakeFresh(experience.corrections(), imitated_), stop);
    });
  }

  absl::StatusOr<bool> Reinforce(const Experience& experience, const std::stop_token& stop,
                                 bool imitate) override {
    if (!HasRewards(experience.replay()) || experience.replay().added == reinforced_) return false;
    return WithTorch([&] {
      // With no teacher the actor moves from where it is, which another scaling would change.
      const bool taught = imitate && imitated_ > 0;
      if (taught || !scaling_.mean.defined()) scaling_ = InputScaling::Fit(experience);
      const float fresh = TakeFresh(experience.replay(), reinforced_);
      critics_.Fit(Scale(experience.replay()), actor_,
                   Updates(fresh * options_.q_updates_per_transition, options_.min_critic_updates),
                   random_, stop);
      if (!taught) return Teach(experience, std::nullopt, stop);
      return Teach(experience, TakeFresh(experience.corrections(), imitated_), stop);
    });
  }

  bool ReinforceWouldImitate(const Experience& experience) const override {
    return imitated_ > 0 && HasRewards(experience.replay()) &&
           experience.replay().added != reinforced_;
  }

  TensorFile ActorTensors() const override {
    TensorFile file;
    actor_.Save("", file);
    scaling_.Save(file);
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
  // After a restart the experience may hold less of a long history than has been seen.
  static float TakeFresh(const Experience::Examples& set, std::int64_t& seen) {
    return static_cast<float>(
        std::max<std::int64_t>(0, set.added - std::exchange(seen, set.added)));
  }

  bool HasRewards(const Experience::Replay& replay) const {
    return replay.count >= options_.min_transitions && replay.highest_return > replay.lowest_return;
  }

  int Updates(float wanted, int least) const {
    return static_cast<int>(std::clamp<float>(wanted, least, options_.max_updates));
  }

  at::Tensor OnDevice(const std::vector<float>& values, std::int64_t rows) const {
    return Borrow(values, rows).to(device_);
  }

  at::Tensor Inputs(const at::Tensor& features) const {
    return scaling_.Apply(features).to(device_);
  }

  // Regresses the actor to the teacher's noise, moved up the critics' slope. Without
  // `fresh_corrections` there is no teacher, and it is the actor's own noise that moves.
  absl::StatusOr<bool> Teach(const Experience& experience, std::optional<float> fresh_corrections,
                             const std::stop_token& stop) {
    const bool rewarded = reinforced_ > 0 && HasRewards(experience.replay());
    std::optional<Teacher> teacher;
    if (fresh_corrections) {
      teacher.emplace(ChooseExamples(experience, rewarded, options_, random_), frozen_.get(),
                      scaling_, options_, random_);
    }
    const int updates = Updates(fresh_corrections.value_or(0) * options_.sft_updates_per_correction,
                                options_.min_updates);
    for (int first = 0; first < updates && !stop.stop_requested();) {
      const at::Tensor probes = DrawProbes(experience, scaling_, options_, random_);
      const at::Tensor inputs = Inputs(probes);
      at::Tensor noise = teacher ? teacher->Predict(probes).to(device_) : actor_.Forward(inputs);
      if (rewarded) noise = critics_.Improve(inputs, noise, random_);
      const int last = std::min(updates, first + options_.updates_per_probe_set);
      Regress(actor_, inputs, noise, {first, last, updates}, options_, stop);
      first = last;
    }
    return Finish(stop);
  }

  ScaledReplay Scale(const Experience::Replay& replay) const {
    const float range = replay.highest_return - replay.lowest_return;
    return {.inputs = Inputs(Borrow(replay.features, replay.count)),
            .noise = OnDevice(replay.noise, replay.count),
            .reward = OnDevice(replay.reward, replay.count).div(range),
            .discount = OnDevice(replay.discount, replay.count),
            .next_inputs = Inputs(Borrow(replay.next_features, replay.count)),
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
  std::unique_ptr<const StatePolicy> frozen_;  // null without a flow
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
                                                         const std::string& state, Flow flow) {
  return WithTorch([&]() -> absl::StatusOr<std::unique_ptr<Learner>> {
    auto learner = std::make_unique<TorchLearner>(policy, options, std::move(flow));
    if (!state.empty()) NUDGE_RETURN_IF_ERROR(At("the learner's state", learner->Restore(state)));
    return learner;
  });
}

}  // namespace nudge
