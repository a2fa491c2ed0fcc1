// Prints, as JSON, how well the server chooses versions in simulated sessions.
#include <CLI/CLI.hpp>
#include <iostream>
#include <nlohmann/json.hpp>

#include "bench/choice/evaluations.h"
#include "bench/choice/sessions.h"
#include "server/versions/rule.h"

namespace nudge::bench {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kEvaluationsPerSession = 50;  // they cost far less

Json ToJson(const Figures& figures) {
  return {{"harmful", figures.harmful}, {"regret", figures.regret}, {"wasted", figures.wasted}};
}

Json Measure(const Rule& rule, int sessions, unsigned seed) {
  const std::vector<Scenario> scenarios = Scenarios();
  const auto count = static_cast<double>(scenarios.size());
  Figures mean;
  Json each;
  for (const Scenario& scenario : scenarios) {
    const Figures figures = Simulate(scenario, rule, sessions, seed);
    each[scenario.name] = ToJson(figures);
    mean.harmful += figures.harmful / count;
    mean.regret += figures.regret / count;
    mean.wasted += figures.wasted / count;
  }
  Json result = ToJson(mean);
  result["scenarios"] = each;
  return result;
}

Json Run(int sessions, unsigned seed) {
  const Rule rule = {[](auto versions) { return ChooseNextToRun(versions); },
                     [](auto versions) { return ChooseDeployment(versions).version; }};
  Json result = Measure(rule, sessions, seed);
  const EvaluationFigures evaluation = SimulateEvaluations(kEvaluationsPerSession * sessions, seed);
  result["evaluation_episodes"] = evaluation.episodes;
  result["evaluation_error"] = evaluation.error;
  result["fixed_test_episodes"] = evaluation.fixed_episodes;
  result["evaluation_episodes_ratio"] = evaluation.episodes / evaluation.fixed_episodes;
  return result;
}

}  // namespace
}  // namespace nudge::bench

int main(int argc, char** argv) try {
  CLI::App app("Simulated sessions with known success rates", "./run bench choice");
  int sessions = 1000;
  unsigned seed = 2;
  bool json = false;
  app.add_option("--sessions", sessions, "Sessions per scenario")->check(CLI::Range(1, 1'000'000));
  app.add_option("--seed", seed, "The rule's constants were chosen on seed 1");
  app.add_flag("--json", json, "Print the object on one line");
  CLI11_PARSE(app, argc, argv);
  std::cout << nudge::bench::Run(sessions, seed).dump(json ? -1 : 2) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
