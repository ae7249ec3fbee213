#include "mariadb/ddl/rename_and_drop.h"

#include <filesystem>
#include <set>
#include <utility>

#include "base/durable_file.h"
#include "mariadb/ddl/base_tables.h"
#include "mariadb/ddl/recovery.h"
#include "mariadb/ddl/statement.h"
#include "mariadb/session.h"
#include "mariadb/sharing/catalog_lookup.h"
#include "mariadb/sharing/replica.h"
#include "mariadb/table/read_mode.h"
#include "mariadb/table/table_name.h"
#include "mariadb/workarounds/definition_files.h"

namespace coldbase::mariadb {
namespace {

// Whether this server has the database, or the store has a table in it.
bool IsKnownDatabase(const Session& session, const std::string& database) {
  if (std::filesystem::is_directory(PathOf(database))) return true;
  bool known = false;
  session.database().Current()->sql_tables.ForEach(
      [&](const std::string& name, const auto& /*table*/) {
        known |= name.starts_with(database + '/');
      });
  return known;
}

Status RenameInTransaction(Session& session, const TableName& from, const TableName& to) {
  if (!session.ddl()) CB_TRY(CheckMayWrite(session.engine(), session.thd()));
  CB_ASSIGN(db::DdlTransaction* const ddl, JoinDdl(session, from, &to));
  if (ddl->kind() != db::DdlKind::kRename) {
    if (!to.work_table && !ddl->Knows(to.table))
      return Fail(ErrorCode::kUnsupported, "this statement cannot rename an HBASE table");
    return ddl->Rename(from.path(), to.path());
  }
  // The server takes the partitions from its own files, which another server may have made out of
  // date. So the call for the first partition renames the whole table, and the others do nothing.
  // If the server then fails to move the .frm file, it takes the step back twice. It must get no
  // error for that, or it would not take back the earlier steps.
  std::pair names(from.table, to.table);
  if (session.statement().last_rename == names) return {};
  // The server only notices a missing database when it moves a file, and it may have none.
  if (const std::string database = to.table.substr(0, to.table.find('/'));
      !std::filesystem::exists(PathOf(from.table) + ".frm") &&
      !IsKnownDatabase(session, database)) {
    my_error(ER_BAD_DB_ERROR, MYF(0), Decoded(database).c_str());
    return Fail(ErrorCode::kInvalidArgument, "the new name's database does not exist");
  }
  CB_TRY(ddl->RenameWholeTable(from.table, to.table));
  session.statement().last_rename = std::move(names);
  return {};
}

// The server offers every engine the names that it knows nothing of. The answer must not wait for
// the store, and must be yes only for a table that the user could have seen.
bool MayBeOwnTable(Session& session, const char* path, const TableName& name) {
  if (name.is_partition() || name.work_table || std::filesystem::exists(std::string(path) + ".frm"))
    return true;
  // Without a file, the server has not seen whether the table is a sequence.
  if (session.thd()->lex->sql_command == SQLCOM_DROP_SEQUENCE) return false;
  db::Database& database = session.database();
  if (const std::optional<db::SqlTable> table = database.FindSqlTable(name.table)) {
    const db::Snapshot state = database.Current();
    const db::Table* first = state->Find(table->partitions.front().table);
    if (first != nullptr && first->creator == database.server()) return true;
  }
  return LookUpBestEffort(session, name.table).definition != nullptr;
}

// Waits for what would get the drop refused: another server's DDL, or a prepared transaction.
Status AwaitDroppable(Session& session, const std::string& name) {
  CB_TRY(LookUpBlocking(session, name, Need::kToOpen));
  const std::optional<db::SqlTable> table = session.database().FindSqlTable(name);
  if (!table) return {};
  for (const db::Partition& partition : table->partitions)
    CB_TRY(session.database().AwaitPrepared(partition.table, session.LockWait()));
  return {};
}

// For a drop that the server cannot take back. If the store does not answer, the drop is queued.
Status DropOrQueue(Session& session, const std::string& name, std::uint64_t keep_ms) {
  db::Database& database = session.database();
  if (session.StoreIsUnavailable())
    return database.ddl().DropTable(name, db::OutagePolicy::kQueueOnly, keep_ms);
  Status status = database.ddl().DropTable(name, db::OutagePolicy::kQueue, keep_ms);
  if (const auto cause = status ? database.PendingDdlError() : status.error())
    session.Remember(*cause);
  return status;
}

// The server has deleted the .par file by now. So an outage only puts the drop off, and after a
// refusal the file is put back.
Status DropPartitionedTable(Session& session, const std::string& name, std::uint64_t keep_ms) {
  db::Database& database = session.database();
  Status dropped = session.Try([&] { return AwaitDroppable(session, name); });
  if (dropped || dropped.Is(ErrorCode::kUnreachable)) dropped = DropOrQueue(session, name, keep_ms);
  if (dropped) return {};
  const db::Snapshot state = database.Current();
  if (!state && dropped.Is(ErrorCode::kUnreachable)) {
    CB_ASSIGN(const auto files, ReadTableFiles(PathOf(name)));
    if (!files) return dropped;
    database.ddl().QueueDrop(name, files->version, keep_ms);
    return {};
  }
  if (const auto definition = state ? state->FindDefinition(name) : nullptr) {
    CB_ASSIGN(const DefinitionFiles files, UnpackDefinition(*definition));
    if (!files.par.empty()) CB_TRY(ReplacePlainFile(PathOf(name) + ".par", files.par));
  }
  return dropped;
}

std::set<hbase::TableName> BaseTablesOf(const db::Database& database, const std::string& name) {
  std::set<hbase::TableName> base_tables;
  const std::optional<db::SqlTable> table = database.FindSqlTable(name);
  if (!table) return base_tables;
  const db::Snapshot state = database.Current();
  for (const db::Partition& partition : table->partitions) {
    const db::Table* stored = state->Find(partition.table);
    if (stored != nullptr && stored->base() != nullptr) base_tables.insert(stored->base()->table());
  }
  return base_tables;
}

Status DropWholeTable(Session& session, const TableName& name) {
  db::Database& database = session.database();
  if (Status may_write = CheckMayWrite(session.engine(), session.thd()); !may_write) {
    // The server has deleted the .par file. Without the .frm file too, it discovers the table
    // again.
    if (name.is_partition()) std::filesystem::remove(PathOf(name.table) + ".frm");
    return may_write;
  }
  CB_TRY(database.ddl().EndTransactionOn(name.table));
  const std::set<hbase::TableName> base_tables = BaseTablesOf(database, name.table);
  const std::uint64_t keep_ms = database.settings().drop_retention_ms;
  if (name.work_table) {
    CB_TRY(DropOrQueue(session, name.table, 0));
  } else if (name.is_partition()) {
    CB_TRY(DropPartitionedTable(session, name.table, keep_ms));
  } else {
    CB_TRY(session.Try([&] { return AwaitDroppable(session, name.table); }));
    CB_TRY(session.Try(
        [&] { return database.ddl().DropTable(name.table, db::OutagePolicy::kFail, keep_ms); }));
  }
  const db::Snapshot published = database.Current();
  if (!name.work_table && (!published || published->FindSqlTable(name.table) != nullptr))
    WarnOfUnpublishedDdl(session);
  for (const hbase::TableName& table : base_tables) ReconcileBaseTable(session, table);
  return {};
}

Status DropInStatement(Session& session, const TableName& name) {
  if (db::DdlTransaction* ddl = FindDdl(session, name.table)) return ddl->Drop(name.path());
  // An ALTER has all of its own tables in its transaction. After a copy to a new name, the server
  // drops the original by a name that it has not encoded, which could be some other table's.
  const bool alters = Alters(*session.thd());
  if (alters && !name.work_table) return session.database().NoSuchTable(name.table);
  if (!name.is_partition()) return DropWholeTable(session, name);
  // The call for the first partition drops the whole table, and answers for the others. The server
  // goes by the last answer, and forgets an error if that one says that there is no such table.
  auto& last_drop = session.statement().last_drop;
  if (last_drop.first == name.table) return last_drop.second;
  // The server deletes the .par file before it drops a whole table. While the file is there, the
  // server is cleaning up after a partition that could not be added.
  if (alters || std::filesystem::exists(PathOf(name.table) + ".par"))
    return session.database().NoSuchTable(name.table);
  last_drop = {name.table, DropWholeTable(session, name)};
  return last_drop.second;
}

}  // namespace

Result<bool> RenameTable(Engine& engine, THD* thd, const char* from_path, const char* to_path) {
  const TableName from(from_path, engine.database->server());
  const TableName to(to_path, engine.database->server());
  if (engine.recovering) {
    NoteRenameInRecovery(*engine.database, from, to);
    return true;
  }
  // After a failure, the renames that follow are the server taking its steps back, starting with
  // the step that failed. The server stops doing so at the first error, so none may be raised.
  Session& session = Session::Of(engine, thd);
  auto& failed = session.statement().failed_rename;
  if (failed && (!session.ddl() || *failed == std::pair(to.path(), from.path()))) return false;
  const Status renamed = RenameInTransaction(session, from, to);
  if (renamed) return true;
  if (failed || thd->is_error()) return false;
  session.statement().failed_rename = {from.path(), to.path()};
  return Fail(renamed.error());
}

Result<bool> DropTable(Engine& engine, THD* thd, const char* path) {
  const TableName name(path, engine.database->server());
  if (engine.recovering) {
    CB_TRY(NoteDropInRecovery(*engine.database, name));
    return true;
  }
  Session& session = Session::Of(engine, thd);
  if (FindDdl(session, name.table) == nullptr && !MayBeOwnTable(session, path, name)) return false;
  const Status dropped = DropInStatement(session, name);
  if (dropped.Is(ErrorCode::kNoSuchTable)) return false;
  if (!dropped) return Fail(dropped.error());
  return true;
}

}  // namespace coldbase::mariadb
