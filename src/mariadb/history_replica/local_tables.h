// Reads the definitions of a history replica's tables, and renames a kept table when the primary
// uses its name again.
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
  // Returns the table's .frm file, or an empty string if there is no such table.
  Result<std::string> Definition() const;

  std::string database;
  std::string table;

  std::strong_ordering operator<=>(const LocalName&) const = default;
};

std::string Backticked(std::string_view name);

// Calls `look` with the table's definition, under a metadata lock. Does nothing if there is no
// table.
Status WithDefinition(THD* thd, const LocalName& name,
                      const std::function<Status(const TABLE_SHARE&)>& look);

// Renames the table, which the primary has dropped, to NAME_kept_N.
Status SetAside(THD* thd, const LocalName& name);

}  // namespace coldbase::mariadb
