#include "actor/learning/principal_axes.h"

#include <ATen/ops/eye.h>
#include <ATen/ops/linalg_qr.h>
#include <ATen/ops/mm.h>
#include <ATen/ops/randn.h>

#include <algorithm>

namespace nudge {

at::Tensor PrincipalAxes(const at::Tensor& rows, std::int64_t count, at::Generator& random) {
  if (rows.size(1) <= count) return at::eye(rows.size(1));
  const auto orthonormal = [](const at::Tensor& columns) {
    return std::get<0>(at::linalg_qr(columns));
  };
  const at::Tensor draws = at::randn({rows.size(1), std::min(count, rows.size(0))}, random);
  return orthonormal(at::mm(rows.t(), orthonormal(at::mm(rows, draws))));
}

}  // namespace nudge
