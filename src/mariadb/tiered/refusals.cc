#include "mariadb/tiered/refusals.h"

#include <fmt/core.h>

#include <span>
#include <string>

#include "mariadb/table/describe_table.h"
#include "mariadb/table/encryption.h"
#include "mariadb/table/table_name.h"
#include "mariadb/workarounds/tier_mark.h"
#include "table/open_layout.h"

namespace coldbase::mariadb {
namespace {

Failure NotWhenTiered(std::string_view what) {
  return Fail(ErrorCode::kUnsupported, fmt::format("a tiered table cannot have {}", what));
}

Failure ForeignKeyRefusal(std::string_view name, std::string_view child, std::string_view parent) {
  return Fail(ErrorCode::kUnsupported,
              fmt::format("foreign keys to or from a tiered table are not supported, and {} leads "
                          "from `{}` to `{}`; do without that key, or leave the table untiered",
                          name.empty() ? "the new one" : fmt::format("`{}`", name), child, parent));
}

Status RefuseUntierableKey(const TABLE& table, const KEY& key) {
  const auto refuse = [&](std::string_view kind) {
    return NotWhenTiered(fmt::format("{}, which `{}` is", kind, key.name.str));
  };
  if (key.algorithm == HA_KEY_ALG_FULLTEXT) return refuse("a FULLTEXT index");
  if (IsSpatial(key)) return refuse("a SPATIAL index");
  if (key.algorithm == HA_KEY_ALG_LONG_HASH) return refuse("a UNIQUE key USING HASH");
  if (key.without_overlaps) return refuse("a key WITHOUT OVERLAPS");
  for (const KEY_PART_INFO& part : std::span(key.key_part, key.user_defined_key_parts)) {
    if (!table.field[part.fieldnr - 1]->stored_in_db())
      return refuse("an index on a virtual column");
  }
  return {};
}

}  // namespace

Status RefuseUntierableDefinition(const TABLE& table) {
  const TABLE_SHARE& share = *table.s;
  if (share.primary_key == MAX_KEY) {
    return Fail(ErrorCode::kUnsupported,
                "a tiered table needs a PRIMARY KEY, by which changes to cold rows are recorded");
  }
  if (table.versioned()) return NotWhenTiered("system versioning");
  if (share.sequence != nullptr) return NotWhenTiered("a sequence's row");
  if (const Field* counted = table.found_next_number_field;
      counted != nullptr && counted->result_type() != INT_RESULT)
    return NotWhenTiered("AUTO_INCREMENT on a FLOAT or DOUBLE column");
  if (HasVectorIndex(share)) return NotWhenTiered("a VECTOR index");
  for (const KEY& key : std::span(table.key_info, share.keys))
    CB_TRY(RefuseUntierableKey(table, key));
  CB_ASSIGN(const auto spec, DescribeColdPart(table));
  CB_TRY(table::NewLayout(spec));
  return {};
}

Status RefuseUntierableAlter(const TABLE& altered) {
  CB_TRY(RefuseUntierableDefinition(altered));
  return RefuseEncryptedOption(altered);
}

Status RefuseForeignKeys(TABLE& table) {
  List<FOREIGN_KEY_INFO> keys;
  table.file->get_foreign_key_list(table.in_use, &keys);
  table.file->get_parent_foreign_key_list(table.in_use, &keys);
  if (keys.is_empty()) return {};
  const FOREIGN_KEY_INFO& key = *keys.head();
  return ForeignKeyRefusal(key.foreign_id->str, key.foreign_table->str, key.referenced_table->str);
}

Status RefuseNewForeignKeys(THD* thd, const TABLE_SHARE& child) {
  const LEX& statement = *thd->lex;
  const enum_sql_command command = statement.sql_command;
  if (command != SQLCOM_CREATE_TABLE && command != SQLCOM_ALTER_TABLE) return {};
  for (Key& key : thd->lex->alter_info.key_list) {
    if (key.type != Key::FOREIGN_KEY) continue;
    const auto& foreign = static_cast<Foreign_key&>(key);
    const char* const database = foreign.ref_db.str != nullptr ? foreign.ref_db.str : child.db.str;
    const std::string parent = PathOf(StoredName(database, foreign.ref_table.str));
    if (TierOf(child) == 0 && TierOfFile(thd, parent.c_str()) == 0) continue;
    const char* const name = foreign.constraint_name.str;
    // ALTER works on a table with a name of its own making.
    const auto& child_name =
        command == SQLCOM_ALTER_TABLE ? statement.query_tables->table_name : child.table_name;
    return ForeignKeyRefusal(name != nullptr ? name : "", child_name.str, foreign.ref_table.str);
  }
  return {};
}

Status RefuseLoggedMarkChange(const THD& thd) {
  const bool logged = mysql_bin_log.is_open() && thd.variables.sql_log_bin;
  if (!logged || thd.slave_thread) return {};
  return Fail(ErrorCode::kUnsupported,
              "tiering is local to a server, so it cannot be changed in the binary log; use "
              "`coldbase tier` or `coldbase untier`");
}

}  // namespace coldbase::mariadb
