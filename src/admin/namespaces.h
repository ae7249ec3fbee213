// `coldbase namespace`: describes, creates, alters and drops HBase namespaces.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"
#include "hbase/admin.h"
#include "hbase/timed_client.h"

namespace coldbase::admin {

struct Namespace {
  std::string name;
  hbase::Attributes properties;
  std::vector<std::string> tables;  // Sorted, and without the namespace prefix.
};

Result<Namespace> DescribeNamespace(const hbase::TimedClient& cluster, const std::string& name);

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

// Returns the steps that would change something, and takes them if `execute` is set. An impossible
// change is an error even without `execute`.
Result<std::vector<NamespaceStep>> ChangeNamespace(const hbase::TimedClient& cluster,
                                                   const NamespaceChange& change, bool execute);

}  // namespace coldbase::admin
