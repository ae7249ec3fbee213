// The catalog of a format-1 store, and the replay of its journal.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "base/result.h"
#include "upgrade/format1/store_records.h"

namespace coldbase::upgrade::format1 {

struct State {
  std::uint64_t number = 0;  // Of the last entry applied.
  std::uint64_t next_layer_id = 1;
  std::uint64_t next_row_id = 0;
  std::uint64_t row_id_floor = 0;
  std::uint64_t base_timestamp = 0;  // The last timestamp given to a commit's cells.

  std::map<std::uint64_t, Table> tables;       // Stored tables by id, dropped ones included.
  std::map<std::string, std::uint64_t> names;  // The ids of the stored tables that are not dropped.
  // For each SQL table, the id of the stored table that carries its description.
  std::map<std::string, std::uint64_t> described;
  std::map<std::string, std::uint64_t> name_tombstones;  // The entry in which each name was left.
  std::map<std::string, DdlLock> ddl_locks;
  std::map<std::pair<std::string, std::uint64_t>, Drop> drops;  // By name and id.
  // For each server, the token of the last of its queued renames and drops that has been applied.
  std::map<std::uint64_t, std::uint64_t> acknowledged_names;

  std::map<std::uint64_t, PendingRun> pending_runs;
  std::map<std::uint64_t, PrepareWrites> prepared;
  std::map<std::string, PendingDeletion> pending_deletions;  // By owner.
  std::map<std::string, std::uint64_t> timestamp_floors;     // By HBase table.
  std::map<std::uint32_t, std::uint64_t> sql_servers;  // Who last wrote under each @@server_id.
};

// The SQL table that a stored table is, or is a partition of.
inline std::string BaseName(const std::string& name) { return name.substr(0, name.find("#P#")); }

// False for the work tables of DDL. MariaDB encodes a '#' in a name that a user chose.
inline bool IsUsersName(const std::string& base) { return base.find('#') == std::string::npos; }

Result<State> StateOf(Image image);

// Applies the next entry. After an error the state must be discarded.
Status Replay(const JournalEntry& entry, State& state);

// The servers that have DDL locks.
std::set<std::uint64_t> ListLockHolders(const State& state);

// Ends the statement that has locked `name` as format 1 did, but without an entry of its own.
// `description` is what the files of the lock's server say.
Status EndStatement(const std::string& name, const std::optional<Description>& description,
                    State& state);

}  // namespace coldbase::upgrade::format1
