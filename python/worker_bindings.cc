#include <cstdio>

#include "domain/status_macros.h"
#include "domain/waiting.h"
#include "policy/worker/service.h"
#include "policy/worker_runtime.h"
#include "python/bindings.h"

namespace nudge::python {
namespace {

// `encode(seen, instruction)` gives a context and features, where `seen` is a list of states with
// their images, oldest first. `velocity(contexts, x, t)` gives an array. An Exception from either
// fails that call alone; Ctrl-C passes through.
class PythonPolicy : public HostedPolicy {
 public:
  PythonPolicy(nb::handle encode, nb::handle velocity) : encode_(encode), velocity_(velocity) {}

  absl::StatusOr<Encoded> Encode(const Observation& observation,
                                 const std::string& instruction) override {
    std::vector<const Observation*> ticks;
    ticks.reserve(observation.history.size() + 1);
    for (const Observation& earlier : observation.history) ticks.push_back(&earlier);
    ticks.push_back(&observation);
    std::vector<Frame> frames;
    for (const Observation* tick : ticks) {
      for (const Image& image : tick->images) {
        NUDGE_ASSIGN_OR_RETURN(frames.emplace_back(), At(image.camera, DecodeJpeg(image.jpeg)));
      }
    }
    return Call<Encoded>([&] {
      nb::list seen;
      auto frame = frames.begin();
      for (const Observation* tick : ticks) {
        nb::dict images;
        for (const Image& image : tick->images) {
          images[image.camera.c_str()] =
              ToNumpy(std::move(frame->rgb), frame->height, frame->width, 3);
          ++frame;
        }
        seen.append(nb::make_tuple(ToNumpy(tick->state, tick->state.size()), images));
      }
      const nb::object pair = encode_(seen, instruction);
      const Context context(nb::object(pair[0]).release().ptr(), [](PyObject* object) {
        const HeldGil gil;
        Py_DECREF(object);
      });
      return Encoded{context, VectorOf(nb::cast<Floats>(pair[1]))};
    });
  }

  absl::StatusOr<Matrix> Velocity(std::span<const Context> contexts, const Matrix& x,
                                  float t) override {
    return Call<Matrix>([&]() -> absl::StatusOr<Matrix> {
      nb::list objects;
      for (const Context& context : contexts) {
        objects.append(nb::handle(static_cast<PyObject*>(context.get())));
      }
      return MatrixLike(x, velocity_(objects, RowsToNumpy(x), t));
    });
  }

 private:
  template <typename Result, typename Work>
  static absl::StatusOr<Result> Call(Work work) {
    const HeldGil gil;
    try {
      return work();
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_Exception)) throw;
      std::fprintf(stderr, "%s\n", error.what());
      return absl::InternalError(
          absl::StrCat("the adapter raised ", nb::repr(error.value()).c_str()).substr(0, 500));
    }
  }

  nb::handle encode_;
  nb::handle velocity_;
};

// Blocks until `stop()`, and gives `ready` the address first.
void Serve(const Bundle& bundle, nb::handle encode, nb::handle velocity, const std::string& listen,
           int cache_size, int batch, nb::handle ready, nb::handle stop,
           const std::string& access) {
  PythonPolicy policy(encode, velocity);
  const ReleasedGil released;
  const auto service =
      OrThrow(WorkerService::Start(bundle, policy, {listen, cache_size, batch, access}));
  {
    const HeldGil gil;
    ready(service->address());
  }
  service->Run([&] {
    CheckSignals();
    const HeldGil gil;
    return nb::cast<bool>(stop());
  });
}

Policy Load(const Bundle& bundle, std::vector<std::string> addresses,
            std::optional<Seconds> timeout) {
  WorkerOptions options = {.addresses = std::move(addresses), .give_up = [] {
                             CheckSignals();
                             return false;
                           }};
  options.timeout = timeout.value_or(options.timeout);
  return OrThrow(LoadWorkerPolicy(bundle, options));
}

nb::tuple MakePlan(const Policy& policy, const PolicySpec& robots, const Observation& observation,
                   const std::string& instruction, nb::handle choose) {
  OrThrow(policy.CheckSame(robots));
  const PolicySpec& spec = policy.spec();
  Plan plan = WithoutGil([&] {
    return OrThrow(policy.MakePlan(observation, instruction, [&](std::span<const float> features) {
      const HeldGil gil;
      return VectorOf(nb::cast<Floats>(
          choose(ToNumpy(std::vector(features.begin(), features.end()), features.size()))));
    }));
  });
  return nb::make_tuple(ToNumpy(std::move(plan.features), spec.feature_size),
                        ToNumpy(std::move(plan.noise), spec.horizon, spec.noise_width),
                        ToNumpy(std::move(plan.chunk), spec.chunk_rows(), spec.action_size()));
}

Numpy<float> Features(const Policy& policy, const Observation& observation,
                      const std::string& instruction) {
  return ToNumpy(WithoutGil([&] { return OrThrow(policy.Features(observation, instruction)); }),
                 policy.spec().feature_size);
}

}  // namespace

void BindWorker(nb::module_& module) {
  const WorkerServiceOptions defaults;
  module.attr("WORKER_ADDRESS") = defaults.listen;
  module.attr("WORKER_CACHE_SIZE") = defaults.cache_size;
  module.attr("WORKER_BATCH") = defaults.batch;
  module.def("serve_worker", &Serve);
  module.def("check_hosted", [](const Bundle& bundle, nb::handle encode, nb::handle velocity) {
    PythonPolicy policy(encode, velocity);
    WithoutGil([&] { OrThrow(CheckHosted(bundle, policy)); });
  });
  module.def("worker_policy", &Load, nb::arg(), nb::arg(), nb::arg().none());
  module.def("make_plan", &MakePlan);
  module.def("features_of", &Features);
}

}  // namespace nudge::python
