#pragma once

#include <string>
#include <vector>

#include "sql_client/schema.h"

namespace coldbase::sql {

// Writes rows of exact text into a table, many to a statement.
class Inserter {
 public:
  // A column that gets the same SQL value in every row.
  struct Constant {
    std::string column;
    std::string value;
  };

  // Rows have `columns`. Those that `target` generates itself are left out.
  Inserter(Connection& server, const Table& target, Columns columns,
           const std::vector<Constant>& constants = {});

  // True if it has sent a statement, which then held every row so far.
  Result<bool> Add(Row row);
  Status Flush();

  // The same as one statement inside the server. `source` is what follows FROM.
  std::string InsertSelect(const std::string& source) const;

 private:
  Connection& server_;
  const Columns columns_;
  std::vector<bool> into_json_;  // MySQL's binary type.
  std::vector<std::size_t> written_;
  std::string head_;
  std::string constants_;
  std::string statement_;
};

}  // namespace coldbase::sql
