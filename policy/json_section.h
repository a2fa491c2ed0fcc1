// Reads policy.json's objects with errors that name the key.
#pragma once

#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "domain/validation.h"
#include "nlohmann/json.hpp"

namespace nudge::json_section {

using nlohmann::json;

// The reader catches this, beside the JSON library's own exceptions.
template <typename... Parts>
[[noreturn]] void Refuse(const Parts&... parts) {
  throw std::invalid_argument(absl::StrCat(parts...));
}

// A JSON object that remembers which keys were read, so that a misspelt one is noticed.
class Section {
 public:
  Section(const json& object, std::string path) : object_(object), path_(std::move(path)) {
    if (!object.is_object()) Refuse(path_.empty() ? "the file" : path_, " must be a JSON object");
  }

  bool Has(const std::string& key) const { return object_.contains(key); }

  std::string Path(const std::string& key) const { return path_.empty() ? key : path_ + "." + key; }

  template <typename T>
  T Get(const std::string& key, const char* kind) {
    try {
      return Find(key).get<T>();
    } catch (const json::type_error&) {
      Refuse("'", Path(key), "' must be ", kind);
    }
  }

  std::string Text(const std::string& key) {
    return Checked(key, Get<std::string>(key, "a string"));
  }

  int Count(const std::string& key, int low, int high) {
    const auto value = Get<double>(key, "a number");
    if (!(value >= low && value <= high) || value != static_cast<int>(value)) {
      Refuse("'", Path(key), "' must be a whole number from ", low, " to ", high);
    }
    return static_cast<int>(value);
  }

  std::vector<std::string> Names(const std::string& key, std::size_t low, std::size_t high) {
    const auto names = Get<std::vector<std::string>>(key, "a list of names");
    if (names.size() < low || names.size() > high) {
      Refuse("'", Path(key), "' must hold from ", low, " to ", high, " names");
    }
    std::set<std::string> seen;
    for (const std::string& name : names) {
      if (!seen.insert(Checked(key, name)).second) Refuse("'", key, "' has '", name, "' twice");
    }
    return names;
  }

  std::vector<float> Numbers(const std::string& key, int size) {
    auto numbers = Get<std::vector<float>>(key, "a list of numbers");
    Require(CheckValues(absl::StrCat("'", Path(key), "'"), numbers, size));
    return numbers;
  }

  bool HasRows(const std::string& key) {
    const json& value = Find(key);
    return value.is_array() && !value.empty() && value[0].is_array();
  }

  // A list of `rows` lists of `size` numbers, flattened.
  std::vector<float> Rows(const std::string& key, int rows, int size) {
    const auto lists = Get<std::vector<std::vector<float>>>(key, "a list of lists of numbers");
    if (std::ssize(lists) != rows) Refuse("'", Path(key), "' must have ", rows, " rows");
    std::vector<float> numbers;
    for (const auto& list : lists) {
      Require(CheckValues(absl::StrCat("a row of '", Path(key), "'"), list, size));
      numbers.insert(numbers.end(), list.begin(), list.end());
    }
    return numbers;
  }

  Section Child(const std::string& key) { return {Find(key), Path(key)}; }

  void RefuseUnread() const {
    for (const auto& [key, value] : object_.items()) {
      if (!read_.contains(key)) Refuse("unknown key '", absl::Utf8SafeCEscape(Path(key)), "'");
    }
  }

 private:
  static void Require(const absl::Status& status) {
    if (!status.ok()) Refuse(status.message());
  }

  std::string Checked(const std::string& key, const std::string& name) const {
    Require(CheckName(absl::StrCat("'", Path(key), "'"), name));
    return name;
  }

  const json& Find(const std::string& key) {
    if (!Has(key)) Refuse("'", Path(key), "' is missing");
    read_.insert(key);
    return object_[key];
  }

  const json& object_;
  std::string path_;
  std::set<std::string> read_;
};

}  // namespace nudge::json_section
