#include "python/gil.h"

#include <unistd.h>

#include <memory>

namespace nudge::python {
namespace {

thread_local bool is_exiting_thread = false;

[[noreturn]] void SleepForever() {
  while (true) pause();
}

void SleepIfPythonHasEnded() {
  // If the module was first imported during exit, NoteExitingThread never ran on the main thread.
  if (Py_IsInitialized() == 0 && !is_exiting_thread && gettid() != getpid()) SleepForever();
}

// Never inlined, because the unwinding would not get as far as the trap inside a destructor.
template <typename Take>
[[gnu::noinline]] void TakeGil(Take take) {
  SleepIfPythonHasEnded();
  const auto on_unwinding = [](const bool* taken) {
    if (!*taken) SleepForever();
  };
  bool taken = false;
  const std::unique_ptr<bool, decltype(on_unwinding)> trap(&taken, on_unwinding);
  take();
  taken = true;
}

}  // namespace

void NoteExitingThread() { is_exiting_thread = true; }

ReleasedGil::~ReleasedGil() {
  TakeGil([this] { PyEval_RestoreThread(state_); });
}

HeldGil::HeldGil() {
  TakeGil([this] { state_ = PyGILState_Ensure(); });
}

// Python code that was called under this guard may have lost the GIL, and been unwound to here.
HeldGil::~HeldGil() {
  SleepIfPythonHasEnded();
  PyGILState_Release(state_);
}

}  // namespace nudge::python
