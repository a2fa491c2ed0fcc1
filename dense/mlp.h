#pragma once

#include <cstddef>
#include <new>
#include <vector>

#include "absl/status/statusor.h"
#include "dense/activation.h"
#include "domain/tensor_file.h"

namespace nudge {

// The forward pass of a multilayer perceptron, for the actor and for small policies. Immutable,
// so any thread may call it.
class Mlp {
 public:
  // Reads `layers.N.weight` [out, in] and `layers.N.bias` for N = 0, 1, ... The activation
  // follows every layer but the last.
  static absl::StatusOr<Mlp> Read(const TensorFile& file, int inputs, int outputs,
                                  Activation activation);

  // From x [rows, inputs] to y [rows, outputs], both row-major.
  void Forward(const float* x, int rows, float* y) const;

 private:
  // A load that straddles two cache lines costs two, which halves the speed of a single row.
  template <typename T>
  struct CacheLineAllocator {
    using value_type = T;
    static constexpr std::align_val_t kLine{64};
    T* allocate(std::size_t n) { return static_cast<T*>(operator new(n * sizeof(T), kLine)); }
    void deallocate(T* memory, std::size_t) { operator delete(memory, kLine); }
    bool operator==(const CacheLineAllocator&) const = default;
  };
  using Floats = std::vector<float, CacheLineAllocator<float>>;

  struct Layer {
    int inputs;
    int outputs;
    Floats weight;  // [inputs, outputs]
    std::vector<float> bias;
  };

  std::vector<Layer> layers_;
  Activation activation_ = Activation::kNone;
  int widest_ = 0;
};

}  // namespace nudge
