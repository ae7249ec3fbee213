#include "cells/tables.h"

#include <fmt/format.h>

#include <thread>

#include "base/crash_point.h"
#include "base/text.h"
#include "cells/options.h"

namespace coldbase::cells {
namespace {

using hbase::TableSchema;

constexpr const char* kOwnerAttributeName = "coldbase.owner";
constexpr std::chrono::milliseconds kCompactionPoll(100);

std::vector<TableSchema> SchemasOf(const Design& design, bool indexed, const std::string& owner) {
  hbase::Attributes settings;
  for (const Setting& setting : design.settings) settings[setting.name] = setting.value;
  TableSchema rows{design.table(), {{kOwnerAttributeName, owner}}};
  if (!design.mapped()) rows.attributes[kLayoutAttribute] = "1";
  for (const std::string& family : design.Families()) rows.families[family] = settings;
  if (!indexed) return {rows};
  settings["VERSIONS"] = "1";
  settings["MIN_VERSIONS"] = "0";
  settings["TTL"] = std::to_string(design.lifetime_s != 0 ? design.lifetime_s : INT32_MAX);
  return {rows,
          {IndexTableOf(design.table()), rows.attributes, {{std::string(kIndexFamily), settings}}}};
}

Result<std::optional<TableSchema>> DescribeIfExists(const Link& link,
                                                    const hbase::TableName& table) {
  Result<TableSchema> schema = link.client.admin().DescribeTable(table, link.new_deadline());
  if (schema.Is(ErrorCode::kMissing)) return std::nullopt;
  if (!schema) return Fail(schema.error());
  return std::move(*schema);
}

bool Owns(const std::string& owner, const TableSchema& schema) {
  const auto mark = schema.attributes.find(kOwnerAttributeName);
  return mark != schema.attributes.end() && mark->second == owner;
}

Failure NameTakenError(const hbase::TableName& table) {
  return Fail(
      ErrorCode::kAlreadyExists,
      fmt::format(
          "HBase table {} exists; name another with HBASE_TABLE, or map it with EXTERNAL=YES",
          table.ToString()));
}

// When a compression codec is missing, HBase's message advises turning its checks off. This
// function adds better advice. The search leaves out the word's first letter, so that it matches
// either case.
Status ExplainMissingCodec(Status changed) {
  if (changed || !Contains(changed.error().message, "ompression")) return changed;
  return WithContext("the cluster lacks the codec, so choose another COMPRESSION", changed.error());
}

Status RefuseSystemTable(const Design& design) {
  if (design.space != "hbase") return {};
  return Fail(ErrorCode::kRefused, "the namespace hbase is HBase's own; use another");
}

}  // namespace

std::vector<hbase::TableName> TablesOf(const Design& design, bool indexed) {
  if (!indexed) return {design.table()};
  return {design.table(), IndexTableOf(design.table())};
}

Status CheckCreatable(const Link& link, const Design& design, bool indexed) {
  CB_TRY(RefuseSystemTable(design));
  const auto listed = link.client.admin().ListTables(design.space, link.new_deadline());
  if (listed.Is(ErrorCode::kMissing)) {
    return Invalid(fmt::format(
        "HBase has no namespace {0}; make it with `coldbase namespace create {0}`", design.space));
  }
  if (!listed) return Fail(listed.error());
  for (const hbase::TableName& table : TablesOf(design, indexed)) {
    if (std::ranges::binary_search(*listed, table)) return NameTakenError(table);
  }
  return {};
}

Status CheckMappable(const Link& link, const Design& design) {
  CB_TRY(RefuseSystemTable(design));
  const std::string name = design.table().ToString();
  CB_ASSIGN(const auto schema, DescribeIfExists(link, design.table()));
  if (!schema)
    return Invalid(fmt::format(
        "HBase has no table {}; correct HBASE_TABLE, or leave EXTERNAL out to create it", name));
  if (schema->attributes.contains(std::string(store::kOwnerAttribute)) ||
      schema->attributes.contains(kLayoutAttribute)) {
    return Fail(
        ErrorCode::kRefused,
        fmt::format("HBase table {} is Coldbase's own, and cannot be mapped; use its SQL table",
                    name));
  }
  for (const std::string& family : design.Families()) {
    if (schema->families.contains(family)) continue;
    return Invalid(
        fmt::format("HBase table {} has no family '{}'; correct MAPPING. It has {}", name, family,
                    Join(schema->families, ", ", [](const auto& item) { return item.first; })));
  }
  return {};
}

Status CreateTables(const Link& link, const Design& design, bool indexed,
                    const std::string& owner) {
  hbase::Admin admin = link.client.admin();
  for (const TableSchema& schema : SchemasOf(design, indexed, owner)) {
    const bool of_rows = schema.name == design.table();
    const Status created = ExplainMissingCodec(admin.CreateTable(
        schema, of_rows ? design.splits : std::vector<std::string>(), link.new_deadline()));
    CrashPoint("cells-created");
    if (created) continue;
    if (!created.Is(ErrorCode::kAlreadyExists))
      return WithContext("cannot create HBase table " + schema.name.ToString(), created.error());
    CB_ASSIGN(const auto found, DescribeIfExists(link, schema.name));
    if (!found)
      return Fail(ErrorCode::kUnreachable,
                  "HBase is still creating or deleting table " + schema.name.ToString());
    if (!Owns(owner, *found)) return NameTakenError(schema.name);
  }
  return {};
}

Status DeleteTables(const Link& link, const hbase::TableName& table, const std::string& owner) {
  hbase::Admin admin = link.client.admin();
  for (const hbase::TableName& name : {table, IndexTableOf(table)}) {
    CB_ASSIGN(const auto found, DescribeIfExists(link, name));
    if (!found || !Owns(owner, *found)) continue;
    CB_ASSIGN(const bool enabled, admin.IsEnabled(name, link.new_deadline()));
    if (enabled) CB_TRY(admin.DisableTable(name, link.new_deadline()));
    CB_TRY(admin.DeleteTable(name, link.new_deadline()));
    CrashPoint("cells-deleted");
  }
  return {};
}

Status UpdateFamilies(const Link& link, const Design& before, const Design& design, bool indexed,
                      const std::string& owner) {
  hbase::Admin admin = link.client.admin();
  const std::vector<TableSchema> earlier = SchemasOf(before, indexed, owner);
  const std::vector<TableSchema> wanted = SchemasOf(design, indexed, owner);
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const hbase::TableName& name = wanted[i].name;
    CB_ASSIGN(const TableSchema found, admin.DescribeTable(name, link.new_deadline()));
    if (!Owns(owner, found)) return NameTakenError(name);
    for (const auto& [family, settings] : wanted[i].families) {
      if (!found.families.contains(family)) {
        CB_TRY(ExplainMissingCodec(admin.AddFamily(name, family, settings, link.new_deadline())));
        continue;
      }
      // Start from the family's current settings, and change only those that differ between the two
      // designs. That keeps any setting that somebody has changed with other tools. All families of
      // a design have the same settings, so the first earlier family stands for every family.
      hbase::Attributes changed = found.families.at(family);
      for (const auto& [setting, value] : settings) {
        if (earlier[i].families.begin()->second.at(setting) != value) changed[setting] = value;
      }
      if (changed != found.families.at(family))
        CB_TRY(ExplainMissingCodec(admin.ModifyFamily(name, family, changed, link.new_deadline())));
    }
  }
  return {};
}

Status Compact(const Link& link, const hbase::TableName& table,
               const std::function<Status()>& poll) {
  hbase::Admin admin = link.client.admin();
  CB_ASSIGN(const std::vector<hbase::Region> regions,
            admin.ListRegions(table, link.new_deadline()));
  for (const hbase::Region& region : regions) {
    CB_TRY(poll());
    CB_TRY(admin.FlushRegion(region, link.new_deadline()));
    CB_TRY(admin.CompactRegion(region, link.new_deadline()));
  }
  for (const hbase::Region& region : regions) {
    // An error is taken to mean that the region has split or moved, which ends its compaction.
    while (admin.IsCompacting(region, link.new_deadline()).value_or(false)) {
      CB_TRY(poll());
      std::this_thread::sleep_for(kCompactionPoll);
    }
  }
  return {};
}

}  // namespace coldbase::cells
