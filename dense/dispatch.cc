#include "dense/kernels.h"

namespace nudge {

std::vector<const Kernels*> SupportedKernels() {
  std::vector<const Kernels*> supported;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) {
    supported.push_back(&kAvx512Kernels);
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    supported.push_back(&kAvx2Kernels);
  }
#endif
  supported.push_back(&kPortableKernels);
  return supported;
}

const Kernels& FastestKernels() {
  static const Kernels* const fastest = SupportedKernels().front();
  return *fastest;
}

}  // namespace nudge
