// Upgrades a store from format 1 to format 2. Data blocks, slot tags, leases and the HBase tables
// of CELLS tables are the same in both, so the upgrade replaces only the checkpoint and the root.
//
//  1. Read the whole format-1 journal and convert it in memory. If that fails, nothing has changed,
//     and the older release can go on using the store.
//  2. Append the barrier: an empty journal entry in format 2. An older server must replay every
//     entry before it can append its own or start a statement, and it cannot read this one. So
//     from now on the format-1 state is final, even if an older server is running or paused. Such a
//     server may still delete blocks, but only blocks that were garbage before the barrier.
//  3. Read and convert the final state, and write it as a format-2 checkpoint that covers the
//     barrier.
//  4. Publish the checkpoint by a conditional write of the root, in format 2. If an older server
//     has published a checkpoint meanwhile, go back to step 3.
//  5. Delete the format-1 checkpoint. If that fails, the sweep for orphans deletes it later.
//
// A ring that is full has no slot for the barrier, and needs none: an older server could append
// only after it had moved the root, and step 4 succeeds only if none has.
//
// After a crash between steps 2 and 4, no server can write to the store until the upgrade is run
// again. That run finds the barrier, and goes on from step 3. Several processes may run at once.
#pragma once

#include <memory>

#include "db/ddl/outcome.h"
#include "db/journal/older_format.h"

namespace coldbase::upgrade {

// The value for db::Settings::older_format in a process that has no table definitions of its own.
const db::OlderFormat& Format1Support();

// The same for a SQL server, whose definitions `dictionary` reads. See finished_ddl.h.
std::unique_ptr<const db::OlderFormat> NewFormat1Support(db::Dictionary dictionary);

}  // namespace coldbase::upgrade
