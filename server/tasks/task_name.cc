#include "server/tasks/task_name.h"

#include <unicode/normalizer2.h>
#include <unicode/uniset.h>
#include <unicode/unistr.h>

#include "domain/status_macros.h"
#include "domain/validation.h"

namespace nudge {

absl::StatusOr<std::string> NormalTaskName(const std::string& name) {
  NUDGE_RETURN_IF_ERROR(CheckName("the task's name", name));
  UErrorCode error = U_ZERO_ERROR;
  const icu::Normalizer2* nfc = icu::Normalizer2::getNFCInstance(error);
  // Pasting brings along a byte order mark, a zero-width space or a mark of writing direction.
  const icu::UnicodeSet blank(u"[[:White_Space:][:Bidi_Control:]\\uFEFF\\u200B\\u2060]", error);
  icu::UnicodeString text = icu::UnicodeString::fromUTF8(name);
  if (U_SUCCESS(error)) text = nfc->normalize(text, error);
  if (U_FAILURE(error)) {
    return absl::InternalError(absl::StrCat("cannot normalise a name: ", u_errorName(error)));
  }
  text.remove(0, blank.span(text, 0, USET_SPAN_CONTAINED));
  text.truncate(blank.spanBack(text, text.length(), USET_SPAN_CONTAINED));
  std::string normal;
  text.toUTF8String(normal);
  NUDGE_RETURN_IF_ERROR(CheckName("the task's name", normal));
  return normal;
}

}  // namespace nudge
