// A Policy whose velocity is a Python function, so that an exported network is sampled and checked
// by the same code here as in the server.
#include <nanobind/stl/map.h>

#include "policy/aoti_package.h"
#include "policy/policy.h"
#include "policy/runtime.h"
#include "python/bindings.h"

namespace nudge::python {
namespace {

Numpy<float> RowsToNumpy(const Matrix& rows) {
  return ToNumpy(std::vector(rows.data(), rows.data() + rows.size()), rows.rows(), rows.cols());
}

class HostedField : public VelocityField {
 public:
  HostedField(nb::handle function, Matrix states)
      : function_(function), states_(std::move(states)) {}

  // A Python exception passes through to the caller.
  absl::StatusOr<Matrix> Velocity(std::span<const int> contexts, const Matrix& x,
                                  float t) override {
    if (x.rows() == 0) return x;
    Matrix states(x.rows(), states_.cols());
    for (Eigen::Index row = 0; row < x.rows(); ++row) states.row(row) = states_.row(contexts[row]);
    const HeldGil gil;
    const auto velocity = nb::cast<Floats>(function_(RowsToNumpy(x), RowsToNumpy(states), t));
    if (std::cmp_not_equal(velocity.size(), x.size())) {
      return absl::InvalidArgumentError("the velocity must have the shape of x");
    }
    return Matrix(Eigen::Map<const Matrix>(velocity.data(), x.rows(), x.cols()));
  }

 private:
  nb::handle function_;
  Matrix states_;
};

class HostedRuntime : public Runtime {
 public:
  explicit HostedRuntime(nb::handle function) : function_(function) {}

  absl::StatusOr<Encoding> Encode(std::span<const Observation> observations,
                                  const std::string& /*instruction*/) const override {
    const Matrix states = StatesOf(observations);
    return Encoding{states, std::make_unique<HostedField>(function_, states)};
  }

 private:
  nb::handle function_;  // kept alive by the Python object that holds the Policy
};

std::string CheckedPackage(const Bundle& bundle, const PackageHost& host, nb::handle read) {
  return OrThrow(CheckPackage(bundle, host, [&](const std::string& path) {
    try {
      return nb::cast<PackageMetadata>(read(path));
    } catch (const nb::python_error& error) {
      throw std::runtime_error(nb::str(error.value()).c_str());  // without the traceback
    }
  }));
}

}  // namespace

void BindHosted(nb::module_& module) {
  nb::class_<PackageHost>(module, "PackageHost").def_static("here", &PackageHost::Here);
  module.def("package_labels", &PackageLabels);
  module.def("check_package", &CheckedPackage);
  module.def(
      "hosted_policy",
      [](const Bundle& bundle, nb::handle function) {
        return OrThrow(Policy::Create(bundle, std::make_shared<HostedRuntime>(function)));
      },
      nb::keep_alive<0, 2>());
}

}  // namespace nudge::python
