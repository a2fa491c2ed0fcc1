#include "policy/processor.h"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

namespace nudge {

std::set<std::string> InstructionSetExtensions() {
  std::set<std::string> names;
  [[maybe_unused]] const auto add = [&](const char* name, bool present) {
    if (present) names.insert(name);
  };
#if defined(__x86_64__)
// The built-in function takes only a literal. It also checks that the kernel saves the registers.
#define NUDGE_ADD(name) add(name, __builtin_cpu_supports(name))
  NUDGE_ADD("sse3"), NUDGE_ADD("ssse3"), NUDGE_ADD("sse4.1"), NUDGE_ADD("sse4.2");
  NUDGE_ADD("popcnt"), NUDGE_ADD("lzcnt"), NUDGE_ADD("movbe"), NUDGE_ADD("bmi"), NUDGE_ADD("bmi2");
  NUDGE_ADD("avx"), NUDGE_ADD("avx2"), NUDGE_ADD("fma"), NUDGE_ADD("f16c"), NUDGE_ADD("avxvnni");
  NUDGE_ADD("fma4"), NUDGE_ADD("xop"), NUDGE_ADD("gfni");
  NUDGE_ADD("avx512f"), NUDGE_ADD("avx512cd"), NUDGE_ADD("avx512dq"), NUDGE_ADD("avx512bw");
  NUDGE_ADD("avx512vl"), NUDGE_ADD("avx512ifma"), NUDGE_ADD("avx512vbmi"), NUDGE_ADD("avx512vbmi2");
  NUDGE_ADD("avx512vnni"), NUDGE_ADD("avx512bitalg"), NUDGE_ADD("avx512vpopcntdq");
  NUDGE_ADD("avx512bf16"), NUDGE_ADD("avx512fp16");
  NUDGE_ADD("amx-tile"), NUDGE_ADD("amx-int8"), NUDGE_ADD("amx-bf16");
#undef NUDGE_ADD
  // GCC 12 has no names for these, and every build must give the same answer.
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx);
  add("amx-fp16", eax >> 21 & 1), add("avxifma", eax >> 23 & 1);
  add("avxvnniint8", edx >> 4 & 1), add("avxneconvert", edx >> 5 & 1);
  add("avxvnniint16", edx >> 10 & 1), add("apxf", edx >> 21 & 1);
#elif defined(__aarch64__)
  const auto first = getauxval(AT_HWCAP), second = getauxval(AT_HWCAP2);
  add("atomics", first & HWCAP_ATOMICS), add("lrcpc", first & HWCAP_LRCPC);
  add("asimdhp", first & HWCAP_ASIMDHP), add("asimddp", first & HWCAP_ASIMDDP);
  add("asimdrdm", first & HWCAP_ASIMDRDM), add("asimdfhm", first & HWCAP_ASIMDFHM);
  add("fcma", first & HWCAP_FCMA), add("sha3", first & HWCAP_SHA3), add("sve", first & HWCAP_SVE);
  add("sve2", second & HWCAP2_SVE2), add("i8mm", second & HWCAP2_I8MM);
  add("bf16", second & HWCAP2_BF16);
#endif
  return names;
}

}  // namespace nudge
