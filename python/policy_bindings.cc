#include <random>

#include "actor/actor.h"
#include "policy/mlp_runtime.h"
#include "python/bindings.h"

namespace nudge::python {
namespace {

void BindBundle(nb::module_& module) {
  nb::class_<PolicySpec>(module, "PolicySpec", "A policy's names and sizes, from its policy.json.")
      .def_ro("name", &PolicySpec::name)
      .def_ro("fingerprint", &PolicySpec::fingerprint)
      .def_ro("state_names", &PolicySpec::state_names)
      .def_ro("action_names", &PolicySpec::action_names)
      .def_ro("cameras", &PolicySpec::cameras)
      .def_ro("control_hz", &PolicySpec::control_hz)
      .def_ro("horizon", &PolicySpec::horizon)
      .def_ro("execute", &PolicySpec::execute)
      .def_ro("noise_width", &PolicySpec::noise_width)
      .def_ro("feature_size", &PolicySpec::feature_size)
      .def_ro("history", &PolicySpec::history)
      .def_ro("first_row", &PolicySpec::first_row)
      .def_prop_ro("chunk_rows", &PolicySpec::chunk_rows)
      .def_prop_ro("state_size", &PolicySpec::state_size)
      .def_prop_ro("action_size", &PolicySpec::action_size);

  nb::class_<Bundle>(module, "Bundle", "Describes a policy. Load one with Bundle.read(folder).")
      .def_static("read",
                  [](const std::filesystem::path& folder) {
                    return WithoutGil([&] { return OrThrow(Bundle::Read(folder)); });
                  })
      .def_ro("folder", &Bundle::folder)
      .def_ro("spec", &Bundle::spec)
      .def_ro("runtime", &Bundle::runtime)
      .def_prop_ro("steps", [](const Bundle& self) { return self.sampler.steps; })
      .def("set_action_kinds",
           [](Bundle& self, const std::vector<std::string>& kinds) {
             OrThrow(self.SetActionKinds(kinds));
           })
      .def_ro("action_low", &Bundle::action_low)
      .def_ro("action_high", &Bundle::action_high);
}

void BindActor(nb::module_& module) {
  nb::class_<Actor>(module, "Actor")
      .def_static("load",
                  [](const std::filesystem::path& path) {
                    return WithoutGil([&] { return OrThrow(Actor::Load(path)); });
                  })
      .def_static("parse",
                  [](const nb::bytes& file) {
                    const std::string_view bytes(file.c_str(), file.size());
                    return WithoutGil([&] { return OrThrow(Actor::Parse(bytes)); });
                  })
      .def("check_fits",
           [](const Actor& self, const PolicySpec& spec) { OrThrow(self.CheckFits(spec)); })
      .def("mean",
           [](const Actor& self, const Floats& features) {
             return ToNumpy(WithoutGil([&] { return OrThrow(self.Mean(SpanOf(features))); }),
                            features.size() / self.feature_size(), self.horizon(),
                            self.noise_width());
           })
      .def("draw",
           [](const Actor& self, const Floats& features, std::uint64_t seed) {
             auto noise = WithoutGil([&] {
               std::mt19937_64 random(seed);
               return OrThrow(self.Draw(SpanOf(features), random));
             });
             return ToNumpy(std::move(noise), self.horizon(), self.noise_width());
           })
      .def_prop_ro("task", &Actor::task)
      .def_prop_ro("version", &Actor::version)
      .def_prop_ro("checksum", &Actor::checksum)
      .def_prop_ro("fingerprint", &Actor::fingerprint)
      .def_prop_ro("feature_size", &Actor::feature_size);
}

nb::list Invert(const Policy& policy, const std::vector<Observation>& observations,
                const std::vector<Floats>& actions, const std::string& instruction,
                const InversionOptions& options) {
  std::vector<Demonstrated> windows;
  windows.reserve(observations.size());
  for (std::size_t i = 0; i < observations.size(); ++i) {
    windows.push_back({observations[i], VectorOf(actions.at(i))});
  }
  nb::list rows;
  for (Inverted& row :
       WithoutGil([&] { return OrThrow(policy.Invert(windows, instruction, options)); })) {
    rows.append(nb::make_tuple(
        ToNumpy(std::move(row.noise), policy.spec().horizon, policy.spec().noise_width), row.error,
        row.calls));
  }
  return rows;
}

}  // namespace

void BindPolicy(nb::module_& module) {
  BindBundle(module);
  BindActor(module);

  nb::class_<Observation>(module, "Observation")
      .def("__init__", [](Observation* self, const Floats& state, const nb::dict& jpegs,
                          std::vector<Observation> history) {
        new (self) Observation{VectorOf(state), ImagesOf(jpegs), std::move(history)};
      });

  nb::class_<InversionOptions>(module, "InversionOptions")
      .def(nb::init<>())
      .def_static("paper", [] { return kPaperSolver; })
      .def_rw("plain_iterations", &InversionOptions::plain_iterations)
      .def_rw("tolerance", &InversionOptions::tolerance)
      .def_rw("good_error", &InversionOptions::good_error)
      .def_rw("rescue_decodes", &InversionOptions::rescue_decodes);

  nb::class_<Policy>(module, "Policy")
      .def_static("load_mlp",
                  [](const Bundle& bundle) {
                    return WithoutGil([&] { return OrThrow(LoadMlpPolicy(bundle)); });
                  })
      .def("decode",
           [](const Policy& self, const std::vector<Observation>& observations, const Floats& noise,
              const std::string& instruction) {
             auto actions = WithoutGil(
                 [&] { return OrThrow(self.Decode(observations, SpanOf(noise), instruction)); });
             return ToNumpy(std::move(actions), observations.size(), self.spec().chunk_rows(),
                            self.spec().action_size());
           })
      .def("invert", &Invert);
}

}  // namespace nudge::python
