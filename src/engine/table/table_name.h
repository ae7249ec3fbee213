#pragma once

#include <string>
#include <string_view>

#include "db/catalog/definition.h"

namespace coldbase::engine {

// What the store calls the table that the server knows by a path, such as "./shop/order_line".
struct TableName {
  TableName(std::string_view path, db::ServerId server);

  // "database/table", in the server's file name encoding. A work table's name is unique on one
  // machine only, so the server's id is added to it.
  std::string stored;
  bool work_table = false;  // One of the server's own, named "#sql…".
  bool partition = false;
};

}  // namespace coldbase::engine
