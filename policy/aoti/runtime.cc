#include "policy/aoti/runtime.h"

#include <ATen/Parallel.h>
#include <ATen/Version.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/full.h>
#include <c10/core/InferenceMode.h>
#include <torch/csrc/inductor/aoti_package/model_package_loader.h>
#include <torch/cuda.h>
#include <torch/version.h>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "domain/status_macros.h"
#include "policy/aoti_package.h"
#include "policy/runtime.h"

namespace nudge {
namespace {

using Package = torch::inductor::AOTIModelPackageLoader;

// Torch appends a stack trace.
std::string FirstLine(const std::exception& error) {
  const std::string text = error.what();
  return text.substr(0, text.find('\n'));
}

class AotiRuntime : public Runtime {
 public:
  AotiRuntime(const std::string& path, at::Device device, const PolicySpec& spec)
      : package_(path, "model", /*run_single_threaded=*/false, /*num_runners=*/1, device.index()),
        device_(device),
        horizon_(spec.horizon),
        width_(spec.noise_width) {}

  absl::StatusOr<Encoding> Encode(std::span<const Observation> observations,
                                  const std::string& /*instruction*/) const override {
    const Matrix states = StatesOf(observations);
    return Encoding{states, std::make_unique<Field>(*this, states)};
  }

 private:
  class Field : public VelocityField {
   public:
    Field(const AotiRuntime& runtime, Matrix states)
        : runtime_(runtime), states_(std::move(states)) {}

    absl::StatusOr<Matrix> Velocity(std::span<const int> contexts, const Matrix& x,
                                    float t) override {
      if (x.rows() == 0) return x;
      Matrix states(x.rows(), states_.cols());
      for (Eigen::Index i = 0; i < x.rows(); ++i) states.row(i) = states_.row(contexts[i]);
      try {
        return runtime_.Run(x, states, t);
      } catch (const std::exception& error) {
        return absl::InternalError(absl::StrCat("the exported network failed: ", FirstLine(error)));
      }
    }

   private:
    const AotiRuntime& runtime_;
    Matrix states_;
  };

  // Always a copy: compiled code assumes torch's alignment, and may write to its inputs.
  at::Tensor OnDevice(const Matrix& rows, at::IntArrayRef shape) const {
    return at::empty(shape, at::TensorOptions(device_))
        .copy_(at::from_blob(const_cast<float*>(rows.data()), shape));
  }

  absl::StatusOr<Matrix> Run(const Matrix& x, const Matrix& states, float t) const {
    at::internal::lazy_init_num_threads();  // or compiled code would ignore torch's thread limit
    const c10::InferenceMode no_gradients;
    const std::vector<std::int64_t> shape = {x.rows(), horizon_, width_};
    const std::vector<at::Tensor> outputs =
        package_.run({OnDevice(x, shape), OnDevice(states, {states.rows(), states.cols()}),
                      at::full({x.rows()}, t, at::TensorOptions(device_).dtype(at::kFloat))});
    if (outputs.size() != 1 || outputs[0].sizes() != at::IntArrayRef(shape)) {
      return Invalid("the exported network must give one tensor [", absl::StrJoin(shape, ", "),
                     "]");
    }
    Matrix velocity(x.rows(), x.cols());
    at::from_blob(velocity.data(), shape).copy_(outputs[0]);
    return velocity;
  }

  mutable Package package_;  // it makes callers take turns
  at::Device device_;
  int horizon_;
  int width_;
};

PackageMetadata ReadMetadata(const std::string& path) {
  const auto metadata = Package::load_metadata_from_package(path, "model");
  return {metadata.begin(), metadata.end()};
}

}  // namespace

absl::Status CheckDevice(const std::string& device) {
  if (device == "cpu") return absl::OkStatus();
  std::size_t index = 0;
  const bool numbered = device.starts_with("cuda:") && absl::SimpleAtoi(device.substr(5), &index) &&
                        device == absl::StrCat("cuda:", index);
  if (device != "cuda" && !numbered) {
    return Invalid("the device must be cpu, cuda or cuda:N, not '", device, "'");
  }
  const std::size_t count = static_cast<unsigned char>(torch::cuda::device_count());
  if (index < count) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("there is no device '", device, "': this LibTorch finds ", count,
                   " CUDA devices; use cpu, or a CUDA build of LibTorch on a machine with a GPU"));
}

absl::StatusOr<Policy> LoadAotiPolicy(Bundle bundle, const std::string& device) {
  NUDGE_RETURN_IF_ERROR(CheckDevice(device));
  const PackageHost host = PackageHost::Here(TORCH_VERSION, device.substr(0, device.find(':')),
                                             at::get_cpu_capability());
  NUDGE_ASSIGN_OR_RETURN(const std::string path, CheckPackage(bundle, host, ReadMetadata));
  std::shared_ptr<const Runtime> runtime;
  try {
    runtime = std::make_shared<AotiRuntime>(path, at::Device(device), bundle.spec);
  } catch (const std::exception& error) {
    return CannotLoad(path, error.what());
  }
  return Policy::Create(std::move(bundle), std::move(runtime));
}

}  // namespace nudge
