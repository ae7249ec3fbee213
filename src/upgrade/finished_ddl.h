// In format 1, a DDL statement ended by storing the table's definition and releasing its DDL lock.
// A server that was killed just before that step has the new definition only in its own files, and
// other sessions may already have written rows that need it. This release cannot write a format-1
// entry, so the server puts those definitions in a slot that older releases never read. Whoever
// converts the catalog then takes the last step in memory.
#pragma once

#include "db/ddl/outcome.h"
#include "upgrade/format1/journal.h"

namespace coldbase::upgrade {

// Records what `dictionary` says about each name that `server` has locked. The server's statements
// must be finished in every other respect: see CheckDdlIsFinished in local_files.h.
Status ReportFinishedDdl(store::Store& store, const format1::Journal& journal, db::ServerId server,
                         const db::Dictionary& dictionary, Deadline deadline);

// Ends each statement in `journal.state` that its server has reported. It writes nothing.
Status ApplyFinishedDdl(store::Store& store, format1::Journal& journal, Deadline deadline);

}  // namespace coldbase::upgrade
