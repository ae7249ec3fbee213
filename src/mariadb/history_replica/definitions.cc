#include "mariadb/history_replica/definitions.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "mariadb/history_replica/local_tables.h"

namespace coldbase::mariadb {
namespace {

// A replicated ALTER is skipped if, once adapted, it has only irrelevant changes, and sets none of
// these options.
constexpr uint kRelevantOptions =
    HA_CREATE_USED_CHARSET | HA_CREATE_USED_DEFAULT_CHARSET | HA_CREATE_USED_COMMENT;
constexpr alter_table_operations kIrrelevantChanges =
    ALTER_OPTIONS | ALTER_RECREATE | ALTER_ORDER | ALTER_KEYS_ONOFF | ALTER_ADD_INDEX |
    ALTER_ADD_FOREIGN_KEY | ALTER_DROP_FOREIGN_KEY;

// Unique keys become plain keys. The primary has already enforced them, and may use a value again
// that a kept row still has.
void AdaptKeys(Alter_info& alter, bool has_primary_key) {
  for (const Key& key : alter.key_list) has_primary_key |= key.type == Key::PRIMARY;
  List_iterator<Key> keys(alter.key_list);
  while (Key* key = keys++) {
    if (key->type == Key::FOREIGN_KEY || key->type == Key::FULLTEXT || key->type == Key::SPATIAL ||
        IsVectorIndex(*key)) {
      keys.remove();
    } else if (key->type == Key::UNIQUE && has_primary_key) {
      key->type = Key::MULTIPLE;
      key->key_create_info.algorithm = HA_KEY_ALG_UNDEF;
      key->without_overlaps = false;
    }
  }
  alter.flags &= ~(ALTER_ADD_FOREIGN_KEY | ALTER_DROP_FOREIGN_KEY);
}

// Removes the other engine's options. ENCRYPTED stays, so that the engine refuses the table instead
// of storing it in the clear.
void AdaptOptions(LEX& lex, bool accepted) {
  engine_option_value* encrypted = nullptr;
  for (auto* option = lex.create_info.option_list; option != nullptr; option = option->next) {
    if (!accepted && strcasecmp(option->name.str, "ENCRYPTED") == 0) encrypted = option;
  }
  if (encrypted != nullptr) encrypted->next = nullptr;
  lex.create_info.option_list = encrypted;
  lex.create_info.data_file_name = lex.create_info.index_file_name = nullptr;
  lex.create_info.used_fields &=
      ~(HA_CREATE_USED_DATADIR | HA_CREATE_USED_INDEXDIR | HA_CREATE_USED_ENGINE);
  lex.part_info = nullptr;
  lex.alter_info.partition_flags = 0;
}

void NameEngine(LEX& lex, const LEX_CSTRING& name) {
  if (lex.m_sql_cmd != nullptr && lex.m_sql_cmd->option_storage_engine_name() != nullptr)
    *lex.m_sql_cmd->option_storage_engine_name() = Storage_engine_name(name);
}

bool IsWholeNumber(enum_field_types type) {
  return type == MYSQL_TYPE_TINY || type == MYSQL_TYPE_SHORT || type == MYSQL_TYPE_INT24 ||
         type == MYSQL_TYPE_LONG || type == MYSQL_TYPE_LONGLONG;
}

// Whether an ENUM or a SET keeps all its members. If a removed member looks like a number, the copy
// would take it for a position in the list, and store another member with no error.
bool KeepsMembers(const Field& before, Create_field& after) {
  const TYPELIB& members = MembersOf(before);
  for (uint i = 0; i < members.count; ++i) {
    const String old(members.type_names[i], members.type_lengths[i], before.charset());
    bool kept = false;
    for (const String& member : after.interval_list) kept = kept || old.bin_eq(&member);
    if (!kept) return false;
  }
  return true;
}

bool KeepsText(const Field& before, Create_field& after) {
  if (after.type_handler()->cmp_type() != STRING_RESULT) return false;
  const enum_field_types to = after.type_handler()->real_field_type();
  if (to == MYSQL_TYPE_ENUM || to == MYSQL_TYPE_SET)
    return before.real_type() == to && KeepsMembers(before, after);
  if (to != MYSQL_TYPE_STRING) return true;
  // CHAR drops the spaces at a value's end, and BINARY adds zeros.
  return before.type_handler() == after.type_handler() &&
         (after.charset != &my_charset_bin ||
          (before.binary() && after.length == before.field_length));
}

// Whether each value either stays what it is or makes a strict ALTER fail.
bool KeepsValues(const Field& before, Create_field& after) {
  if (after.vcol_info != nullptr) return !before.stored_in_db();
  if ((after.flags & ~before.flags & AUTO_INCREMENT_FLAG) != 0) return false;
  const enum_field_types from = before.type_handler()->field_type();
  const enum_field_types to = after.type_handler()->field_type();
  // Even in strict mode, a NULL becomes the current time.
  if (to == MYSQL_TYPE_TIMESTAMP && (after.flags & ~before.flags & NOT_NULL_FLAG) != 0)
    return false;
  if (to == MYSQL_TYPE_YEAR && after.length != before.field_length) return false;
  const auto scale = [](uint digits) { return std::min<uint>(digits, FLOATING_POINT_DECIMALS); };
  switch (before.type_handler()->cmp_type()) {
    case STRING_RESULT:
      return KeepsText(before, after);
    case TIME_RESULT:
      return (from == to || (from != MYSQL_TYPE_TIME && to == MYSQL_TYPE_DATETIME)) &&
             (before.decimals() == 0 || after.length >= before.field_length);
    case INT_RESULT:
      return from == to ||
             (IsWholeNumber(from) && (IsWholeNumber(to) || to == MYSQL_TYPE_NEWDECIMAL));
    default:
      return (from == to || (from == MYSQL_TYPE_FLOAT && to == MYSQL_TYPE_DOUBLE)) &&
             scale(after.decimals) >= scale(before.decimals());
  }
}

const Field* ColumnNamed(const TABLE_SHARE& table, const char* name) {
  for (const Field* field : std::span(table.field, table.fields)) {
    if (HasName(*field, name)) return field;
  }
  return nullptr;
}

}  // namespace

void AdaptCreate(THD* thd, bool accepted) {
  LEX& lex = *thd->lex;
  AdaptKeys(lex.alter_info, false);
  AdaptOptions(lex, accepted);
  if (lex.create_info.like()) return;
  NameEngine(lex, {STRING_WITH_LEN("HBASE")});
  lex.create_info.used_fields |= HA_CREATE_USED_ENGINE;
}

bool AdaptAlter(THD* thd, const TABLE_SHARE& table, bool accepted) {
  LEX& lex = *thd->lex;
  Alter_info& alter = lex.alter_info;
  AdaptKeys(alter, table.primary_key != MAX_KEY);
  AdaptOptions(lex, accepted);
  NameEngine(lex, null_clex_str);
  List_iterator<Alter_drop> drops(alter.drop_list);
  while (Alter_drop* drop = drops++) {
    if (drop->type == Alter_drop::FOREIGN_KEY) drops.remove();
    if (drop->type != Alter_drop::COLUMN) drop->drop_if_exists = true;
  }
  for (Alter_rename_key& rename : alter.alter_rename_key_list) rename.alter_if_exists = true;
  alter.set_requested_algorithm(Alter_info::ALTER_TABLE_ALGORITHM_DEFAULT);
  alter.requested_lock = Alter_info::ALTER_TABLE_LOCK_DEFAULT;

  // The replica has rows that the primary has deleted, so the ALTER may not suit them. They need
  // not meet a new CHECK. Unless the operator has accepted the statement, it runs in strict mode
  // and without IGNORE, so that it fails instead of truncating a value or leaving out a row.
  thd->variables.option_bits |= OPTION_NO_CHECK_CONSTRAINT_CHECKS;
  if (!accepted) {
    lex.ignore = false;
    lex.stmt_var_list.empty();
    thd->variables.sql_mode |= MODE_STRICT_ALL_TABLES;
  }
  return (alter.flags & ~kIrrelevantChanges) != 0 || !alter.key_list.is_empty() ||
         !alter.drop_list.is_empty() || lex.create_info.option_list != nullptr ||
         (lex.create_info.used_fields & kRelevantOptions) != 0;
}

Status CheckLosesNothing(THD* thd, const TABLE_SHARE& table) {
  Alter_info& alter = thd->lex->alter_info;
  const auto refuse = [](std::string_view what, const char* column) {
    return Fail(ErrorCode::kRefused, fmt::format("{} column {}", what, Backticked(column)));
  };
  if ((alter.flags & ALTER_DROP_SYSTEM_VERSIONING) != 0)
    return Fail(ErrorCode::kRefused, "it would remove the old versions of rows");
  for (const Alter_drop& drop : alter.drop_list) {
    const Field* field =
        drop.type == Alter_drop::COLUMN ? ColumnNamed(table, DroppedName(drop)) : nullptr;
    if (field != nullptr && field->vcol_info == nullptr)
      return refuse("it would remove the kept values of", DroppedName(drop));
  }
  for (Create_field& column : alter.create_list) {
    const Field* before =
        column.change.str == nullptr ? nullptr : ColumnNamed(table, column.change.str);
    if (before != nullptr && !KeepsValues(*before, column))
      return refuse("it could change the kept values of", column.change.str);
    if (before == nullptr && (column.flags & AUTO_INCREMENT_FLAG) != 0)
      return refuse("rows would get other numbers than on the primary in", column.field_name.str);
  }
  return {};
}

bool AddsCascade(THD* thd) {
  for (const Key& key : thd->lex->alter_info.key_list) {
    if (key.type != Key::FOREIGN_KEY) continue;
    const auto& foreign = static_cast<const Foreign_key&>(key);
    if (foreign.update_opt == FK_OPTION_CASCADE || foreign.update_opt == FK_OPTION_SET_NULL ||
        foreign.delete_opt == FK_OPTION_SET_NULL) {
      return true;
    }
  }
  return false;
}

}  // namespace coldbase::mariadb
