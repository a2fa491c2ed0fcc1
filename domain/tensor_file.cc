#include "domain/tensor_file.h"

#include <Eigen/Core>
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "domain/checksum.h"
#include "domain/file.h"
#include "domain/status_macros.h"
#include "nlohmann/json.hpp"

namespace nudge {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors is little-endian");

constexpr std::size_t kLengthBytes = sizeof(std::uint64_t);
constexpr std::uint64_t kMaxHeaderBytes = 16 << 20;
constexpr const char* kMetadataKey = "__metadata__";

struct ElementType {
  std::size_t bytes;
  double (*read)(const char*);
};

template <typename T>
constexpr ElementType kTypeOf = {sizeof(T), [](const char* at) {
                                   T value;
                                   std::memcpy(static_cast<void*>(&value), at, sizeof(T));
                                   return static_cast<double>(value);
                                 }};

const std::map<std::string, ElementType>& ElementTypes() {
  static const std::map<std::string, ElementType> types = {
      {"F64", kTypeOf<double>},       {"F32", kTypeOf<float>},
      {"F16", kTypeOf<Eigen::half>},  {"BF16", kTypeOf<Eigen::bfloat16>},
      {"I64", kTypeOf<std::int64_t>}, {"U64", kTypeOf<std::uint64_t>},
      {"I32", kTypeOf<std::int32_t>}, {"U32", kTypeOf<std::uint32_t>},
      {"I16", kTypeOf<std::int16_t>}, {"U16", kTypeOf<std::uint16_t>},
      {"I8", kTypeOf<std::int8_t>},   {"U8", kTypeOf<std::uint8_t>},
      {"BOOL", kTypeOf<std::uint8_t>}};
  return types;
}

std::string Describe(const Shape& shape) {
  const auto dimension = [](std::string* out, std::int64_t size) {
    absl::StrAppend(out, size == kAnySize ? "any" : absl::StrCat(size));
  };
  return absl::StrCat("[", absl::StrJoin(shape, ", ", dimension), "]");
}

// The JSON library would cast any other number, which is undefined if it does not fit.
bool HoldsOnlyCounts(const nlohmann::json& list) {
  return std::ranges::all_of(list, [](const auto& value) { return value.is_number_unsigned(); });
}

bool Fills(const Shape& shape, std::size_t element_bytes, std::size_t bytes) {
  std::size_t needed = element_bytes;
  for (const std::int64_t size : shape) {
    if (size < 0 || __builtin_mul_overflow(needed, size, &needed)) return false;
  }
  return needed == bytes;
}

template <typename T>
std::string BytesOf(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

std::string WithLength(std::string header, std::uint64_t length) {
  header.resize(length, ' ');
  return BytesOf(std::span<const std::uint64_t>(&length, 1)) + header;
}

}  // namespace

absl::StatusOr<TensorFile> TensorFile::Load(std::uint64_t size, const Fetch& fetch, Bulk* bulk) {
  std::uint64_t header_bytes = 0;
  if (size >= kLengthBytes) {
    NUDGE_ASSIGN_OR_RETURN(const std::string length, fetch(0, kLengthBytes));
    std::memcpy(&header_bytes, length.data(), kLengthBytes);
  }
  if (header_bytes == 0 || header_bytes > kMaxHeaderBytes || header_bytes > size - kLengthBytes) {
    return Invalid("not a safetensors file, or one that is damaged or cut short");
  }
  NUDGE_ASSIGN_OR_RETURN(const std::string text, fetch(kLengthBytes, header_bytes));
  const std::uint64_t start = kLengthBytes + header_bytes;
  const std::uint64_t data_bytes = size - start;
  TensorFile file;
  std::size_t claimed = 0;
  try {
    const auto header = nlohmann::json::parse(text);
    for (const auto& [name, entry] : header.get_ref<const nlohmann::json::object_t&>()) {
      if (name == kMetadataKey) {
        if (!entry.is_null()) entry.get_to(file.metadata);
        continue;
      }
      const std::string label = absl::StrCat("tensor '", absl::Utf8SafeCEscape(name), "'");
      if (!HoldsOnlyCounts(entry.at("shape")) || !HoldsOnlyCounts(entry.at("data_offsets"))) {
        return Invalid("the file is damaged: the shape and offsets of ", label,
                       " must be whole numbers, none below zero");
      }
      Tensor tensor{.type = entry.at("dtype"), .shape = entry.at("shape")};
      const auto type = ElementTypes().find(tensor.type);
      if (type == ElementTypes().end()) {
        return Invalid(label, " has the unsupported type ", absl::CEscape(tensor.type));
      }
      const auto [begin, end] = entry.at("data_offsets").get<std::array<std::uint64_t, 2>>();
      if (begin > end || end > data_bytes) {
        return Invalid("the file is damaged or cut short: ", label, " lies past its end");
      }
      claimed += end - begin;
      if (claimed > data_bytes || !Fills(tensor.shape, type->second.bytes, end - begin)) {
        return Invalid("the file is damaged: the bytes of ", label, " do not match its shape");
      }
      if (bulk != nullptr && name == bulk->name) {
        *bulk = {name, start + begin, end - begin};
        continue;
      }
      NUDGE_ASSIGN_OR_RETURN(tensor.bytes, fetch(start + begin, end - begin));
      file.tensors_.emplace(name, std::move(tensor));
    }
  } catch (const nlohmann::json::exception&) {
    return Invalid("not a safetensors file, or one whose header is damaged");
  }
  if (claimed != data_bytes) {
    return Invalid("the file is damaged: some of its bytes belong to no tensor");
  }
  return file;
}

absl::StatusOr<TensorFile> TensorFile::Parse(std::string_view bytes) {
  const auto fetch = [&](std::uint64_t offset, std::uint64_t size) {
    return std::string(bytes.substr(offset, size));
  };
  return Load(bytes.size(), fetch, nullptr);
}

absl::StatusOr<TensorFile> TensorFile::ReadAround(const std::filesystem::path& path, Bulk& bulk) {
  NUDGE_ASSIGN_OR_RETURN(const std::uint64_t size, FileSize(path));
  return At(path.string(), Load(size, std::bind_front(ReadPart, path), &bulk));
}

absl::StatusOr<TensorFile> TensorFile::Read(const std::filesystem::path& path) {
  NUDGE_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path));
  return At(path.string(), Parse(bytes));
}

