#include "mariadb/ddl/table_binding.h"

#include "mariadb/ddl/statement.h"
#include "mariadb/disk_space.h"
#include "mariadb/sharing/catalog_lookup.h"
#include "mariadb/sharing/discovery.h"
#include "mariadb/sharing/links.h"
#include "mariadb/sharing/replica.h"
#include "mariadb/table/describe_table.h"
#include "mariadb/table/read_mode.h"
#include "mariadb/table/table_name.h"
#include "mariadb/workarounds/online_copy.h"
#include "mariadb/workarounds/shadow_guard.h"

namespace coldbase::mariadb {
namespace {

// An instant ALTER only proposes its definition. If the server's .frm file is the one that goes
// with the proposal, the ALTER has happened, even if it has not been published yet.
Result<std::shared_ptr<const db::Table>> OpenStored(const Engine& engine, db::Database& database,
                                                    const db::PartitionPath& path,
                                                    const TABLE& table) {
  auto found = database.OpenTable(path.table, path.partition);
  if (found.Is(ErrorCode::kNoSuchTable) && !engine.embedded_remedy.empty()) {
    found.error().message += ". " + engine.embedded_remedy;
  }
  CB_ASSIGN(auto stored, std::move(found));
  if (!stored->proposed) return stored;
  const bool altered =
      stored->proposed_version == VersionOf(*table.s) ||
      (!DefinitionFits(table, *stored->definition) && DefinitionFits(table, *stored->proposed));
  if (!altered) return stored;
  auto adopted = database.AdoptDefinition(*stored);
  if (adopted.Is(ErrorCode::kTableChanged))
    return Fail(ErrorCode::kUnreachable, "the table is just being changed; retry");
  return adopted;
}

}  // namespace

Result<std::shared_ptr<const db::Table>> TableBinding::Open(THD* thd, const char* path,
                                                            const TABLE& table) {
  const TableName name(path, engine_.database->server());
  const LEX_CSTRING& connection = table.s->connect_string;
  partition_ = name.is_partition();
  link_ = connection.length > 0;
  name_ = name.table;
  CB_ASSIGN(const std::uint64_t current_at,
            CheckCurrent(Session::Of(engine_, thd), *table.s, name_));
  LinkTarget target{engine_.database.get(), name.table};
  if (link_) {
    CB_ASSIGN(target, engine_.links->Find({connection.str, connection.length}));
  }
  CB_ASSIGN(auto stored,
            OpenStored(engine_, *target.database, {target.name, name.partition}, table));
  location_ = {target.database,
               {stored->id, stored->defined_at, current_at, target.database->server()}};
  return stored;
}

Status TableBinding::CheckFilesAreCurrent(THD* thd, const TABLE_SHARE& share) const {
  CB_TRY(CheckCurrent(Session::Of(engine_, thd), share, name_));
  return {};
}

// Of a partitioned table the server asks only the first partition's handler.
bool TableBinding::IsOutdated(THD* thd, const TABLE_SHARE& share) {
  db::Database& database = *engine_.database;
  if (!database.shared() && !link_) return false;
  if (name_.empty()) name_ = TableName(share.normalized_path.str, database.server()).table;
  Status current = CheckFilesAreCurrent(thd, share);
  // The same definition may be another table's by now, as after an undrop or an exchange.
  if (current && location_.database != nullptr && !location_.Resolve() &&
      LookUpCached(*database.Current(), database.server(), name_).definition) {
    current = OutdatedError(thd, share);
  }
  if (current.Is(ErrorCode::kTableChanged)) return true;
  if (!current) Session::Of(engine_, thd).statement().refusal = current.error();
  return false;
}

Status TableBinding::CheckWritable(const THD* thd) const {
  if (link_)
    return Fail(ErrorCode::kReadOnly, "a link is read-only; change the table that it names");
  return CheckMayWrite(engine_, thd);
}

Status TableBinding::PrepareToAlter(Session& session, TABLE& table) const {
  THD* const thd = session.thd();
  const bool leaves_engine = Alters(*thd) &&
                             (thd->lex->create_info.used_fields & HA_CREATE_USED_ENGINE) != 0 &&
                             thd->lex->create_info.db_type != engine_.hton;
  CB_TRY(leaves_engine ? CheckMayWrite(engine_, thd) : CheckWritable(thd));
  if (Alters(*thd)) {
    CB_TRY(KeepWritersOut(thd, table));
    RequireShadowFiles(thd, table);
  }
  // The server also locks a statement's other tables. Under LOCK TABLES, it locks the new table
  // again once that is in place. A temporary table has a work name here, and needs no transaction.
  // ANALYZE PARTITION and CHECK PARTITION only read the table, and may run beside another session's
  // ALTER, whose transaction they must not end.
  if (Alters(*thd) && name_ == AlteredTableName(session) && FindDdl(session, name_) == nullptr &&
      table.mdl_ticket->has_stronger_or_equal_type(MDL_SHARED_UPGRADABLE)) {
    CB_TRY(ReserveDiskSpaceFor(table));
    CB_TRY(JoinDdl(session, TableName(table.s->normalized_path.str, engine_.database->server())));
  }
  return location_.database->AwaitPrepared(location_.ref.id, session.LockWait());
}

std::vector<const db::Table*> TableBinding::Partitions(const db::Catalog& catalog) const {
  std::vector<const db::Table*> partitions;
  if (FirstPartition(catalog) == nullptr) return partitions;
  for (const db::Partition& partition : catalog.FindSqlTable(name_)->partitions)
    partitions.push_back(catalog.Find(partition.table));
  return partitions;
}

const db::Table* TableBinding::FirstPartition(const db::Catalog& catalog) const {
  const db::SqlTable* table = catalog.FindSqlTable(name_);
  if (table == nullptr || !table->definition ||
      catalog.DdlLockedBy(location_.database->server(), name_)) {
    return nullptr;
  }
  return catalog.Find(table->partitions.front().table);
}

}  // namespace coldbase::mariadb
