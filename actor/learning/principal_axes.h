#pragma once

#include <ATen/core/Generator.h>
#include <ATen/core/Tensor.h>

namespace nudge {

// Orthonormal columns [columns of `rows`, at most `count`] along which the rows vary most, by Halko
// et al.'s randomised range finder (arXiv 0909.4061). It is the identity if there are few columns.
at::Tensor PrincipalAxes(const at::Tensor& rows, std::int64_t count, at::Generator& random);

}  // namespace nudge
