// Copying cold rows into a side table on the cold server before they are deleted, so that they can
// be recovered. `coldbase reinstate` puts the rows of a side table back.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "sql_client/schema.h"
#include "tiering/archived_table/checksum.h"
#include "tiering/servers/servers.h"

namespace coldbase::tiering {

// The primary key of a side table. Its other columns are the stored columns of the cold table.
inline constexpr std::string_view kRowNumber = "coldbase_row";

struct ColdRows {
  sql::Connection& server;
  const sql::Table& table;
  std::string condition;
};

// Copies the rows to the side table `copy`, and drops that table. The store keeps a dropped table
// for hbase_drop_retention seconds, during which `coldbase undrop` can recover it. The caller
// deletes the original rows.
Status CopyForRetention(Servers& servers, const ColdRows& rows, const sql::TableName& copy);

struct SnapshotPart {
  std::string from;                             // The SQL that follows FROM.
  std::function<void(const Checksum&)> on_row;  // It gets the hash of each row's stored columns.
};

// Like CopyForRetention, for rows that the application may be changing. They are read from one
// snapshot and without locks, on the session `reader`, even if the store keeps no dropped tables.
Status CopySnapshotForRetention(Servers& servers, sql::Connection& reader, const sql::Table& table,
                                std::span<const SnapshotPart> parts, const sql::TableName& copy);

// Moves the rows into the side table `target` in one transaction. `target` must be missing or
// empty.
Status MoveToSideTable(const ColdRows& rows, const sql::TableName& target);

}  // namespace coldbase::tiering
