#include "actor/learning/learner.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/Parallel.h>
#include <c10/core/InferenceMode.h>

#include <algorithm>
#include <optional>

#include "absl/strings/numbers.h"
#include "actor/learning/regression.h"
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

constexpr float kUpdatesPerCorrection = 3;
constexpr int kUpdatesPerProbeSet = 400;

class TorchLearner : public Learner {
 public:
  TorchLearner(const PolicySpec& policy, const LearnerOptions& options)
      : policy_(policy),
        options_(options),
        random_(at::detail::createCPUGenerator(options.seed)),
        actor_(policy.feature_size, kActorWidth, policy.chunk_size(), compute_, random_) {}

  absl::Status Restore(const std::string& state) {
    NUDGE_ASSIGN_OR_RETURN(TensorFile file, TensorFile::Parse(state));
    if (!absl::SimpleAtoi(file.metadata["imitated"], &imitated_) ||
        !absl::SimpleAtoi(file.metadata["reinforced"], &reinforced_)) {
      return Invalid("it does not say what it has learned from");
    }
    return actor_.Restore("actor.", file);
  }

  std::string Save() const override {
    TensorFile file;
    file.metadata = {{"imitated", absl::StrCat(imitated_)},
                     {"reinforced", absl::StrCat(reinforced_)}};
    actor_.Save("actor.", file);
    return file.Serialize();
  }

  absl::StatusOr<bool> Imitate(const Experience& experience, const std::stop_token& stop) override {
    if (experience.corrections().count == 0 || experience.corrections().added == imitated_) {
      return false;
    }
    return WithTorch([&] { return Round(experience, true, stop); });
  }

  absl::StatusOr<bool> Reinforce(const Experience& experience, const std::stop_token& stop,
                                 bool imitate) override {
    if (!HasNewRewards(experience)) return false;
    reinforced_ = experience.replay().added;
    return WithTorch([&] { return Round(experience, imitate, stop); });
  }

  bool ReinforceWouldImitate(const Experience& experience) const override {
    return imitated_ > 0 && HasNewRewards(experience);
  }

  TensorFile ActorTensors() const override {
    TensorFile file;
    actor_.Save("", file);
    PutTensor("input.mean", scaling_.mean, file);
    PutTensor("input.gain", scaling_.gain, file);
    file.Put("spread", {policy_.horizon, policy_.noise_width},
             std::vector<float>(policy_.noise_size()));
    return file;
  }

 private:
  bool HasNewRewards(const Experience& experience) const {
    return experience.replay().added != reinforced_ && Critics::CanJudge(experience.replay());
  }

  // Fits the teacher anew, and regresses the actor to it from the actor's last weights.
  absl::StatusOr<bool> Round(const Experience& experience, bool imitate,
                             const std::stop_token& stop) {
    const std::int64_t before = imitated_;
    if (imitate) imitated_ = experience.corrections().added;
    const Embedding embedding(experience, options_);
    scaling_ = embedding.scaling();
    std::optional<Critics> critics;
    if (reinforced_ > 0 && Critics::CanJudge(experience.replay())) {
      critics.emplace(experience, embedding, options_, random_);
    }
    Teacher teacher(
        ChooseExamples(experience, imitated_, critics ? &*critics : nullptr, options_, random_),
        embedding);
    if (critics && options_.Has(LearnerPart::kCritics)) teacher.Improve(*critics);

    const auto updates = static_cast<int>(std::clamp<float>(
        kUpdatesPerCorrection * (imitated_ - before), options_.min_updates, options_.max_updates));
    for (int first = 0; first < updates && !stop.stop_requested(); first += kUpdatesPerProbeSet) {
      const at::Tensor probes = DrawProbes(experience, scaling_, random_);
      Regress(actor_, scaling_.Apply(probes).to(compute_.device()),
              teacher.Predict(probes).to(compute_.device()),
              {first, std::min(updates, first + kUpdatesPerProbeSet), updates}, options_.actor_rate,
              stop);
    }
    if (stop.stop_requested()) return absl::CancelledError("the server is stopping");
    if (!actor_.IsFinite())
      return absl::InternalError("training diverged, so nothing was published");
    return true;
  }

  const PolicySpec policy_;
  const LearnerOptions options_;
  const at::TensorOptions compute_ = ComputeOn(options_.device, options_.mixed_precision);
  at::Generator random_;
  Network actor_;
  InputScaling scaling_;         // of the last round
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
