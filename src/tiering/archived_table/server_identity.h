// Telling a hot server from a copy of it. Only plain SQL is used, because the hot server may be a
// MySQL or may lack the engine.
#pragma once

#include <string>

#include "sql_client/connection.h"
#include "tiering/archived_table/names.h"

namespace coldbase::tiering {

struct ServerIdentity {
  // On MariaDB the identity includes the file time of a ledger. `names` says which database's.
  static Result<ServerIdentity> Of(sql::Connection& hot, const ArchiveNames& names);

  // Whether this is a different server from `other`, as far as SQL can tell. A block-level snapshot
  // cannot be told from the original running in a new container, so it is not recognized here.
  bool IsNot(const ServerIdentity& other) const;
  // Whether the host, the port and the data directory are the same.
  bool SamePlace(const ServerIdentity& other) const;
  std::string Shown() const;
  bool operator==(const ServerIdentity&) const = default;

  // Identifies the data files. It differs on a replica, after a restore from a backup, and on
  // MariaDB after any copy of the files. A restart does not change it. docs/format.md has the
  // details.
  std::string data_id;
  std::string host;
  std::string port;
  std::string directory;
};

// MariaDB reports the time of a file in whole seconds, so a copy made in the second in which the
// ledger was created would have the same `data_id`. This returns once that second is over.
Status WaitUntilCopiesDiffer(sql::Connection& hot, const ArchiveNames& names);

}  // namespace coldbase::tiering
