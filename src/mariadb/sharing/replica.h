// A replica that shares its primary's store has the primary's changes to HBASE tables already, so
// its replication threads must skip them.
#pragma once

#include "base/result.h"
#include "mariadb/session.h"

namespace coldbase::mariadb {

// The flags of the handlerton that tell the server about this.
uint32 ReplicationFlags(const Engine& engine);

// Whether `thd`, which may be null, is a replication thread that must change no HBASE table.
bool SkipsChanges(const Engine& engine, const THD* thd);
bool IsReplicating();
// Fails if the journal shows that it is wrong to skip, or to apply, the replicated change under
// way.
Status CheckOrigin(Session& session);

// Fails with kReadOnly if this server or this thread must change no HBASE table. Fails with
// kRefused for a statement that the filter of a history replica has had no chance to examine.
Status CheckMayWrite(const Engine& engine, const THD* thd);

// Call this for each table that a statement locks. A replication thread that skips changes then
// passes over the table's row events. It fails as CheckOrigin does.
Status FilterRowEvents(Session& session, const TABLE& table);

// Row events may name a table that has been dropped from the store since. They get a stand-in: an
// empty table without files, which only a replication thread can open.
Status MakeStandIn(THD* thd, TABLE_SHARE& share);
// Returns null unless the share is a stand-in's.
handler* NewStandInHandler(Engine& engine, TABLE_SHARE* share, MEM_ROOT* memory);

}  // namespace coldbase::mariadb
