#pragma once

namespace nudge {

// Keeps OpenSSL from freeing its state while the process exits. gRPC's threads cannot be joined, so
// one may still be using that state, or freeing its own share of it. Call it before opening a
// channel or a listener; only the first call does anything.
void KeepOpenSslThroughExit();

}  // namespace nudge
