// Whether prefix inversion suits a policy. It changes only the first rows of noise, so it works
// best where they decide the first rows of the chunk and leave the others alone.
#pragma once

#include <string>
#include <vector>

#include "policy/policy.h"

namespace nudge {

struct Locality {
  int rows = 0;        // whose noise was drawn again
  float share = 0;     // of the chunk's squared change, the part in those rows
  float even = 0;      // the share if the change were spread evenly: rows / horizon
  float response = 0;  // RMS change of those rows, in the policy's scaled units
};

// For each number of rows, draws their noise again `draws` times on each observation of the
// bundle's check file. With no `rows` it takes 1, 2, 4, ... and half the horizon.
absl::StatusOr<std::vector<Locality>> ProbeLocality(const Policy& policy, std::vector<int> rows,
                                                    int draws = 8);

// As a table for people.
std::string Describe(const std::vector<Locality>& results);

}  // namespace nudge
