// The records in a server's local files of format 1. They describe bytes that exist, so they never
// change.
#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

namespace coldbase::upgrade::format1 {

// A rename or a drop that the SQL server believes done, and that the journal may not have yet.
struct NameChange {
  std::uint64_t token = 0;
  std::uint64_t store_id = 0;
  std::string from;
  std::string to;           // Empty for a drop.
  std::uint64_t table = 0;  // Zero if it was not known which table had the name.
  bool displaces = false;   // Another table that has the new name is renamed out of the way.
  bool whole = false;       // The names are those of SQL tables, and all partitions move or none.
  std::uint64_t keep_ms = 0;
  bool cautious = false;       // Crash recovery queued it, on a store that others may have changed.
  bool undoes_create = false;  // It drops only what this server made under its DDL lock.
  static auto Fields(auto& self) {
    return std::tie(self.token, self.store_id, self.from, self.to, self.table, self.displaces,
                    self.whole, self.keep_ms, self.cautious, self.undoes_create);
  }
};

// coldbase.state
struct StateFile {
  std::uint64_t server = 0;
  std::uint64_t store_id = 0;
  std::vector<NameChange> name_changes;
  std::uint64_t directory_inode = 0;  // Only release 0.1.0 wrote it.
  static auto Fields(auto& self) {
    return std::tie(self.server, self.store_id, self.name_changes, self.directory_inode);
  }
};

struct PreparedRecord {
  std::uint64_t id = 0;
  std::uint64_t store_id = 0;
  std::string xid;
  bool decided = false;
  bool commit = false;
  bool tentative = false;
  static auto Fields(auto& self) {
    return std::tie(self.id, self.store_id, self.xid, self.decided, self.commit, self.tentative);
  }
};

// coldbase.prepared
struct PreparedFile {
  std::vector<PreparedRecord> records;
  static auto Fields(auto& self) { return std::tie(self.records); }
};

// coldbase.position
struct Position {
  std::uint64_t store_id = 0;
  std::uint64_t entry = 0;
  bool has_tables = false;
  static auto Fields(auto& self) { return std::tie(self.store_id, self.entry, self.has_tables); }
};

struct FileId {
  std::uint64_t inode = 0;
  std::uint64_t birth_ns = 0;
  static auto Fields(auto& self) { return std::tie(self.inode, self.birth_ns); }
};

struct KnownStore {
  Position position;
  std::string description;
  FileId directory;
  std::uint64_t lock_id = 0;
  std::uint64_t epoch = 0;
  std::vector<std::uint64_t> tokens;
  static auto Fields(auto& self) {
    return std::tie(self.position, self.description, self.directory, self.lock_id, self.epoch,
                    self.tokens);
  }
};

// coldbase.lease
struct LeaseFile {
  std::vector<KnownStore> stores;
  bool identity_discarded = false;
  static auto Fields(auto& self) { return std::tie(self.stores, self.identity_discarded); }
};

struct Timer {
  std::uint8_t kind = 0;
  std::uint64_t key = 0;
  std::uint64_t age_ms = 0;
  static auto Fields(auto& self) { return std::tie(self.kind, self.key, self.age_ms); }
};

// coldbase.timers
struct TimersFile {
  std::vector<Timer> timers;
  static auto Fields(auto& self) { return std::tie(self.timers); }
};

}  // namespace coldbase::upgrade::format1
