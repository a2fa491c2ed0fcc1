// The C++ side of `./run bench learner`: times the actor's updates on the data of a file.
//
//   bench-learner FILE WIDTH UPDATES OUTPUT
#include <ATen/CPUGeneratorImpl.h>
#include <c10/core/InferenceMode.h>

#include <ctime>
#include <iostream>

#include "actor/learning/learner.h"
#include "actor/learning/regression.h"
#include "domain/file.h"

namespace nudge {
namespace {

template <typename Work>
double CpuSeconds(Work work) {
  const std::clock_t start = std::clock();
  work();
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

void Run(const std::vector<std::string>& arguments) {
  UseOneTorchThread();
  const c10::InferenceMode no_autograd;
  const TensorFile file = TensorFile::Read(arguments.at(1)).value();
  const auto read = [&](const char* name) {
    const auto array = file.Floats(name, {kAnySize, kAnySize}).value();
    return Borrow(array.values, array.shape[0]).clone();
  };
  const at::Tensor inputs = read("features");
  const at::Tensor noise = read("noise");
  const LearnerOptions options;
  const int width = std::stoi(arguments.at(2));
  const int updates = std::stoi(arguments.at(3));
  const auto features = static_cast<int>(inputs.size(1));
  const auto outputs = static_cast<int>(noise.size(1));
  const at::TensorOptions compute = ComputeOn(options.device, options.mixed_precision);
  at::Generator random = at::detail::createCPUGenerator(options.seed);

  Network warm_up(features, width, outputs, compute, random);
  Regress(warm_up, inputs, noise, {0, 2, 2}, options.actor_rate, {});
  Network actor(features, width, outputs, compute, random);
  std::cout << CpuSeconds([&] {
    Regress(actor, inputs, noise, {0, updates, updates}, options.actor_rate, {});
  }) << '\n';

  TensorFile output;
  PutTensor("mean", actor.Forward(read("test_features")), output);
  if (const absl::Status status = WriteFile(arguments.at(4), output.Serialize()); !status.ok()) {
    throw std::runtime_error(status.ToString());
  }
}

}  // namespace
}  // namespace nudge

int main(int argc, char** argv) try {
  nudge::Run({argv, argv + argc});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
