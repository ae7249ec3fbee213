#include "mariadb/ddl/names.h"

#include <unistd.h>

#include <filesystem>
#include <set>

#include "base/durable_file.h"
#include "base/guard.h"
#include "base/text.h"
#include "mariadb/ddl/base_tables.h"
#include "mariadb/ddl/partition_recovery.h"
#include "mariadb/engine.h"
#include "mariadb/session.h"
#include "mariadb/sharing/catalog_lookup.h"
#include "mariadb/sharing/frm.h"
#include "mariadb/sharing/replica.h"
#include "mariadb/table/table_name.h"

namespace coldbase::mariadb {
namespace {

using db::OutagePolicy;

// Whether the user asked for this very step, so that it may simply fail. Any other is the server
// finishing or undoing something larger, and it would not cope with a failure.
bool MayFail(THD* thd, const TableName& name) {
  if (name.work_table) return false;
  switch (thd->lex->sql_command) {
    case SQLCOM_DROP_TABLE:
    case SQLCOM_DROP_DB:
    case SQLCOM_RENAME_TABLE:
      return true;
    case SQLCOM_ALTER_TABLE:
      return (thd->lex->alter_info.flags & ~ALTER_KEYS_ONOFF) == ALTER_RENAME &&
             thd->lex->alter_info.partition_flags == 0 &&
             (thd->lex->create_info.used_fields & HA_CREATE_USED_ENGINE) == 0;
    default:
      return false;
  }
}

// A step that must not fail runs even when the statement has already seen the store away.
Status Insist(THD* thd, const db::NameChange& change, bool hurry) {
  Session& session = Session::Of(TheEngine(), thd);
  if (hurry || session.StoreIsUnavailable())
    return TheDatabase().ChangeName(change, OutagePolicy::kQueueOnly);
  Status status = TheDatabase().ChangeName(change, OutagePolicy::kQueue);
  if (!status) {
    session.Remember(status.error());
  } else if (const auto cause = TheDatabase().PendingDdlError()) {
    session.Remember(*cause);
  }
  return status;
}

// A statement about a whole table comes here once for each partition. The first call changes them
// all in one journal entry, so that no other server sees half a table, and answers for the rest.
template <typename Step>
Status OncePerTable(THD* thd, const db::NameChange& change, Step step) {
  if (!change.whole) return step();
  Session::Statement& statement = Session::Of(TheEngine(), thd).statement();
  std::pair names(change.from, change.to);
  if (statement.whole_names != names) {
    statement.whole_status = step();
    statement.whole_names = std::move(names);
  }
  return statement.whole_status;
}

// Waits for what would get the change refused: another server's DDL, or a prepared transaction.
Status AwaitTurn(THD* thd, const db::NameChange& change) {
  CB_ASSIGN(const CatalogEntry entry, LookUpBlocking(thd, change.from, Need::kToOpen));
  if (!change.to.empty()) return {};
  const std::vector<std::string> plain{""};
  for (const std::string& part : entry.description ? entry.description->parts : plain) {
    CB_TRY(
        TheDatabase().AwaitPrepared(change.from + part, Session::Of(TheEngine(), thd).LockWait()));
  }
  return {};
}

// Makes this server's files for a name those of the store. A fence is lifted with
// whatever they say.
Status RefreshFiles(const db::Catalog& catalog, const std::string& base) {
  CB_ASSIGN(const auto ours, DescribeFromFiles(base));
  const auto stored = catalog.Describe(base);
  if (!ours || !stored || ours->version == stored->version) return {};
  return WriteDefinitionFiles(PathOf(base), *stored);
}

// A RENAME of several tables takes an entry for each. Nobody else may see the steps, or use a name
// that crash recovery would need to take them back.
Status FenceAllNames(THD* thd) {
  if (thd->lex->sql_command != SQLCOM_RENAME_TABLE) return {};
  std::set<std::string> names;
  for (const TABLE_LIST* table = thd->lex->query_tables; table != nullptr;
       table = table->next_local)
    names.insert(StoredName(table->db.str, table->table_name.str));
  if (names.size() <= 2) return {};
  CB_ASSIGN(const db::Snapshot state, TheDatabase().Sync());
  for (const std::string& base : names) {
    const auto description = state->Describe(base);
    CB_TRY(RefreshFiles(*state, base));
    CB_TRY(Session::Of(TheEngine(), thd).LockName(base, description ? description->version : ""));
  }
  return {};
}

Status ChangeOrFail(THD* thd, const db::NameChange& change) {
  return Session::Of(TheEngine(), thd).Try([&]() -> Status {
    CB_TRY(AwaitTurn(thd, change));
    return TheDatabase().ChangeName(change, OutagePolicy::kFail);
  });
}

// The server's recovery takes back the rename of partitions only if the table's files have the new
// name, but the server moves those last. So copies go there first.
template <typename Rename>
Status WithFilesAhead(Session::Statement& statement, const db::NameChange& change, Rename rename) {
  const std::string target = PathOf(change.to);
  const auto copied = std::exchange(statement.files_ahead, {});
  if (std::filesystem::exists(target + ".frm")) {
    CB_TRY(rename());
    if (copied != std::pair(change.to, change.from)) return {};
    // The server could not move the files, and turns back. Seeing the copies, it would turn again.
    std::filesystem::remove(PathOf(change.from) + ".frm");
    if (std::filesystem::exists(target + ".par"))
      std::filesystem::remove(PathOf(change.from) + ".par");
    return {};
  }
  const auto files = DescribeFromFiles(change.from).value_or(std::nullopt);
  if (!files) return rename();
  // A full disk must not stop a step that takes another back.
  static_cast<void>(WriteDefinitionFiles(target, *files));
  statement.files_ahead = {change.from, change.to};
  Status status = Guarded(rename);
  if (!status) RemoveDefinitionFiles(target);
  return status;
}

Status RenameInStatement(THD* thd, const TableName& from, const db::NameChange& change) {
  Session& session = Session::Of(TheEngine(), thd);
  if (change.whole && !session.statement().renamed)
    CB_TRY(session.Try([&] { return FenceAllNames(thd); }));
  // Any rename but a statement's first may be the server taking an earlier one back.
  // Single partitions are only queued: the server recovers badly from a crash between two of them.
  return OncePerTable(thd, change, [&] {
    const bool first = !std::exchange(session.statement().renamed, true);
    const bool asked_for = change.whole && MayFail(thd, from);
    const auto rename = [&] {
      return first && asked_for ? ChangeOrFail(thd, change)
                                : Insist(thd, change, from.partition && !change.whole);
    };
    return from.partition && asked_for ? WithFilesAhead(session.statement(), change, rename)
                                       : rename();
  });
}

// Rows that an ALTER has copied to other partitions, or to the table's new self, are not kept.
std::uint64_t RetentionFor(const THD* thd, const TableName& name) {
  if (name.work_table) return 0;
  if (!TheEngine().recovering) {
    const LEX& statement = *thd->lex;
    const bool reshapes =
        statement.sql_command == SQLCOM_ALTER_TABLE && statement.alter_info.partition_flags != 0;
    if (reshapes && (statement.alter_info.partition_flags & ALTER_PARTITION_DROP) == 0) return 0;
  }
  return TheDatabase().settings().drop_retention_ms;
}

// The server has deleted the table's list of partitions by now and goes on after an error. So an
// outage only puts the drop off, and after a refusal the list is put back.
Status DropPartitioned(THD* thd, const TableName& name, db::NameChange change) {
  Session& session = Session::Of(TheEngine(), thd);
  Status status = OncePerTable(thd, change, [&]() -> Status {
    Status dropped = session.Try([&] { return AwaitTurn(thd, change); });
    if (dropped || dropped.Is(ErrorCode::kUnreachable)) dropped = Insist(thd, change, false);
    const db::Snapshot state = TheDatabase().Current();
    if (const auto kept = dropped || !state ? nullptr : state->Describe(name.base);
        kept && !kept->par.empty()) {
      CB_TRY(ReplacePlainFile(PathOf(name.base) + ".par", kept->par));
    }
    return dropped;
  });
  if (!status.Is(ErrorCode::kUnreachable)) return status;
  return TheDatabase().ChangeName({.from = name.stored, .keep_ms = change.keep_ms},
                                  OutagePolicy::kUnchecked);
}

// The server offers every engine the names that it knows nothing of. That must not wait for the
// store, and must reach only a table that the user could have seen.
bool MayBeOurs(THD* thd, const char* path, const TableName& name) {
  if (name.partition || name.work_table || access((std::string(path) + ".frm").c_str(), F_OK) == 0)
    return true;
  // Without a file, the server has not seen whether it is a sequence.
  if (thd->lex->sql_command == SQLCOM_DROP_SEQUENCE) return false;
  return TheDatabase().Made(name.stored) || LookUpBestEffort(thd, name.base).description;
}

// Recovery asks to drop a name without knowing how far its statement got. After a CREATE that
// failed, that name may be another table's, such as one whose .frm file is missing. The file shows
// that the statement has opened or made this very table. Without it, only a fence does.
bool HasOwnFrm(const TableName& name) {
  if (name.partition) return std::filesystem::exists(PathOf(name.base) + ".frm");
  // The server writes the files of a partitioned table before it asks the engine.
  const auto files = DescribeFromFiles(name.base).value_or(std::nullopt);
  return files && files->par.empty();
}

// The HBase tables of the CELLS tables that the change drops.
std::vector<hbase::TableName> CellTablesOf(const db::NameChange& change) {
  const db::Snapshot state = TheDatabase().Current();
  const auto description = state && change.whole ? state->Describe(change.from) : nullptr;
  const std::vector<std::string> plain{""};
  std::vector<hbase::TableName> tables;
  for (const std::string& part : description ? description->parts : plain) {
    const auto stored = TheDatabase().FindTable(change.from + part);
    if (!stored || stored->base() == nullptr) break;
    tables.push_back(stored->base()->table());
  }
  return tables;
}

}  // namespace

Result<bool> RenameTable(THD* thd, const char* from_path, const char* to_path) {
  const TableName from(from_path, TheDatabase().server());
  const TableName to(to_path, TheDatabase().server());
  // The finished copy of a table must get the table's name, whatever was left under it.
  db::NameChange change{
      .from = from.stored, .to = to.stored, .displaces = from.work_table && !to.work_table};
  if (TheEngine().recovering) {
    CB_TRY(TheDatabase().ChangeName(change, OutagePolicy::kUnchecked));
    CB_TRY(RenamePartitionsToo(from_path, to_path));
    return true;
  }
  CB_TRY(CheckMayWrite(thd));
  Session& session = Session::Of(TheEngine(), thd);
  session.Hold(from.base);
  session.Hold(to.base);
  // An instant ALTER that also renames a partitioned table.
  const bool moves_partitions =
      from.partition && to.partition && !from.work_table && from.base != to.base;
  if ((MayFail(thd, from) || moves_partitions) && !to.work_table)
    change = {.from = from.base, .to = to.base, .whole = true};
  const Status status = RenameInStatement(thd, from, change);
  if (status) return true;
  // After one failure, the renames that follow are the server taking steps back.
  if (std::exchange(session.statement().rename_failed, true)) return false;
  return Fail(status.error());
}

Result<bool> DropTable(THD* thd, const char* path) {
  const TableName name(path, TheDatabase().server());
  db::NameChange change{.from = name.stored, .keep_ms = RetentionFor(thd, name)};
  if (TheEngine().recovering) {
    change.cautious = !name.work_table && !HasOwnFrm(name);
    CB_TRY(TheDatabase().ChangeName(change, OutagePolicy::kUnchecked));
    if (!name.partition && !name.work_table) TheEngine().dropped_in_recovery.insert(path);
    return true;
  }

  if (!MayBeOurs(thd, path, name)) return false;
  const bool asked_for = MayFail(thd, name);
  if (const Status may = CheckMayWrite(thd); !may) {
    // The server has deleted the .par file, and finds the table again once the other is gone too.
    if (name.partition) std::filesystem::remove(PathOf(name.base) + ".frm");
    return Fail(may.error());
  }
  Session::Of(TheEngine(), thd).Hold(name.base);
  if (asked_for || (!name.work_table && thd->lex->sql_command == SQLCOM_CREATE_TABLE)) {
    change.from = name.base;
    change.whole = true;
  }
  // So that a store whose server never comes back has the old table, or a description of the new.
  const bool replaced = name.work_table ? Contains(name.stored, "#sql-backup")
                                        : thd->lex->sql_command == SQLCOM_ALTER_TABLE &&
                                              thd->lex->alter_info.partition_flags == 0;
  if (replaced && !thd->is_error())
    static_cast<void>(Session::Of(TheEngine(), thd).DescribeFenced());
  const std::vector<hbase::TableName> cell_tables = CellTablesOf(change);
  // A failed ALTER drops its copy while the server's DDL log still calls that the table to keep, so
  // it must not linger there.
  const bool hurry = name.work_table && thd->is_error();
  const Status status = change.whole && name.partition ? DropPartitioned(thd, name, change)
                        : asked_for                    ? ChangeOrFail(thd, change)
                                                       : Insist(thd, change, hurry);
  if (status.Is(ErrorCode::kNoSuchTable)) return false;
  if (!status) return Fail(status.error());
  for (const hbase::TableName& table : cell_tables) ReconcileBaseTable(thd, table);
  return true;
}

}  // namespace coldbase::mariadb
