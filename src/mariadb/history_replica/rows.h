// What a history replica does with its primary's row events.
#pragma once

#include <string_view>

#include "base/result.h"
#include "mariadb/server.h"
#include "table/layout/layout.h"

namespace coldbase::mariadb {

// Whether it is a replication thread of a history replica.
bool KeepsRows(const THD* thd);
// Whether the row that it is deleting stays.
bool KeepsDeletedRow(const THD* thd, const TABLE_SHARE& table);
// In place of a duplicate key, which some settings would have the server overwrite or ignore.
Failure KeyUsedAgain(TABLE& table, uint key);

// Recovery commits only what the binary log has, while InnoDB may have committed the GTID position.
Status CheckCommitIsLogged(const THD* thd, const TABLE_SHARE& table);

// Whether the row that an event is about to change is the one that the primary changed.
bool SameRow(const TABLE& table, const table::RowMapping& mapping, const uchar* logged,
             const uchar* kept);
// For a row that is not.
Status CheckMayOverwrite(const THD* thd, const TABLE_SHARE& table);
// Whether hbase_history_overwrite lists the table.
bool IsOverwritten(std::string_view database, std::string_view table);

// For each row that an ALTER copies: even strict mode lets it cut off trailing spaces.
Status CheckCopiedWhole(const THD* thd);

}  // namespace coldbase::mariadb
