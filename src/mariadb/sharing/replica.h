// A replica that shares its primary's store, and so has the primary's changes already.
#pragma once

#include "base/result.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

// What the server must know of the engine for this, as flags of its handlerton.
uint32 ReplicationFlags();

// Whether it is a replication thread, and is to change no HBASE table.
bool SkipsChanges(const THD* thd);
bool IsReplicating();
// Fails if the journal shows that skipping, or applying, is wrong for the change under way.
Status CheckOrigin(THD* thd);

// kReadOnly if this server or this thread is to change no HBASE table. kRefused for a statement
// that a history replica has had no chance to skip.
Status CheckMayWrite(const THD* thd);

// For each table that a statement locks. Has a replication thread pass over the table's row events
// if it is to, and refuses if the journal shows that choice to be wrong.
Status FilterRowEvents(THD* thd, const TABLE& table);

// Events may name a table that has been dropped since. They get a stand-in: an empty table without
// files, which other threads cannot open.
Status MakeStandIn(THD* thd, TABLE_SHARE& share);
// Null unless the share is a stand-in's.
handler* NewStandInHandler(handlerton* hton, TABLE_SHARE* share, MEM_ROOT* memory);

}  // namespace coldbase::mariadb
