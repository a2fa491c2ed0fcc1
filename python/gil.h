// Guards for the GIL that are safe on a daemon thread while Python exits. Use them in place of
// nanobind's.
//
// Before version 3.14, Python ends a thread that asks for the GIL during finalisation by unwinding
// its stack, which aborts the process at the first destructor. These guards put such a thread to
// sleep until the process is gone, as later versions of Python do.
#pragma once

#include <Python.h>

namespace nudge::python {

// Call it from an `atexit` function, which runs on the only thread that may outlive finalisation.
void NoteExitingThread();

// Lets other Python threads run while it exists.
class ReleasedGil {
 public:
  ReleasedGil() : state_(PyEval_SaveThread()) {}
  ReleasedGil(const ReleasedGil&) = delete;
  ~ReleasedGil();

 private:
  PyThreadState* state_;
};

// Holds the GIL while it exists, on any thread.
class HeldGil {
 public:
  HeldGil();
  HeldGil(const HeldGil&) = delete;
  ~HeldGil();

 private:
  PyGILState_STATE state_{};
};

}  // namespace nudge::python
