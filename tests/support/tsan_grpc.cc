// Shows ThreadSanitizer how the prebuilt gRPC orders its threads.
//
// It cannot see inside that library, so it would take each callback for a race with the code that
// started the call. Suppressing those reports would hide real races in handlers as well. Instead,
// these functions stand in front of the libraries' own, and state only orderings that really hold:
// an unlock comes before the next lock, and the start of a batch before its completion.
#include <dlfcn.h>
#include <grpc/grpc.h>

#include <cstdlib>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" void __tsan_acquire(void* address);
extern "C" void __tsan_release(void* address);
// NOLINTEND(bugprone-reserved-identifier)

namespace {

// The library's function that has the same symbol as the caller, which must not be inlined.
template <typename Function>
[[gnu::noinline]] Function* Original() {
  Dl_info caller{};
  dladdr(__builtin_return_address(0), &caller);
  void* original = caller.dli_sname != nullptr ? dlsym(RTLD_NEXT, caller.dli_sname) : nullptr;
  if (original == nullptr) std::abort();
  return reinterpret_cast<Function*>(original);
}

}  // namespace

void absl::Mutex::lock() {
  static auto* const original = Original<void(Mutex*)>();
  original(this);
  __tsan_acquire(this);
}

bool absl::Mutex::try_lock() {
  static auto* const original = Original<bool(Mutex*)>();
  const bool locked = original(this);
  if (locked) __tsan_acquire(this);
  return locked;
}

void absl::Mutex::unlock() {
  static auto* const original = Original<void(Mutex*)>();
  __tsan_release(this);
  original(this);
}

bool absl::CondVar::WaitCommon(Mutex* mutex, synchronization_internal::KernelTimeout t) {
  static auto* const original = Original<bool(CondVar*, Mutex*, decltype(t))>();
  __tsan_release(mutex);
  const bool timed_out = original(this, mutex, t);
  __tsan_acquire(mutex);
  return timed_out;
}

// Copies of a status share their message. This version lets ThreadSanitizer see the refcount.
void absl::status_internal::StatusRep::Unref() const {
  if (ref_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete this;
}

// Only a status's sole owner adds to it, so that comes before the count reaches zero.
void absl::status_internal::StatusRep::SetPayload(absl::string_view type_url, absl::Cord payload) {
  static auto* const original = Original<void(StatusRep*, absl::string_view, absl::Cord)>();
  original(this, type_url, std::move(payload));
  __tsan_release(&ref_);
}

grpc_call_error grpc_call_start_batch(grpc_call* call, const grpc_op* ops, size_t nops, void* tag,
                                      void* reserved) {
  static auto* const original = Original<decltype(grpc_call_start_batch)>();
  __tsan_release(tag);
  return original(call, ops, nops, tag, reserved);
}

// Where gRPC completes a batch. It is exported, but in no installed header.
struct grpc_cq_completion;
void grpc_cq_end_op(grpc_completion_queue* queue, void* tag, absl::Status error,
                    void (*done)(void*, grpc_cq_completion*), void* argument,
                    grpc_cq_completion* storage, bool internal) {
  static auto* const original = Original<decltype(grpc_cq_end_op)>();
  __tsan_acquire(tag);
  original(queue, tag, std::move(error), done, argument, storage, internal);
}
