#pragma once

#include <string>
#include <vector>

#include "sql_client/schema.h"

namespace coldbase::sql {

// Inserts rows of exact text (see values.h) into a table, with multi-row INSERT statements.
class Inserter {
 public:
  // A column that gets the same SQL value in every row.
  struct Constant {
    std::string column;
    std::string value;
  };

  // `columns` describes the rows. Columns that are generated in `target` are not inserted.
  Inserter(Connection& server, const Table& target, Columns columns,
           const std::vector<Constant>& constants = {});

  // Buffers a row. Returns true if it sent a statement, in which case every row so far has been
  // sent.
  Result<bool> Add(Row row);
  Status Flush();

  // Returns an INSERT ... SELECT that makes the same copy inside the server. `source` is what
  // follows FROM.
  std::string InsertSelect(const std::string& source) const;

 private:
  Connection& server_;
  const Columns columns_;
  std::vector<bool> into_json_;  // Whether each target column has MySQL's binary JSON type.
  std::vector<std::size_t> written_;
  std::string head_;
  std::string constants_;
  std::string statement_;
};

}  // namespace coldbase::sql
