// Linking this into a program silences gRPC's own log, which repeats, less clearly, what nudge
// reports in one line. The libraries leave the log alone, since it is their host program's too.
#include "absl/log/globals.h"
#include "absl/log/initialize.h"

namespace {

[[gnu::constructor]] void QuietenLog() {
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
}

}  // namespace
