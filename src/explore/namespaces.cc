#include "explore/namespaces.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/text.h"
#include "explore/characters.h"

namespace coldbase::explore {
namespace {

using Steps = std::vector<NamespaceStep>;

constexpr std::size_t kMostTablesNamed = 5;

bool IsQuota(std::string_view key) {
  return key == "hbase.namespace.quota.maxtables" || key == "hbase.namespace.quota.maxregions";
}

Result<Steps> CreateNamespace(const Site& site, const NamespaceChange& change, bool execute) {
  hbase::Admin admin = site.client.admin();
  const auto found = admin.DescribeNamespace(change.name, site.Soon());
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
    CB_TRY(admin.CreateNamespace(hbase::NamespaceSchema{change.name, change.set}, site.Soon()));
  return steps;
}

Result<Steps> AlterNamespace(const Site& site, const NamespaceChange& change, bool execute) {
  CB_ASSIGN(Namespace space, DescribeNamespace(site, change.name));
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
    CB_TRY(site.client.admin().ModifyNamespace({space.name, space.properties}, site.Soon()));
  }
  return steps;
}

Result<Steps> DropNamespace(const Site& site, const std::string& name, bool execute) {
  if (name == "hbase" || name == "default") {
    return Fail(
        ErrorCode::kRefused,
        fmt::format("cannot drop the namespace {}: it is part of HBase, and has to stay", name));
  }
  CB_ASSIGN(const Namespace space, DescribeNamespace(site, name));
  if (const std::size_t count = space.tables.size(); count > 0) {
    const auto named = std::span(space.tables).first(std::min(count, kMostTablesNamed));
    return Fail(
        ErrorCode::kRefused,
        fmt::format("cannot drop the namespace {}: it holds {} ({}{}); drop its tables first", name,
                    Counted(count, "table"), Join(named, ", ", Shown),
                    named.size() < count ? ", ..." : ""));
  }
  // HBase looks again, so a table that was made meanwhile is safe.
  if (execute) CB_TRY(site.client.admin().DeleteNamespace(name, site.Soon()));
  return Steps{{"drop", name}};
}

}  // namespace

Result<Namespace> DescribeNamespace(const Site& site, const std::string& name) {
  hbase::Admin admin = site.client.admin();
  const auto schema = admin.DescribeNamespace(name, site.Soon());
  if (schema.Is(ErrorCode::kMissing)) {
    return Fail(
        ErrorCode::kMissing,
        fmt::format("HBase has no namespace {}; `coldbase namespace list` shows those that it has",
                    name));
  }
  if (!schema) return Fail(schema.error());
  Namespace space{name, schema->properties};
  CB_ASSIGN(const auto tables, admin.ListTables(name, site.Soon()));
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

Result<Steps> ChangeNamespace(const Site& site, const NamespaceChange& change, bool execute) {
  if (change.kind == NamespaceChange::Kind::kCreate) return CreateNamespace(site, change, execute);
  if (change.kind == NamespaceChange::Kind::kAlter) return AlterNamespace(site, change, execute);
  return DropNamespace(site, change.name, execute);
}

}  // namespace coldbase::explore
