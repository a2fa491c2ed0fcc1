// The sanitizers' settings, which they look up by these names in each program of a sanitized build.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {

// The environment has no llvm-symbolizer.
const char* __asan_default_options() { return "allow_addr2line=1"; }

// Without a summary, a report would not hold the word that Rig looks for in a server's log.
const char* __ubsan_default_options() { return "print_stacktrace=1:print_summary=1"; }

const char* __tsan_default_options() { return "halt_on_error=1"; }

// `called_from_lib` passes over the calls to malloc, memcpy and the like that a prebuilt library
// makes itself, which it orders by atomics that ThreadSanitizer cannot see. It hides no access by
// our code, even in a callback. Never add a `race:` line: it matches any frame of either stack, so
// one that names gRPC would hide every race in a handler. A `race_top:` line matches only
// the function that makes the access, and both of those here are in a library's header.
const char* __tsan_default_suppressions() {
  return "called_from_lib:libgrpc.so\n"
         "called_from_lib:libgrpc++.so\n"
         "called_from_lib:libgpr.so\n"
         "called_from_lib:libssl.so\n"          // fills gRPC's buffers
         "called_from_lib:libabsl_status.so\n"  // on the statuses that gRPC passes around
         "called_from_lib:libomp.so\n"          // LibTorch's pool of threads
         "called_from_lib:libtorch_cpu.so\n"    // and what it runs there
         // gRPC copies a stream's callback, then hands the stream to the thread that deletes it.
         "race_top:_Base_manager<grpc::internal::CallbackBidiHandler<\n"
         // Each failed TLS handshake stores its error code in one field, which nothing reads.
         "race_top:httplib::SSLServer::process_and_close_socket\n";
}
}
// NOLINTEND(bugprone-reserved-identifier)
