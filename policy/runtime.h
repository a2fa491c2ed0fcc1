#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "domain/tick.h"
#include "inversion/velocity_field.h"

namespace nudge {

struct Encoding {
  Matrix features;                       // the actor's input, a row for each observation
  std::unique_ptr<VelocityField> field;  // context i is observation i; must not outlive the runtime

  // Optional: a faster way than the field's steps to decode a row of noise for each observation.
  std::function<absl::StatusOr<Matrix>(const Matrix&)> decode;
};

// One way to run a frozen policy. Any thread may call it.
class Runtime {
 public:
  virtual ~Runtime() = default;

  virtual absl::StatusOr<Encoding> Encode(std::span<const Observation> observations,
                                          const std::string& instruction) const = 0;

  // The same, but a robot is waiting.
  virtual absl::StatusOr<Encoding> EncodeUrgently(std::span<const Observation> observations,
                                                  const std::string& instruction) const {
    return Encode(observations, instruction);
  }

  // The most observations to have encoded at once.
  virtual absl::StatusOr<int> BatchLimit() const { return 1 << 20; }
};

// A policy without cameras, whose features are its state.
class StateRuntime : public Runtime {
 public:
  // The velocity for each row of x at that row's state. Any thread may call it.
  using Network =
      std::function<absl::StatusOr<Matrix>(const Matrix& x, const Matrix& states, float t)>;

  explicit StateRuntime(Network network) : network_(std::move(network)) {}

  absl::StatusOr<Encoding> Encode(std::span<const Observation> observations,
                                  const std::string& instruction) const override;

 private:
  Network network_;
};

}  // namespace nudge
