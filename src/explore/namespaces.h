// `coldbase namespace`.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"
#include "explore/site.h"
#include "hbase/admin.h"

namespace coldbase::explore {

struct Namespace {
  std::string name;
  hbase::Attributes properties;
  std::vector<std::string> tables;  // In order, without the namespace.
};

Result<Namespace> DescribeNamespace(const Site& site, const std::string& name);

struct NamespaceChange {
  enum class Kind : std::uint8_t { kCreate, kAlter, kDrop };

  Kind kind = Kind::kCreate;
  std::string name;
  hbase::Attributes set;
  std::set<std::string> unset;
};

struct NamespaceStep {
  std::string action;   // create, set, unset or drop.
  std::string subject;  // The namespace, or a property.
  std::optional<std::string> value;
};

// Reads `KEY=VALUE`, and refuses what HBase would refuse or garble.
Result<std::pair<std::string, std::string>> ParseProperty(std::string_view text);

// The steps that make a difference, which are taken only with `execute`. A change that cannot be
// made fails either way.
Result<std::vector<NamespaceStep>> ChangeNamespace(const Site& site, const NamespaceChange& change,
                                                   bool execute);

}  // namespace coldbase::explore
