// What the binding files of nudge._native share. They convert and call; the package `nudge` around
// them checks shapes and makes arrays contiguous.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/chrono.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "client/error.h"
#include "domain/jpeg.h"
#include "domain/tick.h"
#include "inversion/velocity_field.h"
#include "python/gil.h"

namespace nudge::python {

namespace nb = nanobind;

// One for each binding file. module.cc calls them.
void BindHosted(nb::module_& module);
void BindOperator(nb::module_& module);
void BindPolicy(nb::module_& module);
void BindRecordings(nb::module_& module);
void BindRig(nb::module_& module);
void BindRobot(nb::module_& module);
void BindRunner(nb::module_& module);
void BindWorker(nb::module_& module);

using Floats = nb::ndarray<const float, nb::c_contig, nb::device::cpu>;
using Pixels = nb::ndarray<const std::uint8_t, nb::shape<-1, -1, 3>, nb::c_contig, nb::device::cpu>;

template <typename T>
using Numpy = nb::ndarray<nb::numpy, T>;

inline std::span<const float> SpanOf(const Floats& array) { return {array.data(), array.size()}; }

inline std::vector<float> VectorOf(const Floats& array) {
  return {array.data(), array.data() + array.size()};
}

inline FrameView ViewOf(const Pixels& pixels) {
  return {static_cast<int>(pixels.shape(0)),
          static_cast<int>(pixels.shape(1)),
          {pixels.data(), pixels.size()}};
}

// Hands the values over with no copy. Needs the GIL.
template <typename T, typename... Sizes>
Numpy<T> ToNumpy(std::vector<T> values, Sizes... shape) {
  auto* owned = new std::vector<T>(std::move(values));
  const nb::capsule owner(owned, [](void* p) noexcept { delete static_cast<std::vector<T>*>(p); });
  return Numpy<T>(owned->data(), {static_cast<std::size_t>(shape)...}, owner);
}

inline Numpy<float> RowsToNumpy(const Matrix& rows) {
  return ToNumpy(std::vector(rows.data(), rows.data() + rows.size()), rows.rows(), rows.cols());
}

// The velocity that a Python function gave for x.
inline absl::StatusOr<Matrix> MatrixLike(const Matrix& x, nb::handle result) {
  const auto velocity = nb::cast<Floats>(result);
  if (std::cmp_equal(velocity.size(), x.size())) {
    return Matrix(Eigen::Map<const Matrix>(velocity.data(), x.rows(), x.cols()));
  }
  return absl::InternalError("the velocity must have the shape of x");
}

// From a dict of cameras' names and JPEGs.
inline std::vector<Image> ImagesOf(const nb::dict& jpegs) {
  std::vector<Image> images;
  for (const auto& [camera, value] : jpegs) {
    const auto jpeg = nb::cast<nb::bytes>(value);
    images.push_back({nb::cast<std::string>(camera), {jpeg.c_str(), jpeg.size()}});
  }
  return images;
}

inline nb::dict DictOf(const std::vector<Image>& images) {
  nb::dict jpegs;
  for (const auto& [camera, jpeg] : images) {
    jpegs[camera.c_str()] = nb::bytes(jpeg.data(), jpeg.size());
  }
  return jpegs;
}

// Returns `work()`, during which other Python threads run.
template <typename Work>
auto WithoutGil(Work work) {
  const ReleasedGil released;
  return work();
}

// A WaitHook that lets Ctrl-C end the wait.
inline void CheckSignals() {
  const HeldGil gil;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

}  // namespace nudge::python
