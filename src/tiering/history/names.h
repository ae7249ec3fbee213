#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sql_client/quote.h"

namespace coldbase::tiering {

// The invisible column of a cold table that says which ledger entry brought each row.
inline constexpr std::string_view kBatch = "coldbase_batch";

// The objects that stand beside a hot table `t`. docs/tiering.md gives each one's job.
struct Names {
  explicit Names(sql::TableName hot_table);

  // Those on the hot server, and the cold table if that is there too.
  std::vector<sql::TableName> Tables(bool with_cold) const;
  // SQL for the cold table, with an alias that lets a user's condition name the hot one.
  std::string ColdAsHot() const;
  // The table that takes the cold rows which that ledger entry deletes.
  sql::TableName Removed(std::int64_t entry) const;

  sql::TableName hot;
  sql::TableName cold;
  sql::TableName all;
  sql::TableName cold_rows;
  sql::TableName moving_rows;
  sql::TableName gate;
  sql::TableName stage;
  sql::TableName copy;  // These two are for a table that moves whole.
  sql::TableName replaced;
  sql::TableName ledger;
  sql::TableName unmatched;  // These two are on the cold server.
  sql::TableName owners;
};

}  // namespace coldbase::tiering
