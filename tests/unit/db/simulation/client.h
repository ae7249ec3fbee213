#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "db/simulation/server.h"
#include "db/simulation/writer.h"

namespace coldbase::db::simulation {

// What a connection does. Few names, ids and codes are in use, so that clients often meet.
class Client {
 public:
  explicit Client(Server& server);

  // Random work, for as long as the server is up.
  void Work();

  // Reads every table in one snapshot, and shows that to the referee. Unless it is `thorough`, it
  // dawdles, skips tables that have changed, and reads one secondary index.
  Status Read(bool thorough);
  // Locks every id that is in use in every table, and commits a change to each table.
  Status TouchEverything();

 private:
  Status Act();
  std::string AnyName();
  Item AnyItem();
  Result<TableRef> Open(const std::string& name);
  Result<Snapshot> Sync();
  Result<Items> ReadTable(Transaction& transaction, const TableRef& table, bool thorough);

  Status Transact();
  Status ChangeRow(Writer& writer, const TableRef& table);
  Status Load();
  Status Purge();
  Status Finish(Writer& writer);

  Status Create(const std::string& name);
  Status Truncate();
  // A drop, if `to` is empty.
  Status Rename(const std::string& from, const std::string& to);
  Status Alter();
  Status Undrop();
  // Tells the referee of DDL that takes one entry.
  Status Announce(const std::string& statement, const std::function<Status()>& run);
  Status DropTable(const std::string& name);
  Status Optimize();

  Server& server_;
  Stage& stage_;
  Dice& dice_;
  Referee& referee_;
  Database& database_;
};

}  // namespace coldbase::db::simulation
