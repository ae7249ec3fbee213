#include "mariadb/table/read_mode.h"

#include "mariadb/table_options.h"

namespace coldbase::mariadb {
namespace {

// The lock that InnoDB would take on each row that this statement reads.
std::optional<db::LockMode> RowLock(const THD& thd, thr_lock_type type) {
  if (type >= TL_FIRST_WRITE) return db::LockMode::kExclusive;
  if (type == TL_READ_WITH_SHARED_LOCKS || type == TL_READ_SKIP_LOCKED)
    return db::LockMode::kShared;
  switch (thd.lex->sql_command) {
    case SQLCOM_INSERT_SELECT:
    case SQLCOM_REPLACE_SELECT:
    case SQLCOM_CREATE_TABLE:
    case SQLCOM_UPDATE:
      if (thd.tx_isolation <= ISO_READ_COMMITTED) return std::nullopt;
      return db::LockMode::kShared;
    case SQLCOM_INSERT:
    case SQLCOM_REPLACE:
    case SQLCOM_LOAD:
    case SQLCOM_UPDATE_MULTI:
    case SQLCOM_DELETE:
    case SQLCOM_DELETE_MULTI:
      return db::LockMode::kShared;
    default:
      return std::nullopt;
  }
}

}  // namespace

bool Alters(const THD& thd) {
  const enum_sql_command command = thd.lex->sql_command;
  return command == SQLCOM_ALTER_TABLE || command == SQLCOM_CREATE_INDEX ||
         command == SQLCOM_DROP_INDEX;
}

bool Rebuilds(const THD& thd) {
  const enum_sql_command command = thd.lex->sql_command;
  return Alters(thd) || command == SQLCOM_OPTIMIZE || command == SQLCOM_REPAIR;
}

table::ReadMode ChooseReadMode(const THD& thd, const TABLE_SHARE& share, thr_lock_type type,
                               bool pinned, bool has_snapshots) {
  const std::optional<db::LockMode> lock = RowLock(thd, type);
  // A table with SNAPSHOTS=NO is read from a snapshot only after START TRANSACTION WITH CONSISTENT
  // SNAPSHOT, and then only by these statements, for which InnoDB reads that snapshot too.
  const enum_sql_command command = thd.lex->sql_command;
  pinned = pinned && (command == SQLCOM_SELECT || command == SQLCOM_CHECKSUM);
  // A temporary table is read in its newest state, since it may be younger than the snapshot and
  // nobody else can change it.
  const bool newest = lock || !has_snapshots || Alters(thd) || share.tmp_table != NO_TMP_TABLE ||
                      (!HasSnapshots(share) && !pinned);
  return {.view = newest ? db::View::kNewest : db::View::kSnapshot,
          .lock = lock,
          .whole_rows = lock == db::LockMode::kExclusive,
          .skip_locked = type == TL_READ_SKIP_LOCKED || type == TL_WRITE_SKIP_LOCKED,
          .keeps_unmatched_locks = thd.tx_isolation > ISO_READ_COMMITTED};
}

}  // namespace coldbase::mariadb
