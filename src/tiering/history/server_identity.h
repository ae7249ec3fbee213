// Telling a hot server from a copy of it, through SQL alone: it may be a MySQL, or lack the engine.
#pragma once

#include <string>

#include "sql_client/connection.h"
#include "tiering/history/names.h"

namespace coldbase::tiering {

struct ServerIdentity {
  // `names` selects the database whose ledger is looked at.
  static Result<ServerIdentity> Of(sql::Connection& hot, const Names& names);

  // Whether this is a different server from `other`, as far as can be told. A block-level snapshot
  // looks like the original in a new container, so it is not recognized here.
  bool IsNot(const ServerIdentity& other) const;
  bool SamePlace(const ServerIdentity& other) const;
  std::string Shown() const;
  bool operator==(const ServerIdentity&) const = default;

  // Differs on a replica and after a restore from a backup, and on MariaDB after any copy of the
  // files. A restart leaves it alone. docs/format.md has the details.
  std::string data_id;
  std::string host;
  std::string port;
  std::string directory;
};

// MariaDB reports the time of a file in whole seconds, so a copy made in the second in which the
// ledger was created would have the same `data_id`. This returns once that second is over.
Status WaitUntilCopiesDiffer(sql::Connection& hot, const Names& names);

}  // namespace coldbase::tiering
