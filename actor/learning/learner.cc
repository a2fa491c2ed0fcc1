#include "actor/learning/learner.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/Parallel.h>
#include <ATen/ops/mm.h>
#include <c10/core/InferenceMode.h>

#include "absl/strings/str_cat.h"
#include "actor/learning/contradictions.h"
#include "actor/learning/distillation.h"
#include "actor/learning/teacher.h"

namespace nudge {
namespace {

// The weights are stored in half precision, which halves a version and moves its noise by about a
// thousandth.
absl::StatusOr<TensorFile> ActorTensors(const PolicySpec& policy, const Embedding& embedding,
                                        Layers layers) {
  layers[0].weight = at::mm(layers[0].weight, embedding.projection().t());
  TensorFile file;
  bool finite = true;
  const auto put = [&](const std::string& name, const at::Tensor& tensor, at::ScalarType type) {
    const at::Tensor flat = tensor.to(type).contiguous();
    finite &= flat.sum(at::kFloat).isfinite().item<bool>();
    file.PutBytes(name, type == at::kHalf ? "F16" : "F32", flat.sizes().vec(),
                  std::string(static_cast<const char*>(flat.const_data_ptr()), flat.nbytes()));
  };
  for (std::size_t i = 0; i < layers.size(); ++i) {
    put(absl::StrCat("layers.", i, ".weight"), layers[i].weight, at::kHalf);
    put(absl::StrCat("layers.", i, ".bias"), layers[i].bias, at::kFloat);
  }
  put("input.mean", embedding.scaling().mean, at::kFloat);
  put("input.gain", embedding.scaling().gain, at::kFloat);
  file.Put("spread", {policy.horizon, policy.noise_width}, std::vector<float>(policy.noise_size()));
  if (!finite) return absl::InternalError("training diverged, so nothing was published");
  return file;
}

}  // namespace

void UseOneTorchThread() {
  at::set_num_threads(1);
  at::init_num_threads();
}

std::optional<Coverage> NextRound(const Experience& experience, Coverage last, Schedule schedule) {
  Coverage next = last;
  if (schedule != Schedule::kReward && experience.corrections().count > 0) {
    next.correction = std::max(last.correction, experience.corrections().id.back());
  }
  const bool first_sft = last.correction == 0 && next.correction > 0;
  if (schedule != Schedule::kCorrections && !first_sft && Critics::CanJudge(experience.replay())) {
    next.transitions = experience.replay().added;
  }
  return next == last ? std::nullopt : std::optional(next);
}

absl::StatusOr<LearnedActor> Learn(const Experience& experience, Coverage coverage,
                                   const LearnerOptions& options) try {
  const c10::InferenceMode no_autograd;
  // The seed differs between rounds. The actor imitates its own chunks, so with a fixed seed the
  // same fitting error would build up from round to round.
  at::Generator random = at::detail::createCPUGenerator(coverage.correction + coverage.transitions);
  const Embedding embedding(experience, options, random);
  LearnedActor learned = {.contradictions = FindContradictions(experience, embedding)};
  std::optional<Critics> critics;
  if (coverage.transitions > 0 && Critics::CanJudge(experience.replay())) {
    learned.critic_loss = critics.emplace(experience, embedding, options, random).loss();
  }
  const WeightedExamples examples = ChooseExamples(experience, embedding, coverage.correction,
                                                   critics ? &*critics : nullptr, options, random);
  Teacher teacher(examples);
  if (critics && options.Has(LearnerPart::kCritics)) teacher.Improve(*critics);

  const Probes probes = DrawProbes(SampleStates(experience, embedding, random), random);
  auto tensors = ActorTensors(experience.policy(), embedding,
                              Distil(probes, teacher.Predict(probes.states), random));
  if (!tensors.ok()) return tensors.status();
  learned.tensors = *std::move(tensors);
  return learned;
} catch (const c10::Error& error) {
  const std::string message = error.what_without_backtrace();
  return absl::InternalError("LibTorch: " + message.substr(0, message.find('\n')));
}

}  // namespace nudge
