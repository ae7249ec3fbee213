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
#include "tiering/site/site.h"

namespace coldbase::tiering {

class DiskReserve {
 public:
  // About 2 MB that stay between runs, so that a rotation can start on a disk that is full.
  static DiskReserve ForDatabase(Site& site, const std::string& database);
  // About 400 KB for one change to this table's partitions.
  static DiskReserve ForTable(Site& site, const sql::TableName& table);

  const sql::TableName& name() const { return name_; }
  // Does nothing if the space is held already.
  Status Hold();
  // False if the space was not held. The hot session may have tables locked meanwhile.
  Result<bool> Release();
  // Fails unless the space is there, and leaves it free.
  Status Probe();

 private:
  DiskReserve(Site& site, sql::TableName name, int indexes)
      : site_(site), name_(std::move(name)), indexes_(indexes) {}

  Site& site_;
  sql::TableName name_;
  int indexes_;
};

// A server that cannot write its binary log waits for space instead of failing, and all its writers
// wait with it. If the hot server has that log, this fails unless there is space to start a move.
Status CheckSpaceForBinaryLog(Site& site, const sql::TableName& table);

// Whether the table is that of a DiskReserve.
bool IsDiskReserve(const sql::TableName& name);

// Whether the work failed because a server could not write to its disk.
bool IsOutOfSpace(const Status& status);
// Adds the cause and the remedy to such an error, and returns any other as it is.
Error ExplainOutOfSpace(Error error);

}  // namespace coldbase::tiering
