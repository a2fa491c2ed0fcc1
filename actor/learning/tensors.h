// Conversions between this folder's flat arrays and LibTorch's tensors.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/ops/from_blob.h>

#include <span>

namespace nudge {

// A tensor [rows, the rest] over `values`, which must outlive it.
inline at::Tensor Borrow(std::span<const float> values, std::int64_t rows) {
  return at::from_blob(const_cast<float*>(values.data()), {rows, std::ssize(values) / rows});
}

// The same for one value in each row.
inline at::Tensor Column(std::span<const float> values) { return Borrow(values, 1)[0]; }

// A copy of these rows of the `count` that `values` holds.
inline at::Tensor RowsOf(std::span<const float> values, std::int64_t count,
                         const at::Tensor& rows) {
  return Borrow(values, count).index_select(0, rows);
}

// A copy, as a tensor to select rows with.
inline at::Tensor Indices(std::span<const std::int64_t> rows) {
  return at::from_blob(const_cast<std::int64_t*>(rows.data()), {std::ssize(rows)}, at::kLong)
      .clone();
}

}  // namespace nudge
