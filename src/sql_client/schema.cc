#include "sql_client/schema.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"

namespace coldbase::sql {
namespace {

// Queries information_schema about one table. If the server cannot open the table, it returns no
// rows and only a warning, so the warnings must be checked.
Result<std::vector<Record>> LookUp(Connection& server, std::string_view columns,
                                   std::string_view view, const TableName& name,
                                   std::string_view order = "") {
  CB_ASSIGN(
      auto records,
      server.Query(fmt::format(
          "SELECT {} FROM information_schema.{} WHERE table_schema = {} AND table_name = {} {}",
          columns, view, QuoteText(name.database), QuoteText(name.table), order)));
  if (server.warning_count() == 0) return records;
  CB_ASSIGN(const auto warnings, server.Query("SHOW WARNINGS"));
  return Fail(ErrorCode::kRefused,
              fmt::format("cannot look at {}: {}", name.Shown(), warnings.at(0).Text(2)));
}

Kind KindOf(const Column& column) {
  static const std::map<std::string, Kind> kKinds{
      {"tinyint", Kind::kInteger}, {"smallint", Kind::kInteger},    {"mediumint", Kind::kInteger},
      {"int", Kind::kInteger},     {"bigint", Kind::kInteger},      {"year", Kind::kInteger},
      {"decimal", Kind::kDecimal}, {"float", Kind::kFloat},         {"double", Kind::kFloat},
      {"bit", Kind::kBit},         {"date", Kind::kDate},           {"datetime", Kind::kDate},
      {"time", Kind::kTime},       {"timestamp", Kind::kTimestamp}, {"enum", Kind::kChoice},
      {"set", Kind::kChoice},      {"inet4", Kind::kAddress},       {"inet6", Kind::kAddress},
      {"uuid", Kind::kAddress}};
  if (const auto known = kKinds.find(column.base_type); known != kKinds.end()) return known->second;
  return column.character_set.empty() ? Kind::kBytes : Kind::kText;
}

// MySQL's catalog escapes the quotes of an expression.
std::string Unescaped(std::string_view expression) {
  std::string plain;
  for (std::size_t at = 0; at < expression.size(); ++at) {
    if (expression[at] == '\\' && at + 1 < expression.size()) ++at;
    plain += expression[at];
  }
  return plain;
}

// Converts a default value from MySQL's information_schema to SQL. MariaDB's is SQL already.
std::string MySqlDefault(const Column& column, const std::string& text, bool computed) {
  if (computed) return '(' + Unescaped(text) + ')';
  const bool bare = column.kind == Kind::kBit || (column.kind == Kind::kBytes && text.size() > 2);
  return bare ? text : QuoteText(column.kind == Kind::kBytes ? "" : text);
}

Column ReadColumn(const Record& record, bool on_mariadb) {
  const std::string extra = Lower(record.Text(6));
  Column column{.name = record.Text(0),
                .base_type = Lower(record.Text(1)),
                .type = record.Text(2),
                .character_set = record.Text(3),
                .collation = record.Text(4),
                .nullable = record.Text(5) == "YES",
                .invisible = Contains(extra, "invisible"),
                .auto_increment = Contains(extra, "auto_increment"),
                .expression = on_mariadb ? record.Text(7) : Unescaped(record.Text(7)),
                .default_sql = record.Text(8),
                .comment = record.Text(9)};
  if (column.base_type == "json") {
    column.character_set = "utf8mb4";
    column.collation = "utf8mb4_bin";
  }
  column.foreign_collation = !on_mariadb && Contains(column.collation, "_0900_");
  column.kind = KindOf(column);
  if (Contains(extra, "virtual generated")) column.generated = Generated::kVirtual;
  if (Contains(extra, "stored generated")) column.generated = Generated::kStored;
  if (!on_mariadb && record[8]) {
    column.default_sql = MySqlDefault(column, record.Text(8), Contains(extra, "default_generated"));
  }
  return column;
}

Result<std::vector<Index>> ReadIndexes(Connection& server, const TableName& name) {
  CB_ASSIGN(
      const auto records,
      LookUp(server, "index_name, non_unique, column_name, sub_part, collation, index_type",
             "statistics", name, "ORDER BY index_name <> 'PRIMARY', index_name, seq_in_index"));
  std::vector<Index> indexes;
  std::set<std::string> unordered;
  for (const Record& record : records) {
    if (indexes.empty() || indexes.back().name != record.Text(0)) {
      indexes.push_back({.name = record.Text(0), .unique = record.Number(1) == 0});
    }
    indexes.back().parts.push_back({record.Text(2), record.Number(3), record.Text(4) == "D"});
    const std::string type = record.Text(5);
    if (!record[2] || type == "HASH" || type == "FULLTEXT" || type == "SPATIAL" ||
        type == "VECTOR") {
      unordered.insert(record.Text(0));
    }
  }
  std::erase_if(indexes, [&](const Index& index) { return unordered.contains(index.name); });
  return indexes;
}

// MariaDB's catalog describes the DEFAULT partition of a LIST table as 0, just as it does a list of
// the value 0, or under LIST COLUMNS as MAXVALUE. Only the table's definition tells which it is.
Status MarkDefaultPartition(Connection& server, const TableName& name,
                            std::vector<Partition>& partitions) {
  // Each partition starts a line, and line breaks within comments and values are escaped.
  CB_ASSIGN(const std::string definition, DefinitionOf(server, name));
  for (Partition& partition : partitions) {
    if (partition.description != "0" && !Contains(partition.description, "MAXVALUE")) continue;
    const std::string clause = fmt::format("PARTITION {} DEFAULT", QuoteName(partition.name));
    if (Contains(definition, "\n " + clause) || Contains(definition, "\n(" + clause)) {
      partition.description = "DEFAULT";
    }
  }
  return {};
}

}  // namespace

std::string FormatKeyParts(const std::vector<KeyPart>& parts) {
  const auto format_part = [](const KeyPart& part) {
    return QuoteName(part.column) + (part.prefix == 0 ? "" : fmt::format("({})", part.prefix)) +
           (part.descending ? " DESC" : "");
  };
  return '(' + Join(parts, ", ", format_part) + ')';
}

const Column* Table::Find(std::string_view column) const {
  const auto found = std::ranges::find_if(
      columns, [&](const Column& other) { return SameIgnoringCase(other.name, column); });
  return found == columns.end() ? nullptr : &*found;
}

Result<const Column*> Table::Require(std::string_view column) const {
  if (const Column* found = Find(column)) return found;
  return Fail(ErrorCode::kInvalidArgument,
              fmt::format("{} has no column {}; it has {}", name.Shown(), QuoteName(column),
                          Join(columns, ", ", &Column::name)));
}

const Index* Table::key() const {
  const auto nullable = [&](const KeyPart& part) {
    const Column* column = Find(part.column);
    return column == nullptr || column->nullable;
  };
  const auto found = std::ranges::find_if(indexes, [&](const Index& index) {
    return index.unique && std::ranges::none_of(index.parts, nullable);
  });
  return found == indexes.end() ? nullptr : &*found;
}

Result<std::string> TypeOf(Connection& server, const TableName& name) {
  return server.Text(
      fmt::format("SELECT table_type FROM information_schema.tables WHERE table_schema = {} AND "
                  "table_name = {}",
                  QuoteText(name.database), QuoteText(name.table)));
}

Result<bool> Exists(Connection& server, const TableName& name) {
  CB_ASSIGN(const std::string type, TypeOf(server, name));
  return !type.empty();
}

Result<std::string> EngineOf(Connection& server, const TableName& name) {
  CB_ASSIGN(const auto records, LookUp(server, "engine", "tables", name));
  return records.empty() ? "" : records.front().Text(0);
}

Result<std::string> DefinitionOf(Connection& server, const TableName& name) {
  CB_ASSIGN(const auto shown,
            server.Query("SET STATEMENT sql_mode = '', sql_quote_show_create = 1 FOR SHOW CREATE "
                         "TABLE " +
                         name.Quoted()));
  return shown.at(0).Text(1);
}

Result<Table> Describe(Connection& server, const TableName& name) {
  // information_schema silently omits columns that the account may not read. SELECT * fails if
  // there are any.
  CB_TRY(server.Run("SELECT * FROM " + name.Quoted() + " LIMIT 0"));
  CB_ASSIGN(const auto kinds, LookUp(server, "table_type, engine", "tables", name));
  if (const std::string type = kinds.empty() ? "" : kinds.front().Text(0); type != "BASE TABLE") {
    return Fail(ErrorCode::kUnsupported,
                fmt::format("{} is of type {}; name a plain table", name.Shown(), type));
  }
  Table table{.name = name, .on_mariadb = server.is_mariadb(), .engine = kinds.front().Text(1)};
  CB_ASSIGN(const auto columns,
            LookUp(server,
                   "column_name, data_type, column_type, character_set_name, collation_name, "
                   "is_nullable, extra, generation_expression, column_default, column_comment",
                   "columns", name, "ORDER BY ordinal_position"));
  for (const Record& record : columns)
    table.columns.push_back(ReadColumn(record, table.on_mariadb));
  CB_ASSIGN(table.indexes, ReadIndexes(server, name));
  return table;
}

Result<Size> SizeOf(Connection& server, const TableName& name) {
  CB_ASSIGN(const auto records,
            LookUp(server, "table_rows, data_length + index_length", "tables", name));
  if (records.empty()) return Size();
  return Size{static_cast<std::uint64_t>(records.front().Number(0)),
              static_cast<std::uint64_t>(records.front().Number(1))};
}

Result<std::string> NextAutoIncrement(Connection& server, const TableName& name) {
  CB_ASSIGN(const auto records, LookUp(server, "auto_increment", "tables", name));
  return records.empty() ? "" : records.front().Text(0);
}

Result<Partitioning> PartitioningOf(Connection& server, const TableName& name) {
  CB_ASSIGN(const auto records,
            LookUp(server,
                   "partition_name, partition_method, partition_expression, subpartition_method, "
                   "partition_description, table_rows, data_length + index_length",
                   "partitions", name, "ORDER BY partition_ordinal_position"));
  if (records.empty() || !records.front()[0]) return Partitioning();
  Partitioning partitioning{.method = records.front().Text(1),
                            .expression = records.front().Text(2),
                            .subpartitioned = records.front()[3].has_value()};
  for (const Record& record : records) {
    const Size size{static_cast<std::uint64_t>(record.Number(5)),
                    static_cast<std::uint64_t>(record.Number(6))};
    partitioning.partitions.push_back({record.Text(0), record.Text(4), size});
  }
  if (server.is_mariadb() && partitioning.method.starts_with("LIST")) {
    CB_TRY(MarkDefaultPartition(server, name, partitioning.partitions));
  }
  return partitioning;
}

Result<std::vector<ForeignKey>> ForeignKeysOf(Connection& server, const TableName& name) {
  CB_ASSIGN(const auto records,
            server.Query(fmt::format(
                "SELECT constraint_name, table_schema, table_name, referenced_table_schema, "
                "referenced_table_name, column_name, referenced_column_name, ordinal_position "
                "FROM information_schema.key_column_usage WHERE referenced_table_name IS NOT NULL "
                "AND ({0}, {1}) IN ((table_schema, table_name), "
                "(referenced_table_schema, referenced_table_name)) "
                "ORDER BY table_schema, table_name, constraint_name, ordinal_position",
                QuoteText(name.database), QuoteText(name.table))));
  std::vector<ForeignKey> keys;
  for (const Record& record : records) {
    if (record.Number(7) == 1) {
      keys.push_back(
          {record.Text(0), {record.Text(1), record.Text(2)}, {record.Text(3), record.Text(4)}});
    }
    keys.back().child_columns.push_back(record.Text(5));
    keys.back().parent_columns.push_back(record.Text(6));
  }
  return keys;
}

Result<std::vector<std::string>> TriggersOf(Connection& server, const TableName& name,
                                            std::string_view event) {
  return server.Texts(fmt::format(
      "SELECT trigger_name FROM information_schema.triggers WHERE event_object_schema = "
      "{} AND event_object_table = {} AND event_manipulation LIKE {}",
      QuoteText(name.database), QuoteText(name.table), QuoteText(event)));
}

}  // namespace coldbase::sql
