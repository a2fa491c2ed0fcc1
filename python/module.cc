#include <cstring>

#include "python/bindings.h"

namespace nudge::python {
namespace {

void RaiseAsPythonError(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    // A message may quote a path or a file that is not UTF-8.
    const nb::object message =
        nb::bytes(error.what(), std::strlen(error.what())).attr("decode")("utf-8", "replace");
    const nb::object type = nb::module_::import_("nudge.error").attr("Error");
    PyErr_SetObject(type.ptr(), type(message, absl::StatusCodeToString(error.code())).ptr());
  }
}

void BindJpeg(nb::module_& module) {
  module.attr("JPEG_QUALITY") = kJpegQuality;
  module.def("encode_jpeg", [](const Pixels& pixels, int quality) {
    const auto jpeg = WithoutGil([&] { return OrThrow(EncodeJpeg(ViewOf(pixels), quality)); });
    return nb::bytes(jpeg.data(), jpeg.size());
  });
  module.def("decode_jpeg", [](const nb::bytes& jpeg) {
    const std::string_view bytes(jpeg.c_str(), jpeg.size());
    Frame frame = WithoutGil([&] { return OrThrow(DecodeJpeg(bytes)); });
    return ToNumpy(std::move(frame.rgb), frame.height, frame.width, 3);
  });
}

}  // namespace

NB_MODULE(_native, module) {
  nb::set_leak_warnings(false);  // a daemon thread may hold an object to the end
  nb::register_exception_translator(RaiseAsPythonError);
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(&NoteExitingThread));
  module.attr("VERSION") = NUDGE_VERSION;
  BindHosted(module);
  BindJpeg(module);
  BindOperator(module);
  BindPolicy(module);
  BindRobot(module);
  BindRecordings(module);
  BindRig(module);
  BindRunner(module);
  BindWorker(module);
}

}  // namespace nudge::python
