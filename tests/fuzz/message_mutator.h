#pragma once

#include <google/protobuf/message.h>

#include <random>

#include "tests/fuzz/target.h"

namespace nudge::fuzz {

// Changes, adds, repeats, moves or removes one value, at any depth of the message.
void MutateMessage(google::protobuf::Message& message, std::minstd_rand& random,
                   MutateBytes mutate_bytes);

}  // namespace nudge::fuzz
