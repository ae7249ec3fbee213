// What a history replica's own tables are, and changes to them that the primary did not make.
#pragma once

#include <compare>
#include <functional>
#include <string>

#include "base/result.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

struct LocalName {
  static LocalName Of(const TABLE_LIST& table) { return {table.db.str, table.table_name.str}; }

  std::string Quoted() const;
  // The bytes of its definition's file. Empty if there is no such table.
  Result<std::string> Definition() const;

  std::string database;
  std::string table;

  std::strong_ordering operator<=>(const LocalName&) const = default;
};

std::string Backticked(std::string_view name);

// Does nothing unless there is such a table.
Status WithDefinition(THD* thd, const LocalName& name,
                      const std::function<Status(const TABLE_SHARE&)>& look);

// Renames the table, which the primary has dropped, to NAME_kept_N.
Status SetAside(THD* thd, const LocalName& name);

}  // namespace coldbase::mariadb
