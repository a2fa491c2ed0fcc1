#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <sstream>

namespace nudge::test {

// Tries a RapidCheck property on the same cases in every run, and shows the smallest that fails.
template <typename Property>
void CheckProperty(Property property, int cases = 100) {
  const auto result = rc::detail::checkTestable(
      property, rc::detail::TestMetadata(), rc::detail::TestParams{.seed = 8, .maxSuccess = cases});
  std::ostringstream report;
  rc::detail::printResultMessage(result, report);
  EXPECT_TRUE(result.template is<rc::detail::SuccessResult>()) << report.str();
}

}  // namespace nudge::test
