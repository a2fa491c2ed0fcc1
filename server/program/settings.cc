#include "server/program/settings.h"

#include <toml++/toml.h>

#include <algorithm>
#include <utility>
#include <variant>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "domain/file.h"
#include "domain/status_macros.h"
#include "domain/suggestion.h"

namespace nudge {
namespace {

namespace fs = std::filesystem;

struct Key {
  std::string name;
  std::variant<std::string*, fs::path*, std::vector<std::string>*, std::vector<fs::path>*> value;
};

std::vector<Key> KeysOf(Settings& settings) {
  ServerOptions& server = settings.server;
  return {{"data", &server.data},         {"policies", &server.policies},
          {"workers", &server.workers},   {"listen", &server.listen},
          {"console", &settings.console}, {"access", &server.access},
          {"device", &server.device},     {"log_level", &settings.log_level}};
}

absl::Status UnknownKey(const std::string& name, const std::vector<Key>& keys) {
  const auto distance = [typed = absl::AsciiStrToLower(name)](const Key& key) {
    return EditDistance(typed, key.name);
  };
  const Key& nearest = *std::ranges::min_element(keys, {}, distance);
  const std::string start = absl::StrCat("unknown key '", absl::CEscape(name), "'; ");
  if (distance(nearest) <= nearest.name.size() / 2) {
    return Invalid(start, "did you mean '", nearest.name, "'?");
  }
  const auto append = [](std::string* all, const Key& key) { all->append(key.name); };
  return Invalid(start, "the file has no [tables], and its keys are ",
                 absl::StrJoin(keys, ", ", append));
}

// Stores a node in a setting of any type.
struct Store {
  absl::Status operator()(std::string* text) const {
    *text = node.value_or(std::string());
    return text->empty() ? Invalid("must be a string in quotes, and not empty") : absl::OkStatus();
  }

  absl::Status operator()(fs::path* path) const {
    std::string text;
    NUDGE_RETURN_IF_ERROR((*this)(&text));
    if (text.starts_with('~')) return Invalid("starts with '~', which only a shell expands");
    *path = folder / text;
    return absl::OkStatus();
  }

  template <typename Item>
  absl::Status operator()(std::vector<Item>* items) const {
    if (!node.is_array()) return Invalid(R"(must be a list, as in ["one", "two"])");
    for (const toml::node& item : *node.as_array()) {
      const absl::Status status = Store{item, folder}(&items->emplace_back());
      if (!status.ok()) return Invalid("has an item that ", status.message());
    }
    return absl::OkStatus();
  }

  const toml::node& node;
  const fs::path& folder;
};

absl::Status Set(Settings& settings, const std::string& name, const Store& store) {
  const std::vector<Key> keys = KeysOf(settings);
  const auto key = std::ranges::find(keys, name, &Key::name);
  if (key == keys.end()) return UnknownKey(name, keys);
  if (const absl::Status status = std::visit(store, key->value); !status.ok()) {
    return Invalid("'", name, "' ", status.message());
  }
  if (!kLogLevels.contains(settings.log_level)) {
    return Invalid("'", name, "' must be one of ", absl::StrJoin(kLogLevels, ", "));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Settings> ReadSettings(const fs::path& file) {
  NUDGE_ASSIGN_OR_RETURN(const std::string text, ReadTextFile(file));
  const auto place = [&](const toml::source_region& region) {
    return absl::StrCat(file.string(), ":", region.begin.line);
  };
  toml::table table;
  try {
    table = toml::parse(text);
  } catch (const toml::parse_error& error) {
    return At(place(error.source()), Invalid("this is not TOML in UTF-8: ", error.description()));
  }
  Settings settings;
  const fs::path folder = file.parent_path();
  for (const auto& [key, node] : table) {
    NUDGE_RETURN_IF_ERROR(
        At(place(key.source()), Set(settings, std::string(key.str()), {node, folder})));
  }
  return settings;
}

}  // namespace nudge
