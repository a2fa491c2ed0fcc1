#include "transport/safe_exit.h"

#include <openssl/crypto.h>
#include <openssl/ssl.h>

#include <cstdlib>
#include <mutex>
#include <optional>

namespace nudge {
namespace {

// OpenSSL takes this option only from its first caller, so it is given before `main` and before the
// program's own static objects are made.
[[gnu::constructor(101)]] void DeclineCleanup() {
  OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);
}

// A host that loads nudge later, as Python does after `import hashlib`, has registered the cleanup
// already, and an exit handler cannot be removed. But the cleanup calls its own handlers before it
// frees anything, and glibc lets an exit handler call `exit`, which carries on with the remaining
// handlers and never returns. So the cleanup alone is skipped. OpenSSL 4 registers no cleanup.
#if defined(__GLIBC__) && OPENSSL_VERSION_MAJOR < 4
std::optional<int> exit_status;  // set once the process is exiting

void SkipRegisteredCleanup() {
  OPENSSL_init_ssl(0, nullptr);  // so that its handlers are older than ours, and would run later
  on_exit([](int status, void* /*argument*/) { exit_status = status; }, nullptr);
  OPENSSL_atexit([] {
    if (exit_status) std::exit(*exit_status);
  });
}
#else
void SkipRegisteredCleanup() {}
#endif

}  // namespace

void KeepOpenSslThroughExit() {
  static std::once_flag once;
  std::call_once(once, SkipRegisteredCleanup);
}

}  // namespace nudge
