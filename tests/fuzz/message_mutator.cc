#include "tests/fuzz/message_mutator.h"

#include <limits>

#include "domain/validation.h"

namespace nudge::fuzz {
namespace {

using google::protobuf::Message;
using Field = google::protobuf::FieldDescriptor;

// Mostly small, as the indices of neighbouring ticks are, and otherwise at some limit.
std::int64_t AnyInteger(std::minstd_rand& random) {
  using Limits = std::numeric_limits<std::int64_t>;
  constexpr std::array<std::int64_t, 6> kEdges = {
      -1,           kMaxEpisodeTicks - 1, kMaxEpisodeTicks, std::int64_t{1} << 31, Limits::min(),
      Limits::max()};
  return random() % 4 != 0 ? static_cast<std::int64_t>(random() % 16)
                           : kEdges[random() % kEdges.size()];
}

float AnyFloat(std::minstd_rand& random) {
  using Limits = std::numeric_limits<float>;
  constexpr std::array kEdges = {
      -0.f,           1.f,           Limits::denorm_min(), kMaxMagnitude,
      -kMaxMagnitude, Limits::max(), Limits::infinity(),   Limits::quiet_NaN()};
  return kEdges[random() % kEdges.size()];
}

void MutateList(Message& message, const Field* field, std::minstd_rand& random,
                MutateBytes mutate_bytes) {
  const auto* access = message.GetReflection();
  const bool nested = field->cpp_type() == Field::CPPTYPE_MESSAGE;
  Require(nested || field->cpp_type() == Field::CPPTYPE_FLOAT);
  const int size = access->FieldSize(message, field);
  if (size == 0) {
    if (nested) access->AddMessage(&message, field);
    if (!nested) access->AddFloat(&message, field, 0);
    return;
  }
  const int chosen = static_cast<int>(random() % size);
  switch (random() % 8) {
    case 0:
      return access->RemoveLast(&message, field);
    case 1:
      return access->SwapElements(&message, field, chosen, static_cast<int>(random() % size));
    case 2:
      if (!nested) return access->AddFloat(&message, field, 0);
      return access->AddMessage(&message, field)
          ->CopyFrom(access->GetRepeatedMessage(message, field, chosen));
    default:
      if (!nested) return access->SetRepeatedFloat(&message, field, chosen, AnyFloat(random));
      return MutateMessage(*access->MutableRepeatedMessage(&message, field, chosen), random,
                           mutate_bytes);
  }
}

}  // namespace

void MutateMessage(Message& message, std::minstd_rand& random, MutateBytes mutate_bytes) {
  const auto* access = message.GetReflection();
  const auto* type = message.GetDescriptor();
  std::vector<const Field*> present;
  access->ListFields(message, &present);
  const Field* field = present.empty() || random() % 4 == 0
                           ? type->field(static_cast<int>(random() % type->field_count()))
                           : present[random() % present.size()];
  if (random() % 32 == 0) return access->ClearField(&message, field);
  if (field->is_repeated()) return MutateList(message, field, random, mutate_bytes);
  switch (field->cpp_type()) {
    case Field::CPPTYPE_MESSAGE:
      return MutateMessage(*access->MutableMessage(&message, field), random, mutate_bytes);
    case Field::CPPTYPE_STRING: {
      const std::string text = access->GetString(message, field);
      return access->SetString(&message, field, mutate_bytes(text, text.size() + 4));
    }
    case Field::CPPTYPE_INT64:
      return access->SetInt64(&message, field, AnyInteger(random));
    case Field::CPPTYPE_UINT64:
      return access->SetUInt64(&message, field, AnyInteger(random));
    case Field::CPPTYPE_ENUM:
      return access->SetEnumValue(&message, field, static_cast<int>(AnyInteger(random) / 2));
    case Field::CPPTYPE_FLOAT:
      return access->SetFloat(&message, field, AnyFloat(random));
    case Field::CPPTYPE_BOOL:
      return access->SetBool(&message, field, !access->GetBool(message, field));
    default:
      return access->ClearField(&message, field);
  }
}

}  // namespace nudge::fuzz
