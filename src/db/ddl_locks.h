#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "db/catalog/catalog.h"
#include "db/txn/lock_table.h"

namespace coldbase::db {

class Database;

// Keeps other servers away from a SQL table while this one creates or alters it.
//
// MariaDB does DDL in many steps, and only its own files say how they ended, after a crash too. So
// a fence stays until no statement here holds the name. The table is then described from those
// files, in the entry that lifts the fence. Thread-safe.
class DdlLocks {
 public:
  // What this server's files say of a SQL table. Nullopt if they have none in this engine.
  using Describer = std::function<Result<std::optional<Description>>(const std::string& name)>;

  explicit DdlLocks(Database& database) : database_(database) {}

  // No fence is lifted before this is called, which must wait for the server's own recovery.
  void Start(Describer describer);

  // A statement is about to change the files of this name. No network.
  void Hold(const std::string& name);
  void Release(const std::string& name);

  // Needs Hold. `version` is that of the table as the caller knows it, or empty for a new one.
  Status Take(const std::string& name, const std::string& version, const LockWait& wait);
  // For a holder whose files are final. Until then, only this server could open the table's new
  // self.
  Status Describe(const std::string& name);
  // Lifts the fences that nobody holds. No network if there are none.
  Status Lift(Deadline deadline);

  enum class Until : std::uint8_t { kLifted, kNotSwitching };
  // Waits for another server's fence. No network if `state` has none.
  Result<Snapshot> Await(Snapshot state, const std::string& name, Until until,
                         const LockWait& wait);

 private:
  Status LiftOne(const std::string& name, Deadline deadline);
  Status AdoptProposals(const std::string& name, const Description& description);

  Database& database_;
  std::timed_mutex lifting_;
  std::mutex mutex_;
  Describer describer_;
  std::map<std::string, std::uint32_t> holders_;
  std::string being_lifted_;
  bool disturbed_ = false;  // A statement has held that name since its files were first read.
};

}  // namespace coldbase::db
