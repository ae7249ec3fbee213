// What a history replica does with its primary's row events.
#pragma once

#include <string_view>

#include "base/result.h"
#include "mariadb/server.h"
#include "table/layout/layout.h"

namespace coldbase::mariadb {

// Whether `thd` is a replication thread of a history replica.
bool IsHistoryApplier(const THD* thd);

// Whether the row that `thd` is deleting must stay in the table.
bool KeepsDeletedRow(const THD* thd, const TABLE_SHARE& table);

// The error for an insert whose key belongs to a kept row. An ordinary duplicate-key error will not
// do, because some replication settings make the server overwrite the row or ignore the error.
Failure ReusedKeyError(TABLE& table, uint key);

// Fails if this server has a binary log that would leave the change out. Crash recovery commits
// only what the binary log has, although InnoDB may already have committed the new GTID position.
Status CheckCommitIsLogged(const THD* thd, const TABLE_SHARE& table);

// Whether the before image of a row event (`logged`) equals the row stored under its key (`kept`).
bool SameRow(const TABLE& table, const table::RowMapping& mapping, const uchar* logged,
             const uchar* kept);

// Call when SameRow is false. Fails unless the operator allows the stored row to be overwritten.
Status CheckMayOverwrite(const THD* thd, const TABLE_SHARE& table);

// Whether hbase_history_overwrite lists the table.
bool IsOverwritten(std::string_view database, std::string_view table);

// Call for each row that an ALTER TABLE copies. Fails if a value was truncated, since even strict
// mode lets the copy cut off trailing spaces.
Status CheckCopiedWhole(const THD* thd);

}  // namespace coldbase::mariadb
