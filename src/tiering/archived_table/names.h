// The names of the tables and views that Coldbase keeps for a hot table.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sql_client/quote.h"

namespace coldbase::tiering {

// The cold table's invisible batch column. It holds the number of the ledger entry that added the
// row.
inline constexpr std::string_view kBatch = "coldbase_batch";

// The comments give the names for a hot table `t`. docs/tiering.md describes each object.
struct ArchiveNames {
  explicit ArchiveNames(sql::TableName hot_table);

  // Returns the tables that a move changes on the hot server. `with_cold` adds the cold table and
  // the views, for when there is only one server.
  std::vector<sql::TableName> Tables(bool with_cold) const;
  // Returns the cold table with the hot table's name as its alias, so that a user's condition which
  // names the hot table also works on the cold table.
  std::string ColdAsHot() const;
  // Returns the table that keeps a copy of the cold rows which that ledger entry deletes.
  sql::TableName RetentionTable(std::int64_t entry) const;

  sql::TableName hot;          // t
  sql::TableName cold;         // t_cold
  sql::TableName all;          // t_all
  sql::TableName cold_rows;    // t_cold_rows
  sql::TableName moving_rows;  // t_moving_rows
  sql::TableName watermark;    // t_cold_gate
  sql::TableName stage;        // t_cold_stage
  sql::TableName copy;         // t_cold_copy, while a table moves whole
  sql::TableName replaced;     // t_cold_replaced, the original of such a table
  sql::TableName ledger;       // coldbase_ledger
  sql::TableName unmatched;    // t_cold_unmatched, for a takeover, on the cold server
  sql::TableName owners;       // coldbase_owners, on the cold server
};

}  // namespace coldbase::tiering
