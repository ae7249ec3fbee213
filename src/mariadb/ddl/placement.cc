#include "mariadb/ddl/placement.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

#include "base/text_file.h"
#include "cells/splits.h"
#include "cells/tables.h"
#include "mariadb/engine.h"
#include "mariadb/table/refusals.h"
#include "mariadb/table_options.h"

namespace coldbase::mariadb {
namespace {

constexpr std::size_t kLongestDefaultName = 200;
constexpr std::string_view kRebuiltPartitionMark = "#TMP#";

// The stored name that the table will have in the end.
std::string FinalName(const THD& thd, const TableName& name) {
  std::string stored = name.stored;
  if (stored.ends_with(kRebuiltPartitionMark))
    stored.resize(stored.size() - kRebuiltPartitionMark.size());
  const TABLE_LIST* altered = thd.lex->query_tables;
  const enum_sql_command command = thd.lex->sql_command;
  if (!name.work_table || command == SQLCOM_CREATE_TABLE || altered == nullptr ||
      altered->table == nullptr)
    return stored;
  const std::size_t partition = std::min(stored.find(db::kPartitionMark), stored.size());
  return TableName(altered->table->s->normalized_path.str, TheDatabase().server()).stored +
         stored.substr(partition);
}

// "shop/orders#P#p1" gives "shop.orders.p1".
std::string DefaultName(std::string_view stored) {
  std::string name;
  while (!stored.empty() && name.size() < kLongestDefaultName) {
    const std::size_t mark = stored.starts_with("#P#")    ? 3
                             : stored.starts_with("#SP#") ? 4
                             : stored.starts_with('/')    ? 1
                                                          : 0;
    const bool plain = std::isalnum(static_cast<unsigned char>(stored.front())) != 0;
    name += mark != 0 ? '.' : plain ? stored.front() : '_';
    stored.remove_prefix(std::max<std::size_t>(mark, 1));
  }
  return name;
}

std::string FreeName(const db::Catalog& catalog, const std::string& space,
                     const std::string& wanted) {
  std::set<std::string> taken;
  catalog.tables.ForEach([&](db::TableId /*id*/, const auto& table) {
    const cells::Design* design = table->design();
    if (design != nullptr && !design->external && design->space == space)
      taken.insert(design->name);
  });
  std::string name = wanted;
  for (int number = 2; taken.contains(name); ++number) name = fmt::format("{}-{}", wanted, number);
  return name;
}

Result<std::string> ReadSplitsFile(THD* thd, const std::string& given) {
  CB_TRY(NeedFilePrivilege(thd, "SPLITS_FILE"));
  std::string path = std::filesystem::path(mysql_real_data_home) / given;
  if (!is_secure_file_path(path.data())) {
    return Fail(ErrorCode::kRefused,
                fmt::format("secure_file_priv does not let the server read {}; move it to {}",
                            given, opt_secure_file_priv));
  }
  // A pipe would keep the statement waiting.
  std::error_code missing;
  if (std::filesystem::is_other(path, missing))
    return cells::Invalid(fmt::format("cannot read {}: it is not a plain file", given));
  return ReadTextFile(path);
}

// Where the rows begin whose key starts with this value.
Result<std::string> KeyOfValue(const TABLE& table, const TableLayout& layout,
                               const std::string& text) {
  const PartLayout& part = layout.indexes.front().parts.front();
  if (!part.codec) return text;
  const Field& field = *table.field[part.field];
  CB_ASSIGN(const CellCodec codec, CellCodec::For(field, {}, false));
  std::vector<uchar> record(table.s->default_values, table.s->default_values + table.s->reclength);
  std::array<std::string, 2> scratch;
  if (!codec.Write(format::Value::Bytes(text), table, record.data(), scratch[0])) {
    return cells::Invalid(fmt::format(
        "the split '{}' is no value of column `{}`; give one, or a row key with \\xNN escapes",
        text, field.field_name.str));
  }
  const format::Schema& schema = layout.definition.indexes.front().schema;
  std::string key;
  format::AppendKeyPart(key, schema, 0, part.codec->FromRecord(record.data(), scratch[1]));
  if (schema.columns[part.column].escaped && !schema.key.front().descending) {
    key.pop_back();
    if (key.ends_with('\x1F')) key.pop_back();
  }
  return key;
}

Status ChooseSplits(THD* thd, const TABLE& table, TableLayout& layout,
                    const cells::Design* earlier) {
  cells::Design& design = *layout.definition.cells;
  const cells::Options options = CellOptionsOf(table);
  const auto key_of = [&](const std::string& text) { return KeyOfValue(table, layout, text); };
  if (options.contains("SPLITS")) {
    CB_ASSIGN(design.splits, cells::ReadSplits(options.at("SPLITS"), ',', key_of));
  } else if (options.contains("SPLITS_FILE") && earlier != nullptr &&
             earlier->split_source == design.split_source) {
    design.splits = earlier->splits;  // The file may be long gone.
  } else if (options.contains("SPLITS_FILE")) {
    CB_ASSIGN(const std::string lines, ReadSplitsFile(thd, options.at("SPLITS_FILE")));
    CB_ASSIGN(design.splits, cells::ReadSplits(lines, '\n', key_of));
  }
  return {};
}

// The old HBase table is deleted before the new one is made, so whatever could stop that is tried
// now.
Status CheckReplaceable(const cells::Link& link, const db::Table& old, const TableLayout& layout) {
  const cells::Design& design = *layout.design();
  if (old.indexes.size() == 1 && layout.indexes.size() > 1) {
    const hbase::TableName index = cells::IndexTableOf(design.table());
    CB_TRY(cells::CheckCreatable(link, {.space = index.space, .name = index.name}, false));
  }
  if (!old.built) return {};
  cells::Design trial = *old.design();
  for (std::size_t i = 0; i < trial.settings.size(); ++i) {
    if (trial.settings[i].name == "COMPRESSION") trial.settings[i] = design.settings.at(i);
  }
  return cells::UpdateFamilies(link, *old.design(), trial, false, old.Owner());
}

Status CheckPartitionable(const TABLE& table, const cells::Design& design) {
  if (design.named || design.mapped()) {
    return Fail(ErrorCode::kUnsupported,
                "HBASE_TABLE and MAPPING are not supported on a partitioned table; leave the "
                "partitions out");
  }
  const auto has_options = [](const Field* field) { return !CellOptionsOf(*field).empty(); };
  // The server could not run such a table's SHOW CREATE TABLE.
  if (std::ranges::any_of(std::span(table.field, table.s->fields), has_options)) {
    return Fail(ErrorCode::kUnsupported,
                "a column's FAMILY or STORAGE_TYPE is not supported on a partitioned table; give "
                "them for the table");
  }
  return {};
}

}  // namespace

Result<bool> PlaceCellTable(THD* thd, const TableName& name, const TABLE& table,
                            TableLayout& layout) {
  db::Database& database = TheDatabase();
  const std::optional<cells::Link>& link = database.storage().link;
  if (!link)
    return Fail(
        ErrorCode::kUnsupported,
        "LAYOUT=CELLS is not supported on the embedded store; set hbase_uri, or use LAYOUT=PACKED");
  cells::Design& design = *layout.definition.cells;
  if (name.partition) CB_TRY(CheckPartitionable(table, design));
  CB_ASSIGN(const db::Snapshot state, database.Sync());
  const std::string final_name = FinalName(*thd, name);
  const auto replaced = final_name == name.stored ? nullptr : database.FindTable(final_name);
  const cells::Design* earlier = replaced ? replaced->design() : nullptr;
  if (!design.named) {
    const bool inherits = earlier != nullptr && !earlier->named;
    design.space = inherits ? earlier->space : link->space;
    design.name = inherits ? earlier->name : FreeName(*state, link->space, DefaultName(final_name));
  }
  const bool same_table = earlier != nullptr && earlier->table() == design.table();
  if (design.named && !same_table) CB_TRY(NeedFilePrivilege(thd, "HBASE_TABLE"));
  if (earlier != nullptr && earlier->mapped() && replaced->built &&
      (same_table || (design.mapped() && !earlier->external))) {
    return Fail(ErrorCode::kUnsupported,
                fmt::format("copying mapped HBase table {} is not supported, since its other cells "
                            "would be lost; keep HBASE_TABLE, "
                            "EXTERNAL and the splits as they are and leave ALGORITHM=COPY out, or "
                            "use INSERT ... SELECT",
                            earlier->table().ToString()));
  }
  if (design.external) {
    // Each of these suggests a table of its own, and would write into somebody else's.
    if (final_name != name.stored || name.work_table || thd->lex->create_info.like()) {
      return Fail(ErrorCode::kUnsupported,
                  "making an EXTERNAL table by ALTER, with LIKE or as TEMPORARY is not supported; "
                  "write its CREATE TABLE out");
    }
    CB_TRY(cells::CheckMappable(*link, design));
    return false;
  }
  CB_TRY(ChooseSplits(thd, table, layout, earlier));
  if (same_table) {
    CB_TRY(CheckReplaceable(*link, *replaced, layout));
    return true;
  }
  CB_TRY(database.applier().Reconcile(design.table(), nullptr));
  CB_TRY(cells::CheckCreatable(*link, design, layout.indexes.size() > 1));
  return false;
}

}  // namespace coldbase::mariadb
