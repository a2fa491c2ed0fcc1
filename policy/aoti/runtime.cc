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

// Any thread may call it, but the package runs one call at a time.
absl::StatusOr<Matrix> RunPackage(const std::shared_ptr<Package>& package, at::Device device,
                                  int horizon, const Matrix& x, const Matrix& states, float t) try {
  at::internal::lazy_init_num_threads();  // or compiled code would ignore torch's thread limit
  const c10::InferenceMode no_gradients;
  // Always a copy: compiled code assumes torch's alignment, and may write to its inputs.
  const auto on_device = [&](const Matrix& rows, at::IntArrayRef shape) {
    return at::empty(shape, at::TensorOptions(device))
        .copy_(at::from_blob(const_cast<float*>(rows.data()), shape));
  };
  const std::vector<std::int64_t> shape = {x.rows(), horizon, x.cols() / horizon};
  const std::vector<at::Tensor> outputs =
      package->run({on_device(x, shape), on_device(states, {states.rows(), states.cols()}),
                    at::full({x.rows()}, t, at::TensorOptions(device).dtype(at::kFloat))});
  if (outputs.size() != 1 || outputs[0].sizes() != at::IntArrayRef(shape)) {
    return Invalid("the exported network must give one tensor [", absl::StrJoin(shape, ", "), "]");
  }
  Matrix velocity(x.rows(), x.cols());
  at::from_blob(velocity.data(), shape).copy_(outputs[0]);
  return velocity;
} catch (const std::exception& error) {
  return absl::InternalError(absl::StrCat("the exported network failed: ", FirstLine(error)));
}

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
    const at::Device place(device);
    const auto package = std::make_shared<Package>(path, "model", /*run_single_threaded=*/false,
                                                   /*num_runners=*/1, place.index());
    runtime = std::make_shared<StateRuntime>(
        std::bind_front(RunPackage, package, place, bundle.spec.horizon));
  } catch (const std::exception& error) {
    return CannotLoad(path, error.what());
  }
  return Policy::Create(std::move(bundle), std::move(runtime));
}

}  // namespace nudge
