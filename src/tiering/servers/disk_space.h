// Holding disk space on the hot server, and recognizing errors that come from a full disk.
//
// SQL cannot ask how much of a disk is free, and the command may run on another host. So space is
// reserved by creating a table, and released by dropping it. The table has no rows, only many
// indexes, each of which takes a page. Replicas therefore get two short statements, and reserve and
// release the same space at the same points.
#pragma once

#include <string>
#include <utility>

#include "sql_client/quote.h"
#include "tiering/servers/servers.h"

namespace coldbase::tiering {

class DiskReserve {
 public:
  // Holds about 2 MB between runs, so that a rotation can start even when the disk is full.
  static DiskReserve ForDatabase(Servers& servers, const std::string& database);
  // Holds about 400 KB, which is enough for one change to this table's partitions.
  static DiskReserve ForTable(Servers& servers, const sql::TableName& table);

  const sql::TableName& name() const { return name_; }
  // Does nothing if the space is held already.
  Status Hold();
  // Returns false if the space was not held. It uses a session of its own, so it may be called
  // while the hot session has tables locked.
  Result<bool> Release();
  // Fails unless the space can be reserved now. The space is free again afterwards.
  Status Probe();

 private:
  DiskReserve(Servers& servers, sql::TableName name, int indexes)
      : servers_(servers), name_(std::move(name)), indexes_(indexes) {}

  Servers& servers_;
  sql::TableName name_;
  int indexes_;
};

// A server that cannot write its binary log waits for space instead of failing, and all its writers
// wait with it. So if the hot server has a binary log, this fails unless there is enough space to
// start a move.
Status CheckSpaceForBinaryLog(Servers& servers, const sql::TableName& table);

// Whether the table exists only to hold the space of a DiskReserve.
bool IsDiskReserve(const sql::TableName& name);

// Whether the work failed because a server could not write to its disk.
bool IsOutOfSpace(const Status& status);
// Adds the cause and the remedy to an out-of-space error. Any other error is returned unchanged.
Error ExplainOutOfSpace(Error error);

}  // namespace coldbase::tiering
