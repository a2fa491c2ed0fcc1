// Comes first in every file of a sanitized build.
//
// Under a sanitizer, the headers of Abseil, Protobuf and gRPC add fields to their types and poison
// spare memory. Their prebuilt libraries do neither, so the headers must not learn of it.
#pragma once

#include "absl/base/config.h"

#undef ABSL_HAVE_ADDRESS_SANITIZER
#undef ABSL_HAVE_THREAD_SANITIZER
#define GRPC_ASAN_SUPPRESSED
#define GRPC_TSAN_SUPPRESSED
