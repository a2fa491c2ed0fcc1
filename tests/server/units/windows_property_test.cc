// What CutWindows promises, on random episodes and for random horizons.
#include <algorithm>
#include <utility>

#include "server/pipeline/windows.h"
#include "tests/support/fixtures.h"
#include "tests/support/property.h"

namespace nudge::test {
namespace {

constexpr int kCases = 300;

int AnyFrom(int low, int high) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1));
}

PolicySpec AnyPolicy() {
  const int horizon = AnyFrom(1, 6);
  return {.horizon = horizon, .execute = AnyFrom(1, horizon)};
}

// For Ticks: runs of the given letters, both shorter and longer than a horizon.
std::string AnyScript(const std::string& letters = "Rpphhn_") {
  std::string script;
  for (int runs = AnyFrom(0, 12); runs > 0; --runs) {
    const char letter = *rc::gen::elementOf(letters);
    script.append(AnyFrom(1, 8), letter);
  }
  return script;
}

// The place of a window's first tick in the script, and the window's rows.
using Span = std::pair<int, int>;

std::vector<Span> SpansOf(const Cut& cut, std::span<const Tick> ticks) {
  std::vector<Span> spans;
  spans.reserve(cut.windows.size());
  for (const Window& window : cut.windows)
    spans.emplace_back(ticks[window.first].index, window.rows);
  return spans;
}

std::vector<Span> CutWhole(const std::string& script, const PolicySpec& policy) {
  const std::vector<Tick> ticks = Ticks(script);
  const Cut cut = CutWindows(ticks, true, policy);
  RC_ASSERT(cut.consumed == std::ssize(ticks));
  return SpansOf(cut, ticks);
}

// How many times the letter at `first` repeats, itself included.
int RunAt(const std::string& script, int first) {
  return static_cast<int>(std::min(script.find_first_not_of(script[first], first), script.size())) -
         first;
}

TEST(WindowsProperty, NoneCrossesAGapAReplanOrAChangeOfControl) {
  CheckProperty(
      [] {
        const PolicySpec policy = AnyPolicy();
        const std::string script = AnyScript();
        int previous = -1;
        for (const auto& [first, rows] : CutWhole(script, policy)) {
          RC_ASSERT(first > std::exchange(previous, first));
          RC_ASSERT(script[first] == 'h' || script[first] == 'p');
          RC_ASSERT(rows >= 1 && rows <= RunAt(script, first));
        }
      },
      kCases);
}

TEST(WindowsProperty, EveryHumanTickStartsOneThatIsAsLongAsItCanBe) {
  CheckProperty(
      [] {
        const PolicySpec policy = AnyPolicy();
        const std::string script = AnyScript();
        std::vector<Span> wanted;
        for (int i = 0; i < std::ssize(script); ++i) {
          if (script[i] == 'h') wanted.emplace_back(i, std::min(RunAt(script, i), policy.horizon));
        }
        std::vector<Span> spans = CutWhole(script, policy);
        std::erase_if(spans, [&](const Span& span) { return script[span.first] != 'h'; });
        RC_ASSERT(spans == wanted);
      },
      kCases);
}

TEST(WindowsProperty, APolicyTickIsInOneWindowUnlessAReplanAccountsForIt) {
  CheckProperty(
      [] {
        const PolicySpec policy = AnyPolicy();
        const std::string script = AnyScript();
        std::vector<int> covers(script.size());
        for (const auto& [first, rows] : CutWhole(script, policy)) {
          if (script[first] != 'p') continue;
          RC_ASSERT(rows == std::min(RunAt(script, first), policy.execute));
          for (int i = first; i < first + rows; ++i) ++covers[i];
        }
        for (std::size_t i = 0; i < script.size(); ++i) {
          if (script[i] != 'p') continue;
          const std::size_t before = script.find_last_not_of('p', i);
          const bool planned = before != std::string::npos && script[before] == 'R' &&
                               std::cmp_less(i - before, policy.horizon);
          RC_ASSERT(covers[i] == (planned ? 0 : 1));
        }
      },
      kCases);
}

TEST(WindowsProperty, TheyDoNotDependOnHowTicksArriveAndNoneWaitsPastAHorizon) {
  CheckProperty(
      [] {
        const PolicySpec policy = AnyPolicy();
        const std::string script = AnyScript();
        const std::vector<Tick> ticks = Ticks(script);
        std::vector<Span> spans;
        for (int cut_to = 0, arrived = 0; arrived < std::ssize(ticks);) {
          arrived = std::min<int>(ticks.size(), arrived + AnyFrom(1, 9));
          const auto uncut = std::span(ticks).subspan(cut_to, arrived - cut_to);
          const Cut cut = CutWindows(uncut, arrived == std::ssize(ticks), policy);
          std::ranges::copy(SpansOf(cut, uncut), std::back_inserter(spans));
          cut_to += cut.consumed;
          RC_ASSERT(arrived - cut_to <= policy.horizon);
        }
        RC_ASSERT(spans == CutWhole(script, policy));
      },
      kCases);
}

TEST(WindowsProperty, ATakeoverIsSaidToEndAsSoonAsAnotherTickShowsIt) {
  CheckProperty(
      [] {
        const PolicySpec policy = AnyPolicy();
        const std::string script = AnyScript("Rphn");
        const std::vector<Tick> ticks = Ticks(script);
        for (int cut_to = 0, arrived = 1; arrived <= std::ssize(ticks); ++arrived) {
          const Cut cut =
              CutWindows(std::span(ticks).subspan(cut_to, arrived - cut_to), false, policy);
          cut_to += cut.consumed;
          const bool released =
              arrived > 1 && script[arrived - 2] == 'h' && script[arrived - 1] != 'h';
          RC_ASSERT(cut.takeover_ended == released);
        }
      },
      kCases);
}

}  // namespace
}  // namespace nudge::test
