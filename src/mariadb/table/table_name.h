#pragma once

#include <string>
#include <string_view>

#include "db/ddl/ddl_transaction.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

struct SqlName {
  std::string database;
  std::string table;
};

// In a partition's name, this comes before the name of the subpartition.
inline constexpr std::string_view kSubpartitionMark = "#SP#";

// What the catalog calls the table or partition that the server knows by a path, such as
// "./shop/order_line#P#p1". Both names are in the server's file name encoding.
struct TableName {
  TableName(std::string_view path, db::ServerId server);

  bool is_partition() const { return !partition.empty(); }
  db::PartitionPath path() const { return {table, partition}; }

  // "database/table". A work table's name is unique on one machine only, so the server's id is
  // added to it.
  std::string table;
  std::string partition;    // Empty if the path is that of a whole table.
  bool work_table = false;  // A temporary table, or a table that exists only during an ALTER.
};

// The identifier that the server gives each definition of a table.
inline std::string VersionOf(const TABLE_SHARE& share) {
  return {reinterpret_cast<const char*>(share.tabledef_version.str), share.tabledef_version.length};
}

// As lower_case_table_names spells it.
std::string LowerName(std::string_view name);

// What the store calls a table that users call so.
std::string StoredName(std::string_view database, std::string_view table);
// The path of a stored name's files, without an extension.
std::string PathOf(const std::string& stored);
// The user's spelling of a database's, table's or partition's part of a stored name.
std::string Decoded(std::string_view part);

}  // namespace coldbase::mariadb
