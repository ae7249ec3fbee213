#include "table/instant_alter.h"

#include "base/crash_point.h"
#include "format/record.h"

namespace coldbase::table {

Result<std::optional<db::TableDefinition>> PlanInstantAlter(const TableLocation& table,
                                                            const Layout& layout,
                                                            const AlterRequest& request) {
  CB_ASSIGN(const auto stored, table.Resolve());
  // If HBase has refused to make the table's HBase table, only a copy can give it another.
  if (stored->base() != nullptr && !stored->built) return std::nullopt;
  return layout.PlanInstantAlter(request);
}

Status CommitInstantAlter(const TableLocation& table, const Layout& layout,
                          const db::TableDefinition& planned, const std::string& version,
                          const db::LockWait& wait, IndexBuild* build) {
  db::Database& database = *table.database;
  CB_ASSIGN(const auto stored, table.Resolve());
  db::TableDefinition renamed = *stored->definition;
  renamed.logical_schema = planned.logical_schema;
  if (planned == *stored->definition) return {};
  if (planned == renamed) {
    return database.logical_schemas().Store(*stored, planned.logical_schema,
                                            database.settings().NewDeadline());
  }
  CB_TRY(database.AwaitPrepared(stored->id, wait));
  const Progress until_interrupted = [&](std::uint64_t /*entries*/) {
    return wait.interrupted && wait.interrupted() ? InterruptedError() : Status();
  };
  if (build != nullptr) CB_TRY(build->CatchUp(until_interrupted));
  CB_TRY(database.ProposeDefinition(table.ref, planned, version,
                                    build != nullptr ? build->built() : db::BuiltIndexes()));
  CrashPoint("proposed");
  return layout.PrepareInstantAlter(table, planned, until_interrupted);
}

void QueueLogicalSchema(db::Database& database, const db::Table& stored,
                        const LogicalSchema& schema) {
  std::string encoded = format::EncodeRecord(schema);
  if (encoded != stored.definition->logical_schema)
    database.logical_schemas().Queue(stored, std::move(encoded));
}

}  // namespace coldbase::table