std::pair<std::string, std::string> TensorFile::LayOut(const Bulk* bulk) const {
  auto header = nlohmann::json::object();
  if (!metadata.empty()) header[kMetadataKey] = metadata;
  // Wide types go first, so that every tensor is aligned for readers that map the file.
  std::vector<const decltype(tensors_)::value_type*> order;
  order.reserve(tensors_.size());
  for (const auto& named : tensors_) order.push_back(&named);
  std::ranges::stable_sort(order, std::greater(), [](const auto* named) {
    return ElementTypes().at(named->second.type).bytes;
  });
  std::size_t offset = 0;
  if (bulk != nullptr) {
    offset = bulk->size;
    header[bulk->name] = {{"dtype", "U8"}, {"shape", {offset}}, {"data_offsets", {0, offset}}};
  }
  std::string bytes;
  for (const auto* named : order) {
    const auto& [name, tensor] = *named;
    header[name] = {{"dtype", tensor.type},
                    {"shape", tensor.shape},
                    {"data_offsets", {offset, offset + tensor.bytes.size()}}};
    offset += tensor.bytes.size();
    bytes += tensor.bytes;
  }
  return {header.dump(), std::move(bytes)};
}

std::string TensorFile::Serialize() const {
  const auto [header, bytes] = LayOut(nullptr);
  return WithLength(header, header.size() + -header.size() % kLengthBytes) + bytes;
}

absl::StatusOr<std::pair<std::string, std::string>> TensorFile::SerializeAround(
    const Bulk& bulk) const {
  auto [header, bytes] = LayOut(&bulk);
  if (kLengthBytes + header.size() > bulk.offset) return Invalid("the file's header is too long");
  return std::pair(WithLength(header, bulk.offset - kLengthBytes), std::move(bytes));
}

absl::Status TensorFile::Write(const std::filesystem::path& path) const {
  return WriteFile(path, Serialize());
}

template <typename T>
absl::StatusOr<Array<T>> TensorFile::Convert(const std::string& name, const Shape& expected) const {
  const auto found = tensors_.find(name);
  if (found == tensors_.end()) return Invalid("there is no tensor '", name, "'");
  const Tensor& tensor = found->second;
  if (!std::ranges::equal(tensor.shape, expected, [](std::int64_t size, std::int64_t wanted) {
        return wanted == kAnySize || size == wanted;
      })) {
    return Invalid("tensor '", name, "' has shape ", Describe(tensor.shape), " but must be ",
                   Describe(expected));
  }
  const ElementType type = ElementTypes().at(tensor.type);
  Array<T> array{tensor.shape, std::vector<T>(tensor.bytes.size() / type.bytes)};
  for (std::size_t i = 0; i < array.values.size(); ++i) {
    const double value = type.read(&tensor.bytes[i * type.bytes]);
    const bool fits = std::abs(value) < static_cast<double>(std::numeric_limits<T>::max());
    if (!fits || (std::is_integral_v<T> && value != std::floor(value))) {
      const std::size_t row = array.shape.empty() ? 0 : i / (array.values.size() / array.shape[0]);
      return Invalid("tensor '", name, "' holds ", value, " in row ", row, "; values must be ",
                     std::is_integral_v<T> ? "whole numbers" : "finite (no NaN or infinity)");
    }
    array.values[i] = static_cast<T>(value);
  }
  return array;
}

absl::StatusOr<Array<float>> TensorFile::Floats(const std::string& name,
                                                const Shape& expected) const {
  return Convert<float>(name, expected);
}

absl::StatusOr<Array<std::int64_t>> TensorFile::Integers(const std::string& name,
                                                         const Shape& expected) const {
  return Convert<std::int64_t>(name, expected);
}

void TensorFile::Put(const std::string& name, Shape shape, std::span<const float> values) {
  tensors_[name] = {"F32", std::move(shape), BytesOf(values)};
}

void TensorFile::Put(const std::string& name, Shape shape, std::span<const std::int32_t> values) {
  tensors_[name] = {"I32", std::move(shape), BytesOf(values)};
}

void TensorFile::Put(const std::string& name, Shape shape, std::span<const std::uint8_t> values) {
  tensors_[name] = {"U8", std::move(shape), BytesOf(values)};
}

void TensorFile::Put(const std::string& name, Shape shape, std::span<const std::int64_t> values) {
  tensors_[name] = {"I64", std::move(shape), BytesOf(values)};
}

std::string TensorFile::ContentChecksum() const {
  Checksum checksum;
  for (const auto& [key, value] : metadata) checksum.Add(key).Add(value);
  for (const auto& [name, tensor] : tensors_) {
    checksum.Add(name).Add(tensor.type).Add(absl::StrJoin(tensor.shape, ",")).Add(tensor.bytes);
  }
  return checksum.Finish();
}

}  // namespace nudge
