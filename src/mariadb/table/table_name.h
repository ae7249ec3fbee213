#pragma once

#include <string>
#include <string_view>

#include "db/catalog/definition.h"

namespace coldbase::mariadb {

// What the store calls the table that the server knows by a path, such as "./shop/order_line".
struct TableName {
  TableName(std::string_view path, db::ServerId server);

  // "database/table", in the server's file name encoding. A work table's name is unique on one
  // machine only, so the server's id is added to it.
  std::string stored;
  bool work_table = false;  // One of the server's own, named "#sql…".
  bool partition = false;
  std::string base;  // The SQL table that it is, or is a partition of.
};

// As lower_case_table_names spells it.
std::string LowerName(std::string_view name);

// What the store calls a table that users call so.
std::string StoredName(std::string_view database, std::string_view table);
// The path of a stored name's files, without an extension.
std::string PathOf(const std::string& stored);
// The user's spelling of a database's, table's or partition's part of a stored name.
std::string Decoded(std::string_view part);

}  // namespace coldbase::mariadb
