// nudge-fuzz TARGET [--seeds=FOLDER] [libFuzzer's flags, folders and files]
#include <algorithm>
#include <cstdint>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "domain/file.h"
#include "tests/fuzz/target.h"

extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t limit);

namespace {

using nudge::fuzz::kTargets;
using nudge::fuzz::Target;

const Target* target = nullptr;

std::string MutateBytes(std::string bytes, std::size_t limit) {
  const std::size_t size = std::min(bytes.size(), limit);
  bytes.resize(limit);
  bytes.resize(LLVMFuzzerMutate(bytes.data(), size, limit));
  return bytes;
}

void WriteSeeds(const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder);
  int number = 0;
  for (const std::string& seed : target->seeds()) {
    nudge::fuzz::Require(nudge::WriteFile(folder / absl::StrCat("seed-", number++), seed).ok());
  }
}

}  // namespace

// libFuzzer passes over flags with two dashes, but would take the target's name for a folder.
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  const auto found = std::ranges::find(kTargets, *argc > 1 ? (*argv)[1] : "", &Target::name);
  if (found == kTargets.end()) {
    std::string usage = "nudge-fuzz: the first argument must be one of:";
    for (const Target* known : kTargets) absl::StrAppend(&usage, " ", known->name);
    std::fprintf(stderr, "%s\n", usage.c_str());
    std::exit(2);
  }
  target = *found;
  (*argv)[1] = (*argv)[0];
  ++*argv;
  --*argc;
  constexpr std::string_view kFlag = "--seeds=";
  if (const std::string_view next = *argc > 1 ? (*argv)[1] : ""; next.starts_with(kFlag)) {
    WriteSeeds(next.substr(kFlag.size()));
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  target->run({data, size}).IgnoreError();
  return 0;
}

// One change in ten is to the bytes even where the target knows better, to reach its parser.
extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t limit,
                                               unsigned seed) {
  if (target->mutate != nullptr && seed % 10 != 0) {
    const std::string changed = target->mutate({data, size}, seed, MutateBytes);
    if (changed.size() <= limit) return changed.copy(data, limit);
  }
  return LLVMFuzzerMutate(data, size, limit);
}
