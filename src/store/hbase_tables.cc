#include "store/hbase_tables.h"

#include <fmt/core.h>

#include <vector>

#include "store/store.h"

namespace coldbase::store {
namespace {

constexpr std::string_view kLayoutVersion = "1";

hbase::TableSchema SchemaOf(const hbase::TableName& table, bool in_memory) {
  const hbase::Attributes family = {{"VERSIONS", "1"},
                                    {"COMPRESSION", "NONE"},
                                    {"BLOOMFILTER", "ROW"},
                                    {"IN_MEMORY", in_memory ? "true" : "false"}};
  return {.name = table,
          .attributes = {{std::string(kOwnerAttribute), std::string(kLayoutVersion)}},
          .families = {{std::string(kFamily), family}}};
}

// Returns whether the described table exists. It is an error if the table exists but is not safe to
// keep a store in.
Result<bool> Exists(const hbase::TableName& table, const Result<hbase::TableSchema>& schema) {
  if (schema.Is(ErrorCode::kMissing)) return false;
  if (!schema) return Fail(schema.error());
  const std::string name = table.ToString();

  const auto mark = schema->attributes.find(std::string(kOwnerAttribute));
  if (mark == schema->attributes.end()) {
    return Fail(
        ErrorCode::kAlreadyExists,
        fmt::format("HBase table {} was not made by Coldbase; use another namespace", name));
  }
  if (mark->second != kLayoutVersion) {
    return Fail(
        ErrorCode::kUnsupported,
        fmt::format("HBase table {} has layout version {}; upgrade Coldbase", name, mark->second));
  }
  const auto family = schema->families.find(std::string(kFamily));
  if (family == schema->families.end()) {
    return Fail(ErrorCode::kMissing,
                fmt::format("HBase table {} has lost its family {}", name, kFamily));
  }
  const auto lifetime = family->second.find("TTL");
  if (lifetime != family->second.end() && lifetime->second != "2147483647" &&
      lifetime->second != "FOREVER") {
    return Fail(ErrorCode::kRefused,
                fmt::format("HBase table {} has a TTL, which destroys rows; remove it", name));
  }
  return true;
}

Result<bool> Exists(hbase::Admin admin, const hbase::TableName& table, Deadline deadline) {
  return Exists(table, admin.DescribeTable(table, deadline));
}

Status Create(hbase::Admin admin, const hbase::TableSchema& schema,
              const std::vector<std::string>& split_keys, Deadline deadline) {
  Status created = admin.CreateTable(schema, split_keys, deadline);
  if (!created.Is(ErrorCode::kAlreadyExists)) return created;
  CB_ASSIGN(const bool exists, Exists(admin, schema.name, deadline));
  if (exists) return {};
  return Fail(ErrorCode::kUnreachable,
              fmt::format("HBase is still creating or deleting table {}", schema.name.ToString()));
}

// Checks for the namespace before creating it, because a tenant may own a namespace without having
// the right to create one.
Status EnsureNamespace(hbase::Admin admin, const std::string& space, Deadline deadline) {
  const auto tables = admin.ListTables(space, deadline);
  if (tables) return {};
  if (!tables.Is(ErrorCode::kMissing)) return Fail(tables.error());
  Status created = admin.CreateNamespace(space, deadline);
  if (created.Is(ErrorCode::kAlreadyExists)) return {};
  return created;
}

Result<bool> HasRows(hbase::Client& client, const hbase::TableName& table, Deadline deadline) {
  CB_ASSIGN(const auto rows,
            client.OpenScanner(table, {.keys_only = true, .limit = 1}).Next(deadline));
  return !rows.empty();
}

Failure TableLost(const hbase::TableName& gone, const hbase::TableName& left) {
  return Fail(ErrorCode::kMissing,
              fmt::format("HBase table {} is gone, and {} is of no use without it; restore it",
                          gone.ToString(), left.ToString()));
}

}  // namespace

Status FindTables(hbase::Client& client, const HBaseTables& tables, Deadline deadline) {
  for (const hbase::TableName& table : {tables.journal, tables.blocks}) {
    const auto schema = client.admin().DescribeTable(table, deadline);
    // HBase refuses to describe a table to a user who may only read it. In that case just check
    // that the table can be read. The servers that write to the store check its schema.
    if (schema.Is(ErrorCode::kRefused)) {
      CB_TRY(HasRows(client, table, deadline));
      continue;
    }
    CB_ASSIGN(const bool exists, Exists(table, schema));
    if (!exists) {
      return Fail(
          ErrorCode::kMissing,
          fmt::format("there is no HBase table {}; check the namespace's name", table.ToString()));
    }
  }
  return {};
}

// `journal` is created before `blocks`, and nothing is written to it until both exist. So an
// interrupted creation can only leave an empty `journal` with no `blocks`, which is safe to
// complete. If a table is missing in any other state, data has been lost.
Status PrepareTables(hbase::Client& client, const HBaseTables& tables, Deadline deadline) {
  const hbase::Admin admin = client.admin();
  // Another server may be creating the tables now. Check them in the reverse order of creation, so
  // that `blocks` is never seen without `journal`.
  CB_ASSIGN(const bool has_blocks, Exists(admin, tables.blocks, deadline));
  CB_ASSIGN(const bool has_journal, Exists(admin, tables.journal, deadline));
  if (has_blocks && has_journal) return {};
  if (has_blocks) return TableLost(tables.journal, tables.blocks);

  if (has_journal) {
    CB_ASSIGN(const bool used, HasRows(client, tables.journal, deadline));
    CB_ASSIGN(const bool finished_meanwhile, Exists(admin, tables.blocks, deadline));
    if (finished_meanwhile) return {};
    if (used) return TableLost(tables.blocks, tables.journal);
  } else {
    CB_TRY(EnsureNamespace(admin, tables.journal.space, deadline));
    // The journal has a single region, so that any set of slots can be read in one call.
    CB_TRY(Create(admin, SchemaOf(tables.journal, /*in_memory=*/true), {}, deadline));
  }
  // Block keys begin with random bytes. HBase splits these four regions further as they grow.
  const std::vector<std::string> quarters = {{'\x40'}, {'\x80'}, {'\xC0'}};
  return Create(admin, SchemaOf(tables.blocks, /*in_memory=*/false), quarters, deadline);
}

}  // namespace coldbase::store
