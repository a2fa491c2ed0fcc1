// A Policy whose velocity is a Python function, so that an exported network is sampled and checked
// by the same code here as in the server.
#include <nanobind/stl/map.h>

#include "policy/aoti_package.h"
#include "policy/policy.h"
#include "policy/runtime.h"
#include "python/bindings.h"

namespace nudge::python {
namespace {

// The Python object that holds the Policy keeps `function` alive. A Python exception passes
// through.
absl::StatusOr<Matrix> CallVelocity(nb::handle function, const Matrix& x, const Matrix& states,
                                    float t) {
  const HeldGil gil;
  return MatrixLike(x, function(RowsToNumpy(x), RowsToNumpy(states), t));
}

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
        return OrThrow(Policy::Create(
            bundle, std::make_shared<StateRuntime>(std::bind_front(CallVelocity, function))));
      },
      nb::keep_alive<0, 2>());
}

}  // namespace nudge::python
