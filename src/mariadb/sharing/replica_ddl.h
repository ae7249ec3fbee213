// Replicated DDL on a replica that shares its primary's store. The store is ahead of the replica,
// so a table in the store must not stand in the way of an older table of another engine that had
// the same name when the primary ran the statement.
#pragma once

#include <string>

#include "mariadb/session.h"

namespace coldbase::mariadb {

// Call this before each replicated statement. It locks the names that DDL is about until the
// statement ends, and forgets the HBASE tables that were discovered under those names, so that the
// server has to ask ExistsForReplicatedDdl. It raises an error if skipping would lose rows.
void PrepareReplicatedDdl(Engine& engine, THD* thd);

// What to tell a replication thread about a name that the store knows. The server skips a
// statement, or one pair of a RENAME, if its table exists in this engine.
bool ExistsForReplicatedDdl(Session& session, const std::string& name);

}  // namespace coldbase::mariadb
