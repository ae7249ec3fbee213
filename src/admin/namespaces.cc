#include "admin/namespaces.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/text.h"
#include "base/utf8.h"
#include "hbase/names.h"

namespace coldbase::admin {
namespace {

using Steps = std::vector<NamespaceStep>;

constexpr std::size_t kMaxTablesNamed = 5;

bool IsQuota(std::string_view key) {
  return key == "hbase.namespace.quota.maxtables" || key == "hbase.namespace.quota.maxregions";
}

Result<Steps> CreateNamespace(const hbase::TimedClient& cluster, const NamespaceChange& change,
                              bool execute) {
  hbase::Admin admin = cluster.client.admin();
  const auto found = admin.DescribeNamespace(change.name, cluster.NewDeadline());
  if (found) {
    return Fail(
        ErrorCode::kAlreadyExists,
        fmt::format("the namespace {} already exists; `coldbase namespace alter` changes it",
                    change.name));
  }
  if (!found.Is(ErrorCode::kMissing)) return Fail(found.error());
  Steps steps{{"create", change.name}};
  for (const auto& [key, value] : change.set) steps.push_back({"set", key, value});
  if (execute)
    CB_TRY(admin.CreateNamespace(hbase::NamespaceSchema{change.name, change.set},
                                 cluster.NewDeadline()));
  return steps;
}

Result<Steps> AlterNamespace(const hbase::TimedClient& cluster, const NamespaceChange& change,
                             bool execute) {
  CB_ASSIGN(Namespace space, DescribeNamespace(cluster, change.name));
  Steps steps;
  for (const auto& [key, value] : change.set) {
    const auto old = space.properties.find(key);
    if (old == space.properties.end() || old->second != value) steps.push_back({"set", key, value});
    space.properties[key] = value;
  }
  for (const std::string& key : change.unset) {
    if (space.properties.erase(key) > 0) steps.push_back({"unset", key});
  }
  if (execute && !steps.empty()) {
    CB_TRY(cluster.client.admin().ModifyNamespace({space.name, space.properties},
                                                  cluster.NewDeadline()));
  }
  return steps;
}

Result<Steps> DropNamespace(const hbase::TimedClient& cluster, const std::string& name,
                            bool execute) {
  if (name == "hbase" || name == "default") {
    return Fail(
        ErrorCode::kRefused,
        fmt::format("cannot drop the namespace {}: it is part of HBase, and has to stay", name));
  }
  CB_ASSIGN(const Namespace space, DescribeNamespace(cluster, name));
  if (const std::size_t count = space.tables.size(); count > 0) {
    const auto named = std::span(space.tables).first(std::min(count, kMaxTablesNamed));
    return Fail(
        ErrorCode::kRefused,
        fmt::format("cannot drop the namespace {}: it holds {} ({}{}); drop its tables first", name,
                    FormatCount(count, "table"), Join(named, ", ", hbase::ShowText),
                    named.size() < count ? ", ..." : ""));
  }
  // HBase also checks that the namespace is empty, so a table created since our check is safe.
  if (execute) CB_TRY(cluster.client.admin().DeleteNamespace(name, cluster.NewDeadline()));
  return Steps{{"drop", name}};
}

}  // namespace

Result<Namespace> DescribeNamespace(const hbase::TimedClient& cluster, const std::string& name) {
  hbase::Admin admin = cluster.client.admin();
  const auto schema = admin.DescribeNamespace(name, cluster.NewDeadline());
  if (schema.Is(ErrorCode::kMissing)) {
    return Fail(
        ErrorCode::kMissing,
        fmt::format("HBase has no namespace {}; `coldbase namespace list` shows those that it has",
                    name));
  }
  if (!schema) return Fail(schema.error());
  Namespace space{name, schema->properties};
  CB_ASSIGN(const auto tables, admin.ListTables(name, cluster.NewDeadline()));
  for (const hbase::TableName& table : tables) space.tables.push_back(table.name);
  return space;
}

Result<std::pair<std::string, std::string>> ParseProperty(std::string_view text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos || equals == 0 || !DecodeUtf8(text)) {
    return Fail(ErrorCode::kInvalidArgument, "write KEY=VALUE, in UTF-8");
  }
  std::pair<std::string, std::string> property(text.substr(0, equals), text.substr(equals + 1));
  if (IsQuota(property.first) && ParseInteger(property.second).value_or(0) < 1) {
    return Fail(ErrorCode::kInvalidArgument,
                property.first + " takes a whole number from 1 up; use --unset for no limit");
  }
  return property;
}

Result<Steps> ChangeNamespace(const hbase::TimedClient& cluster, const NamespaceChange& change,
                              bool execute) {
  if (change.kind == NamespaceChange::Kind::kCreate)
    return CreateNamespace(cluster, change, execute);
  if (change.kind == NamespaceChange::Kind::kAlter) return AlterNamespace(cluster, change, execute);
  return DropNamespace(cluster, change.name, execute);
}

}  // namespace coldbase::admin
