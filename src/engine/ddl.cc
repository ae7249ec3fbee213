#include "engine/ddl.h"

#include <unistd.h>

#include <filesystem>

#include "base/log.h"
#include "base/random.h"
#include "engine/cells/cell_ddl.h"
#include "engine/cells/placement.h"
#include "engine/engine.h"
#include "engine/errors.h"
#include "engine/session.h"
#include "engine/table/refusals.h"
#include "engine/table/table_layout.h"
#include "engine/table/table_name.h"

namespace coldbase::engine {
namespace {

using db::Patience;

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
      return thd->lex->alter_info.flags == ALTER_RENAME &&
             (thd->lex->create_info.used_fields & HA_CREATE_USED_ENGINE) == 0;
    default:
      return false;
  }
}

// A step that must not fail runs even when the statement has already seen the store away.
template <typename Step>
Status Insist(THD* thd, bool hurry, Step step) {
  if (TheEngine().recovering) return step(Patience::kUnchecked);
  Session& session = Session::Of(thd);
  if (hurry || session.StoreIsAway()) return step(Patience::kDontTry);
  Status status = step(Patience::kQueue);
  if (!status) {
    session.Remember(status.error());
  } else if (const auto cause = TheDatabase().NamesHeldUp()) {
    session.Remember(*cause);
  }
  return status;
}

// The server has deleted the table's list of partitions by now and goes on after an error, so a
// failure would leave half a table.
template <typename Drop>
Status DropPartition(THD* thd, const std::string& name, Drop drop) {
  Session& session = Session::Of(thd);
  static_cast<void>(
      session.Try([&] { return TheDatabase().AwaitPrepared(name, session.LockWait()); }));
  const Status status = Insist(thd, false, drop);
  return status.Is(ErrorCode::kUnreachable) ? drop(Patience::kUnchecked) : status;
}

void Note(THD* thd, const char* text) {
  push_warning(thd, Sql_condition::WARN_LEVEL_NOTE, ER_UNKNOWN_ERROR, text);
}

}  // namespace

Status CreateTable(THD* thd, const char* path, const TABLE& table, const HA_CREATE_INFO& info) {
  CB_TRY(RefuseUnsupported(table, info));
  CB_ASSIGN(TableLayout layout, TableLayout::For(table));
  const TableName name(path, TheDatabase().server());
  Session& session = Session::Of(thd);
  // No statement can reach a partition whose table has gone, as it has if a crash cut its DROP
  // short.
  if (name.partition && TheDatabase().Made(name.stored)) {
    const db::Displacement aside(name.stored, RandomId());
    CB_TRY(session.Try(
        [&] { return TheDatabase().RenameTable(name.stored, aside.name, Patience::kFail); }));
    Log(LogLevel::kWarning, aside.warning);
  }
  const cells::Design* design = layout.design();
  bool waits = false;
  if (design != nullptr) {
    CB_ASSIGN(waits, session.Try([&] { return PlaceCellTable(thd, name, table, layout); }));
  }
  CB_TRY(session.Try([&] {
    return TheDatabase().CreateTable(name.stored, layout.definition, info.auto_increment_value,
                                     info.tmp_table());
  }));
  if (design != nullptr && !waits) CB_TRY(BuildCells(thd, name, design->table()));
  if (layout.mapped() && !layout.mapped_key) {
    Note(thd, "without a PRIMARY KEY on the row key, every query scans the HBase table");
  } else if (layout.mapped() && !layout.mapped_key->exact()) {
    Note(thd,
         "row keys are bytes, so keys that differ in case or trailing spaces are no duplicates; "
         "use COLLATE utf8mb4_nopad_bin");
  }
  if (TheEngine().embedded && session.FirstNote()) {
    Note(thd,
         "hbase_uri is empty, so this table's rows stay on this server's disk, in the "
         "embedded store (coldbase.sqlite)");
  }
  return {};
}

Result<bool> RenameTable(THD* thd, const char* from_path, const char* to_path) {
  const TableName from(from_path, TheDatabase().server());
  const TableName to(to_path, TheDatabase().server());
  // The finished copy of a table must get the table's name, whatever was left under it.
  const bool displaces = from.work_table && !to.work_table;
  const auto rename = [&](Patience patience) {
    return TheDatabase().RenameTable(from.stored, to.stored, patience, displaces);
  };
  if (TheEngine().recovering) {
    CB_TRY(rename(Patience::kUnchecked));
    // To finish the ALTER of a partitioned table, the server calls the partitions' engine as if
    // there were none, and leaves their list behind. If there is no list, nothing happens.
    std::error_code ignored;
    if (displaces)
      std::filesystem::rename(std::string(from_path) + ".par", std::string(to_path) + ".par",
                              ignored);
    return true;
  }
  Session& session = Session::Of(thd);
  Session::Renames& renames = session.renames();
  // Any rename but a statement's first may be the server taking an earlier one back.
  // Partitions are only queued: the server recovers badly from a crash between two of them.
  const bool may_fail = !std::exchange(renames.tried, true) && MayFail(thd, from) && !to.work_table;
  const Status status = may_fail ? session.Try([&] { return rename(Patience::kFail); })
                                 : Insist(thd, from.partition, rename);
  if (status) return true;
  if (std::exchange(renames.failed, true)) return false;
  return Fail(status.error());
}

Result<bool> DropTable(THD* thd, const char* path) {
  const TableName name(path, TheDatabase().server());
  const auto drop = [&](Patience patience) {
    return TheDatabase().DropTable(name.stored, patience);
  };
  // The server offers every engine the names that it knows nothing of. That must neither wait for
  // the store nor reach another server's table.
  const bool known =
      name.partition || name.work_table || access((std::string(path) + ".frm").c_str(), F_OK) == 0;
  if (!TheEngine().recovering && !known && !TheDatabase().Made(name.stored)) return false;
  const auto drop_or_fail = [&]() -> Status {
    CB_TRY(TheDatabase().AwaitPrepared(name.stored, Session::Of(thd).LockWait()));
    return drop(Patience::kFail);
  };
  // A failed ALTER drops its copy while the server's DDL log still calls that the table to keep, so
  // it must not linger there.
  const bool hurry = name.work_table && thd->is_error();
  const std::shared_ptr<const db::Table> stored = TheDatabase().FindTable(name.stored);
  const std::optional<cells::Design> design = stored ? stored->definition->cells : std::nullopt;
  const bool asked_for = !TheEngine().recovering && MayFail(thd, name);
  const Status status = !asked_for       ? Insist(thd, hurry, drop)
                        : name.partition ? DropPartition(thd, name.stored, drop)
                                         : Session::Of(thd).Try(drop_or_fail);
  if (status.Is(ErrorCode::kNoSuchTable)) return false;
  if (!status) return Fail(status.error());
  if (design) SettleCells(thd, design->table());
  return true;
}

Status TruncateTable(THD* thd, const db::TableRef& table, const cells::Design* design) {
  if (design != nullptr && design->external) {
    return Fail(ErrorCode::kUnsupported,
                "TRUNCATE of an EXTERNAL table is not supported; use DELETE, which removes the "
                "mapped cells");
  }
  CB_TRY(TheDatabase().TruncateTable(table));
  if (design != nullptr) SettleCells(thd, design->table());
  return {};
}

}  // namespace coldbase::engine
