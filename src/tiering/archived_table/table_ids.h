// InnoDB's table ids, by which a renamed table is recognized. RENAME TABLE keeps an id, and a
// rebuild changes it. Each partition has its own id.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "sql_client/connection.h"
#include "sql_client/quote.h"

namespace coldbase::tiering {

using TableIds = std::set<std::int64_t>;

bool Overlap(const TableIds& some, const TableIds& others);
// The form in which ids are stored.
std::string FormatIds(const TableIds& ids);
TableIds ParseIds(const std::string& text);

class InnoDbCatalog {
 public:
  // The catalog is empty for an account without the PROCESS privilege.
  static Result<InnoDbCatalog> Read(sql::Connection& server);

  TableIds IdsOf(const sql::TableName& table) const;
  // Returns the tables that have one of the ids. Letters outside ASCII are spelled as in file
  // names.
  std::vector<sql::TableName> Holding(const TableIds& ids) const;

 private:
  struct Item {
    std::int64_t id;
    sql::TableName shown;
    sql::TableName masked;  // With one placeholder for each character outside ASCII.
  };
  std::vector<Item> items_;
};

}  // namespace coldbase::tiering
