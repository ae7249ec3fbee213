#include "mariadb/table/refusals.h"

#include <fmt/core.h>

#include "mariadb/table/encryption.h"
#include "mariadb/table_options.h"

namespace coldbase::mariadb {
namespace {

Failure Refuse(const char* what) { return Fail(ErrorCode::kUnsupported, what); }

bool HasForeignKey(const HA_CREATE_INFO& info) {
  if (info.alter_info == nullptr) return false;
  List_iterator_fast<Key> keys(info.alter_info->key_list);
  while (const Key* key = keys++) {
    if (key->type == Key::FOREIGN_KEY) return true;
  }
  return false;
}

// Whether the statement itself names a directory. ALTER TABLE also passes on the old table's
// directory, which is no reason to refuse moving that table to HBase.
bool NamesDirectory(const HA_CREATE_INFO& info) {
  if ((info.used_fields & (HA_CREATE_USED_DATADIR | HA_CREATE_USED_INDEXDIR)) != 0) return true;
  return current_thd->lex->sql_command == SQLCOM_CREATE_TABLE &&
         (info.data_file_name != nullptr || info.index_file_name != nullptr);
}

}  // namespace

Status RefuseUnsupported(const TABLE& table, const HA_CREATE_INFO& info) {
  // The server would copy the table with IGNORE, and so leave out the rows that it cannot insert.
  if (current_thd->lex->sql_command == SQLCOM_REPAIR)
    return Refuse("REPAIR TABLE is not supported; rebuild the table with ALTER TABLE ... FORCE");
  if (HasForeignKey(info)) {
    return Refuse("foreign keys are not supported; drop them, or keep the table in InnoDB");
  }
  if (HasVectorIndex(*table.s))
    return Refuse("VECTOR indexes are not supported; drop them, or keep the table in InnoDB");
  CB_TRY(RefuseEncrypted(current_thd, table));
  if (NamesDirectory(info)) {
    return Refuse("DATA DIRECTORY and INDEX DIRECTORY are not supported; leave them out");
  }
  if (table.s->connect_string.length > 0)
    return Refuse("CONNECTION is not supported here; it makes a link, with a plain CREATE TABLE");
  if (UndropOf(*table.s))
    return Refuse("UNDROP is not supported here; use it in a CREATE TABLE without columns");
  if (table.s->period.unique_keys > 0) {
    return Refuse(
        "WITHOUT OVERLAPS is not supported, because it needs gap locks; keep the table in "
        "InnoDB");
  }
  return {};
}

Status RefuseOtherRowEnd(const THD& thd, const TABLE_SHARE& share) {
  if (share.versioned == VERS_UNDEFINED || RowsEndIn2106(share) == kRowsEndIn2106) return {};
  if (!kRowsEndIn2106) {
    return Fail(ErrorCode::kRefused,
                "a newer MariaDB made this system-versioned table, and this one would take all its "
                "rows for history; use it on that server");
  }
  // An ALTER that copies the table converts the end times of its rows, so it is allowed. A change
  // of partitions is not, since it would mark the table as converted and leave its rows as they
  // are.
  const bool converts =
      thd.lex->sql_command == SQLCOM_ALTER_TABLE && thd.lex->alter_info.partition_flags == 0;
  if (converts || thd.lex->sql_command == SQLCOM_CHECK) return {};
  return Fail(ErrorCode::kRefused,
              "an older MariaDB made this system-versioned table, and this one would take all its "
              "rows for history; convert it with ALTER TABLE ... FORCE");
}

Status NeedFilePrivilege(THD* thd, const char* what) {
  if (!check_global_access(thd, FILE_ACL)) return {};
  return Fail(ErrorCode::kRefused, fmt::format("{} needs the FILE privilege", what));
}

}  // namespace coldbase::mariadb
