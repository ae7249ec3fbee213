// Helpers for writing JSON output.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

namespace coldbase::cli {

using Json = nlohmann::ordered_json;

// Serializes the value. All control characters are escaped, even those that JSON allows as they
// are.
std::string Dump(const Json& json);

template <typename T>
Json OrNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

template <typename Items, typename Convert>
Json Array(const Items& items, Convert convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

}  // namespace coldbase::cli
