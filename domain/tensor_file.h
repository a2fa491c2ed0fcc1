#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace nudge {

using Shape = std::vector<std::int64_t>;

// In an expected shape, a dimension of any size.
inline constexpr std::int64_t kAnySize = -1;

template <typename T>
struct Array {
  Shape shape;
  std::vector<T> values;

  std::span<const T> Row(std::int64_t row) const {
    const std::size_t width = values.size() / shape[0];
    return std::span(values).subspan(row * width, width);
  }
};

// A safetensors file in memory. The format has no checksum and allows NaN, so the readers check
// what they hand out.
class TensorFile {
 public:
  static absl::StatusOr<TensorFile> Parse(std::string_view bytes);
  static absl::StatusOr<TensorFile> Read(const std::filesystem::path& path);

  // A tensor of bytes that may be too large for memory.
  struct Bulk {
    std::string name;
    std::uint64_t offset = 0;  // in the file
    std::uint64_t size = 0;
  };

  // Reads every tensor except the one that `bulk` names. If the file has that one, its offset and
  // size are stored in `bulk`.
  static absl::StatusOr<TensorFile> ReadAround(const std::filesystem::path& path, Bulk& bulk);

  // What goes before and after `bulk` in a file. The first fills exactly `bulk.offset` bytes.
  absl::StatusOr<std::pair<std::string, std::string>> SerializeAround(const Bulk& bulk) const;

  std::string Serialize() const;
  absl::Status Write(const std::filesystem::path& path) const;

  bool Has(const std::string& name) const { return tensors_.contains(name); }

  std::vector<std::string> Names() const {
    std::vector<std::string> names;
    names.reserve(tensors_.size());
    for (const auto& [name, tensor] : tensors_) names.push_back(name);
    return names;
  }

  // Both convert from any stored type, as NumPy saves float64, int64 and bool unless told
  // otherwise. They refuse another shape, and values that are not finite or not whole.
  absl::StatusOr<Array<float>> Floats(const std::string& name, const Shape& expected) const;
  absl::StatusOr<Array<std::int64_t>> Integers(const std::string& name,
                                               const Shape& expected) const;

  void Put(const std::string& name, Shape shape, std::span<const float> values);
  void Put(const std::string& name, Shape shape, std::span<const std::int32_t> values);
  void Put(const std::string& name, Shape shape, std::span<const std::uint8_t> values);
  void Put(const std::string& name, Shape shape, std::span<const std::int64_t> values);

  // `type` is as safetensors names it, such as "F16".
  void PutBytes(const std::string& name, std::string type, Shape shape, std::string bytes) {
    tensors_[name] = {std::move(type), std::move(shape), std::move(bytes)};
  }

  // Covers every name, type, shape and value and the metadata, but not their layout in the file.
  std::string ContentChecksum() const;

  std::map<std::string, std::string> metadata;

 private:
  struct Tensor {
    std::string type;
    Shape shape;
    std::string bytes;
  };

  using Fetch =
      std::function<absl::StatusOr<std::string>(std::uint64_t offset, std::uint64_t size)>;
  static absl::StatusOr<TensorFile> Load(std::uint64_t size, const Fetch& fetch, Bulk* bulk);

  // The header's text and the tensors' bytes.
  std::pair<std::string, std::string> LayOut(const Bulk* bulk) const;

  template <typename T>
  absl::StatusOr<Array<T>> Convert(const std::string& name, const Shape& expected) const;

  std::map<std::string, Tensor> tensors_;
};

}  // namespace nudge
