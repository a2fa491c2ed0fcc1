#include "policy/locality.h"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <random>
#include <sstream>

#include "domain/status_macros.h"
#include "policy/observation_file.h"

namespace nudge {
namespace {

constexpr int kMaxDraws = 1024;

std::vector<int> UsualRows(int horizon) {
  std::vector<int> rows;
  for (int count = 1; count < horizon / 2; count *= 2) rows.push_back(count);
  rows.push_back(std::max(1, horizon / 2));
  return rows;
}

Locality Compare(const Bundle& bundle, int rows, std::span<const float> before,
                 std::span<const float> after) {
  const int width = bundle.spec.action_size();
  const float even = static_cast<float>(rows) / bundle.spec.chunk_rows();
  double inside = 0;
  double total = 0;
  for (int i = 0; i < std::ssize(before); ++i) {
    const double change = (after[i] - before[i]) / bundle.coding.scale[i % width];
    total += change * change;
    if (i % (bundle.spec.chunk_rows() * width) < rows * width) inside += change * change;
  }
  return {.rows = rows,
          .share = static_cast<float>(total > 0 ? inside / total : 0),
          .even = even,
          .response = static_cast<float>(std::sqrt(inside / (even * before.size())))};
}

}  // namespace

absl::StatusOr<std::vector<Locality>> ProbeLocality(const Policy& policy, std::vector<int> rows,
                                                    int draws) {
  const PolicySpec& spec = policy.spec();
  if (rows.empty()) rows = UsualRows(spec.chunk_rows());
  for (const int count : rows) {
    if (count < 1 || count > spec.chunk_rows()) {
      return Invalid("the number of rows to probe must be from 1 to ", spec.chunk_rows(), ", not ",
                     count);
    }
  }
  if (draws < 1 || draws > kMaxDraws) {
    return Invalid("the number of draws must be from 1 to ", kMaxDraws, ", not ", draws);
  }
  NUDGE_ASSIGN_OR_RETURN(const auto checked, ReadObservations(policy.bundle().check, spec));
  const std::string instruction = InstructionOf(policy.bundle().check);
  std::vector<Observation> seen;
  for (int i = 0; i < draws; ++i) seen.insert(seen.end(), checked.begin(), checked.end());

  std::mt19937_64 random(1);
  std::normal_distribution<float> normal;
  std::vector<float> noise(seen.size() * spec.noise_size());
  for (float& value : noise) value = normal(random);
  NUDGE_ASSIGN_OR_RETURN(const auto before, policy.Decode(seen, noise, instruction));

  std::vector<Locality> results;
  for (const int count : rows) {
    std::vector<float> changed = noise;
    for (int i = 0; i < std::ssize(changed); ++i) {
      const bool padding = i % spec.noise_width >= spec.action_size();
      if (!padding && i % spec.noise_size() < count * spec.noise_width) changed[i] = normal(random);
    }
    NUDGE_ASSIGN_OR_RETURN(const auto after, policy.Decode(seen, changed, instruction));
    results.push_back(Compare(policy.bundle(), count, before, after));
  }
  return results;
}

std::string Describe(const std::vector<Locality>& results) {
  std::ostringstream table;
  table << "rows  share   even  response\n" << std::fixed << std::setprecision(3);
  for (const auto& [rows, share, even, response] : results) {
    table << std::setw(4) << rows << std::setw(7) << share << std::setw(7) << even << std::setw(10)
          << response << '\n';
  }
  return table.str();
}

}  // namespace nudge
